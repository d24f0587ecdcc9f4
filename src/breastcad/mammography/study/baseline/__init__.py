"""The ready model on a study's women."""
