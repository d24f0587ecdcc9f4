"""This package fits the two rounds and their thresholds, on training women alone."""
