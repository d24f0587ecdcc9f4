"""This module fits a trial's classifiers and thresholds on a subset of a study's women."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from breastcad.classification.arrays import Floats
from breastcad.classification.fitted import Fitted
from breastcad.classification.scorers import EVEN_ODDS
from breastcad.classification.training import train
from breastcad.classification.updating import LinearModel, Update
from breastcad.cohort.folds import deal, ids_of, stratified
from breastcad.evaluation.operating_point import Thresholds, choose_thresholds
from breastcad.mammography.prepare.features.gains import GAIN_FEATURES
from breastcad.mammography.study.dataset import Diagnosis, Examples, RegionDataset
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.held_out import PooledScores
from breastcad.mammography.study.round_numbers import MALIGNANCY
from breastcad.mammography.study.rounds.start import StartingRounds
from breastcad.mammography.study.trials import Trial, main_trial
from breastcad.settings.classification import Classifier
from breastcad.settings.mammography import Mammography

INNER_FOLDS = 3
"""A fold's thresholds are set by an inner cross-validation with this many folds."""


@dataclass(frozen=True)
class RoundFitter:
    """A RoundFitter fits and applies either round's classifiers on any women of `study`.

    With `start`, the logistic regression is adapted from those rounds where the trial allows it.
    """

    study: RegionDataset
    settings: Mammography
    seed: int
    start: StartingRounds | None = None
    _examples: dict[tuple[str, int], Examples] = field(default_factory=dict, init=False)

    @cached_property
    def _woman_of(self) -> dict[str, int]:
        """Return a number for each patient ID, which the IDs of one woman share."""
        return {name: number for number, ids in enumerate(self.study.women()) for name in ids}

    def examples(self, trial: Trial) -> Examples:
        """Return the features and labels of all the study's regions, for the trial's round."""
        if (key := (trial.method, trial.round)) not in self._examples:
            self._examples[key] = self.study.examples(*key, self.settings.classification)
        return self._examples[key]

    def fit(self, trial: Trial, patients: Collection[str], rivals: bool = True) -> Fitted | None:
        """Fit the trial's classifiers on `patients`, or only the main one if `rivals` is false.

        If the regions lack a class, only an adapted logistic regression is returned, or else None.
        """
        examples, settings = self.examples(trial), self.settings.classification
        rows = examples.counted & examples.patients.isin(list(patients)).to_numpy()
        features, labels = examples.features[rows], examples.labels[rows]
        plan = trial.recipe(settings, self.seed)
        names = plan.classifiers if rivals else (settings.classifier,)
        if (start := self._start_of(trial)) is None:
            return train(features, labels, replace(plan, classifiers=names))
        others = replace(plan, classifiers=tuple(name for name in names if name != "logistic"))
        update = Update(start, examples.names, features, labels, plan.round.penalty, GAIN_FEATURES)
        women = pd.factorize(examples.patients[rows].map(self._woman_of))[0]
        return update.if_better(women).as_fitted(
            examples.names, train(features, labels, others) if others.classifiers else None
        )

    def scores(
        self, trial: Trial, fitted: Fitted | None, patients: Collection[str]
    ) -> dict[Classifier, Floats]:
        """Return each classifier's scores of some women's regions, in the study's order."""
        examples = self.examples(trial)
        features = examples.features[examples.patients.isin(list(patients)).to_numpy()]
        return {name: fitted.score(features, name) for name in fitted.scorers} if fitted else {}

    def thresholds(self, trial: Trial, patients: Collection[str]) -> dict[Classifier, Thresholds]:
        """Return the thresholds of the trial's classifiers, from inner folds of `patients`.

        The outer folds' scores cannot be used, because their models saw this fold's test patients.
        In round 2, and under a rule that fixes the score, the threshold is 0.5.
        """
        settings = self.settings.classification
        names = trial.recipe(settings, self.seed).classifiers
        if trial.round == MALIGNANCY or settings.rule.kind == "score":
            return dict.fromkeys(names, Thresholds(EVEN_ODDS))
        women, detection = self.study.among(patients), self._out_of_fold(trial, patients)
        malignancy = {}
        if settings.rule.kind != "false_per_case":
            next_trial = main_trial(self.settings, MALIGNANCY, trial.method)
            malignancy = self._out_of_fold(next_trial, patients)
        unscored, chosen = np.full(len(women.regions[trial.method]), np.nan), {}
        for name in names:
            mass, suspicious = (
                PooledScores(scores.get(name, unscored), np.zeros(len(unscored), bool))
                for scores in (detection, malignancy)
            )
            merge = settings.merge_duplicates
            held_out = PairEvaluation.of(women, trial.method, mass, suspicious, merge)
            chosen[name] = choose_thresholds(held_out, settings, self.anchor(trial, name))
        return chosen

    def anchor(self, trial: Trial, name: Classifier) -> Thresholds | None:
        """Return the starting model's thresholds, if this classifier's scores are on its scale."""
        is_adapted = name == "logistic" and self._start_of(trial) is not None
        return self.start.thresholds if self.start and is_adapted else None

    def _start_of(self, trial: Trial) -> LinearModel | None:
        is_plain = trial.selection == "none" and not trial.smote
        if not (self.start and self.settings.classification.adapts and is_plain):
            return None
        start = self.start.rounds[trial.round - 1]
        fits = set(start.weights).issubset(self.examples(trial).names)
        return start if fits and trial.method != "temporal_analysis" else None

    def _out_of_fold(self, trial: Trial, patients: Collection[str]) -> dict[Classifier, Floats]:
        # The strata must stay in this order, since another would change every threshold.
        order, patients = [Diagnosis.benign, Diagnosis.normal, Diagnosis.suspicious], set(patients)
        women = {ids: order.index(d) for ids, d in self.study.women().items() if ids[0] in patients}
        owners = self.examples(trial).patients
        owners, pooled = owners[owners.isin(list(patients))], dict[Classifier, Floats]()
        for inner in map(ids_of, deal(stratified(women, self.seed), INNER_FOLDS)):
            fitted = self.fit(trial, patients.difference(inner))
            for name, scores in self.scores(trial, fitted, inner).items():
                pooled.setdefault(name, np.full(len(owners), np.nan))[owners.isin(inner)] = scores
        return pooled
