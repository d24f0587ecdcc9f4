"""This module lists the cross-validations that the settings ask for, and makes their folds."""

from collections.abc import Mapping
from typing import NamedTuple

from breastcad.classification.recipe import FitPlan
from breastcad.cohort.folds import Folds, Person, folds_testing, make_folds, stratified
from breastcad.mammography.study.dataset import Diagnosis
from breastcad.mammography.study.round_numbers import DETECTION, MALIGNANCY, ROUNDS
from breastcad.settings.classification import Classification, Selection
from breastcad.settings.mammography import LEAVE_ONE_OUT, Mammography, Validation
from breastcad.settings.study.split import Split
from breastcad.settings.subtraction import Method


class Trial(NamedTuple):
    """A Trial is one cross-validation of one round.

    Its classifiers share the folds, the scaling, the feature selection and SMOTE.
    """

    method: Method
    round: int
    scheme: Validation
    selection: Selection
    smote: bool

    @property
    def validation(self) -> str:
        """Return the scheme's name in the tables, such as "5-fold"."""
        return f"{self.scheme}-fold" if isinstance(self.scheme, int) else self.scheme

    def recipe(self, settings: Classification, seed: int) -> FitPlan:
        """Return the plan of one fit. Rival classifiers are fitted only with the main selection."""
        round_ = settings.round(self.round)
        rivals = settings.rivals if self.selection == settings.selection else ()
        is_temporal_analysis = self.method == "temporal_analysis"
        return FitPlan(
            classifiers=tuple(dict.fromkeys([*rivals, settings.classifier])),
            selection=self.selection,
            smote=self.smote,
            round=round_,
            tuning=round_.temporal_analysis if is_temporal_analysis else round_.subtraction,
            settings=settings,
            seed=seed,
        )

    def folds(self, women: Mapping[Person, Diagnosis], split: Split, seed: int) -> Folds:
        """Return the folds. They do not depend on the regions, so all methods share them."""
        if self.scheme != LEAVE_ONE_OUT:
            count = self.scheme if isinstance(self.scheme, int) else 1
            return make_folds(stratified(women, seed), count, split)
        # Round 2 learns nothing from women with no mass, so one model serves them all.
        skips_normal = self.round == MALIGNANCY
        normal = [ids for ids in women if skips_normal and women[ids] == Diagnosis.normal]
        tests = [[ids] for ids in sorted(women.keys() - normal)]
        return folds_testing(list(women), [*tests, normal] if normal else tests)


def main_trial(settings: Mammography, round_: int, method: Method = "subtraction") -> Trial:
    """Return the trial that gives a method's main results.

    It has the round's first validation scheme, and the selection and SMOTE of the saved model.
    """
    selection = settings.classification.selection
    smote = settings.classification.round(round_).smote
    return Trial(method, round_, settings.schemes(round_)[0], selection, smote)


def main_folds(women: Mapping[Person, Diagnosis], settings: Mammography, seed: int) -> Folds:
    """Return the folds of the main detection trial, which decide who is trained on and tested."""
    return main_trial(settings, DETECTION).folds(women, settings.split, seed)


def patients_in(folds: Folds) -> set[str]:
    """Return the ID of every training, validation and test patient of any fold."""
    return {patient for fold in folds.values() for group in fold for patient in group}


def trials(settings: Mammography) -> list[Trial]:
    """Return each distinct trial that the settings ask for, for both rounds."""
    planned = []
    for round_ in ROUNDS:
        main, schemes = main_trial(settings, round_), settings.schemes(round_)
        for method in settings.subtraction.methods:
            planned += [main._replace(method=method, scheme=scheme) for scheme in schemes]
        if settings.classification.compare_smote:
            planned.append(main._replace(smote=not main.smote))
        for selection in settings.classification.rival_selections:
            planned.append(main._replace(scheme=schemes[-1], selection=selection))
    return list(dict.fromkeys(planned))
