"""This module gathers the settings that determine one fit of a round's classifiers."""

from dataclasses import dataclass

from breastcad.settings.classification import (
    Classification,
    Classifier,
    Hyperparameters,
    Round,
    Selection,
)


@dataclass(frozen=True)
class FitPlan:
    """A FitPlan describes classifiers that share one scaling, feature selection and SMOTE."""

    classifiers: tuple[Classifier, ...]
    selection: Selection
    smote: bool
    round: Round
    tuning: Hyperparameters
    settings: Classification
    seed: int
