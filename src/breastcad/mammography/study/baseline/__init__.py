"""This package scores the ready model on a study's women, as a baseline for the study."""
