"""This package is the mammography branch, which scores regions in recent and prior images."""
