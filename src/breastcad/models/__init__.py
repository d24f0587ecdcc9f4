"""This package handles saved models, their formats, the ready models and cached results."""
