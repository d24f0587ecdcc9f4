"""This package lists, locks, reads and writes files and tables."""
