"""This package computes both branches' FROC curves, thresholds, confidence intervals and tests."""
