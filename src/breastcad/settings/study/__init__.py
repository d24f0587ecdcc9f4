"""This package defines a study's splits and thresholds, and the mass network's training."""
