"""This package prepares a patient's slice images and annotations from her manifest."""
