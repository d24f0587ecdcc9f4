"""This package is behind `breastcad evaluate`, which scores any tool's findings as a study would.

It also turns the arguments of a prediction into settings, and predicts for the Python interface.
"""
