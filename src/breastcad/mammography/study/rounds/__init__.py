"""Fitting the two rounds and their thresholds, on training women alone."""
