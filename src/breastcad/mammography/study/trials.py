"""The cross-validations that the settings ask for, and their folds."""

from collections.abc import Mapping
from typing import NamedTuple

from breastcad.classification.recipe import FitPlan
from breastcad.cohort.folds import Folds, Person, folds_testing, make_folds, stratified
from breastcad.mammography.study.dataset import Diagnosis
from breastcad.settings.classification import Classification, Selection
from breastcad.settings.mammography import LEAVE_ONE_OUT, Mammography, Validation
from breastcad.settings.study.split import Split
from breastcad.settings.subtraction import Method

ROUNDS = (1, 2)


class Trial(NamedTuple):
    """One cross-validation, which all its classifiers share up to their own fitting."""

    method: Method
    round: int
    scheme: Validation
    selection: Selection
    smote: bool

    @property
    def validation(self) -> str:
        return f"{self.scheme}-fold" if isinstance(self.scheme, int) else self.scheme

    def recipe(self, settings: Classification, seed: int) -> FitPlan:
        round_ = settings.round(self.round)
        rivals = settings.rivals if self.selection == settings.selection else ()
        return FitPlan(
            classifiers=tuple(dict.fromkeys([*rivals, settings.classifier])),
            selection=self.selection,
            smote=self.smote,
            round=round_,
            tuning=round_.temporal_analysis
            if self.method == "temporal_analysis"
            else round_.subtraction,
            settings=settings,
            seed=seed,
        )

    def folds(self, women: Mapping[Person, Diagnosis], split: Split, seed: int) -> Folds:
        """They depend on the marks alone, so methods share them."""
        if self.scheme != LEAVE_ONE_OUT:
            count = self.scheme if isinstance(self.scheme, int) else 1
            return make_folds(stratified(women, seed), count, split)
        # Round 2 learns nothing from women with no mass, so one model serves them all.
        healthy = [ids for ids in women if self.round == 2 and women[ids] == Diagnosis.normal]
        tests = [[ids] for ids in sorted(women.keys() - healthy)]
        return folds_testing(list(women), [*tests, healthy] if healthy else tests)


def main_trial(settings: Mammography, round_: int, method: Method = "subtraction") -> Trial:
    """The trial whose scores stand for a method: the first scheme, as the model is trained."""
    selection = settings.classification.selection
    smote = settings.classification.round(round_).smote
    return Trial(method, round_, settings.schemes(round_)[0], selection, smote)


def trials(settings: Mammography) -> list[Trial]:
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
