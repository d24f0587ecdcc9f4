"""This package defines cases, cohorts and folds, and the paths of their results."""
