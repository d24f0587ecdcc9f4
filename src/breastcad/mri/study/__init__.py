"""This package runs an MRI study: its splits, training data, findings, scores and saved model."""
