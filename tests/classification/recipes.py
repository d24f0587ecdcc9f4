import numpy as np

from breastcad.mammography.study.trials import main_trial
from harness.synthetic import study_settings


def recipe_of(*presets, round_=1, method="subtraction", **classification):
    settings = study_settings(*presets, **classification)
    return main_trial(settings, round_, method).recipe(settings.classification, seed=0)


def two_classes(rows=200, features=6, seed=0):
    """A quarter of the rows are positive, and stand out in the first three features."""
    values = np.random.default_rng(seed).normal(size=(rows, features))
    labels = np.arange(rows) % 4 == 0
    values[labels, :3] += 1.5
    return values, labels
