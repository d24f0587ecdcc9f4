"""This package puts metrics and their paired differences into words."""
