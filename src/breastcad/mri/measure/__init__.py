"""This package outlines findings in 3D, and measures their volumes, kinetics and locations."""
