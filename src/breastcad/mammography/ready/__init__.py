"""This package builds the ready model, the pretrained mammography model, from public data."""
