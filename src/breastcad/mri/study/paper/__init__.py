"""This package reproduces the metrics and tables of the MRI paper."""
