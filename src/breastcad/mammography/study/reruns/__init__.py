"""This package decides when folds are classified again, and migrates the folds of format 1."""
