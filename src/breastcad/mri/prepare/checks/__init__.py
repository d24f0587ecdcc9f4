"""This package checks that a scan's pixels are plausible, whatever its headers say."""
