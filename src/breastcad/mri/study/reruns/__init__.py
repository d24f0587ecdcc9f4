"""This package decides when a fold's training or detection must run again.

It also migrates a format-1 study, so that its trained folds are kept.
"""
