"""This package defines the typed settings, which are checked once before any job starts."""
