"""This module computes every table of a study from the held-out scores of its folds."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import product

import pandas as pd

from breastcad.evaluation.patients import read_groups, roc
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.held_out import (
    HeldOutFold,
    PooledScores,
    by_trial,
    pooled,
    pooled_suspicion,
)
from breastcad.mammography.study.metrics import ScoredRegions, difference
from breastcad.mammography.study.paper.tables import (
    cohort_by_diagnosis,
    contrast_by_density,
    paper_tables,
    patient_groups,
)
from breastcad.mammography.study.round_numbers import DETECTION, MALIGNANCY, ROUNDS
from breastcad.mammography.study.summary import by_patient, summarise_by_prior
from breastcad.mammography.study.trials import Trial, main_folds, main_trial, trials
from breastcad.settings.classification import Classifier
from breastcad.settings.mammography import Mammography
from breastcad.settings.subtraction import Method


class StudyTables:
    """StudyTables holds a study's held-out scores, and has a method for each table of results."""

    def __init__(
        self, study: RegionDataset, folds: Iterable[HeldOutFold], settings: Mammography, seed: int
    ) -> None:
        self.cohort, self.settings, self.seed = study, settings, seed
        self._splits = main_folds(study.women(), settings, seed)
        tested = [patient for fold in self._splits.values() for patient in fold.test]
        self.study = study.among(tested)
        """This holds the test patients, who are everyone unless `split` holds out only some."""
        self.folds, self.trials = by_trial(folds), trials(settings)
        self.classifier = settings.classification.classifier
        self._examples = cache(self.study.examples)
        self.evaluations = {
            method: self._evaluation(method) for method in settings.subtraction.methods
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return every table, keyed by its path in the results folder without the suffix."""
        evaluation = self.evaluations["subtraction"]
        groups = patient_groups(
            self.cohort, read_groups(self.settings.patients, self.settings.patient_columns)
        )
        every = self.metrics()
        usual = every["selection"] == self.settings.classification.selection
        further = {
            "summary": self.summary(),
            "patients": by_patient(evaluation),
            "cohort": cohort_by_diagnosis(self.cohort, groups),
            "splits": self.splits(),
            "roc": self.roc(),
            "thresholds": self.thresholds(),
            "figure_5": contrast_by_density(self.cohort, groups),
        }
        optional = {
            "comparisons": self.comparisons(),
            "chosen_features": self.chosen_features(),
            "selections": _selections(every, usual),
            **paper_tables(every[usual]),
        }
        further |= {name: optional[name] for name in optional_tables(self.settings)}
        return {
            "findings": evaluation.findings,
            "lesions": evaluation.lesions,
            "cases": evaluation.by_image(),
            "froc": evaluation.froc().curve(),
            **{f"tables/{name}": table for name, table in further.items()},
            "metrics": every[usual].drop(columns="selection"),
        }

    def scored_regions(self, trial: Trial, classifier: Classifier) -> ScoredRegions:
        """Return a classifier's held-out scores and calls in one trial, with the true labels.

        In round 1, a region is also called a mass if its `suspicion` reaches that threshold.
        """
        scores = pooled(self.folds[trial], classifier)
        if trial.round == DETECTION:
            malignancy = self.folds[main_trial(self.settings, MALIGNANCY, trial.method)]
            by_suspicion = pooled_suspicion(self.folds[trial], malignancy, classifier).called
            scores = PooledScores(scores.values, scores.called | by_suspicion)
        examples = self._examples(trial.method, trial.round, self.settings.classification)
        return ScoredRegions.of(examples, scores, trial.round)

    def metrics(self) -> pd.DataFrame:
        """Return a row of metrics for each classifier of each trial."""
        return pd.DataFrame(
            {
                "method": trial.method,
                "round": trial.round,
                "classifier": classifier,
                "validation": trial.validation,
                "smote": trial.smote,
                "selection": trial.selection,
                **self.scored_regions(trial, classifier).metrics(self.seed),
                "excluded": self.study.excluded,
            }
            for trial in self.trials
            for classifier in self._classifiers(trial)
        )

    def summary(self) -> pd.DataFrame:
        """Return the end-to-end metrics of each method."""
        parts = {
            each: summarise_by_prior(self.evaluations[each], self.seed) for each in self.evaluations
        }
        return pd.concat(parts, names=["method"]).reset_index(0)

    def comparisons(self) -> pd.DataFrame:
        """Return subtraction's metrics minus each other method's, by a paired bootstrap.

        Both methods have the same folds and the same resampled patients.
        """
        rows: list[tuple[object, ...]] = []
        for method in self.settings.subtraction.methods[1:]:
            ours, theirs = (
                self.evaluations[each].froc().metric(1) for each in ("subtraction", method)
            )
            paired = ours.minus(theirs, self.seed)
            rows.append((method, DETECTION, self.classifier, "sensitivity_at_1", *paired))
            for trial in (main_trial(self.settings, round_) for round_ in ROUNDS):
                other = trial._replace(method=method)
                for name in self._classifiers(trial):
                    first, second = (self.scored_regions(each, name) for each in (trial, other))
                    for metric in ("balanced_accuracy", "auc"):
                        paired = difference(first, second, metric, self.seed)
                        rows.append((method, trial.round, name, metric, *paired))
        keys = ["against", "round", "classifier", "metric"]
        return pd.DataFrame(rows, columns=[*keys, "difference", "low", "high", "p"])

    def chosen_features(self) -> pd.DataFrame:
        """Return the number and the fraction of the folds that selected each feature."""
        rows = []
        for trial in (trial for trial in self.trials if trial.selection != "none"):
            folds = [fold for fold in self.folds[trial] if fold.scores]
            keys = trial.method, trial.round, trial.validation, trial.selection
            counts = Counter(name for fold in folds for name in fold.chosen)
            rows += [
                (*keys, name, count, count / len(folds)) for name, count in counts.most_common()
            ]
        columns = ["method", "round", "validation", "selection", "feature", "folds", "share"]
        # Selection comes before SMOTE, so the trials with and without it choose alike.
        return pd.DataFrame(rows, columns=columns).drop_duplicates()

    def splits(self) -> pd.DataFrame:
        """Return the fold that tests each patient, for each round and validation scheme."""
        women = self.cohort.women()
        rows = [
            (trial.round, trial.validation, number, patient)
            for trial in self.trials
            for number, fold in trial.folds(women, self.settings.split, self.seed).items()
            for patient in fold.test
        ]
        columns = ["round", "validation", "fold", "patient"]
        return pd.DataFrame(rows, columns=columns).drop_duplicates()

    def thresholds(self) -> pd.DataFrame:
        """Return the operating thresholds of the fold that tested each patient."""
        rows = [
            (patient, fold.number, *(each.get(self.classifier) for each in cutoffs), fold.note)
            for fold in self.folds[main_trial(self.settings, DETECTION)]
            for cutoffs in [(fold.thresholds, fold.suspicion_thresholds)]
            for patient in self._splits[fold.number].test
        ]
        columns = ["patient", "fold", "threshold", "suspicion_threshold", "note"]
        return pd.DataFrame(rows, columns=columns)

    def roc(self) -> pd.DataFrame:
        """Return the points of the main classifier's ROC curve for each method and round."""
        curves = {}
        for method, round_ in product(self.evaluations, ROUNDS):
            scored = self.scored_regions(main_trial(self.settings, round_, method), self.classifier)
            curves[method, round_] = roc(scored.labels, scored.scores)
        return pd.concat(curves, names=["method", "round"]).reset_index([0, 1])

    def _classifiers(self, trial: Trial) -> tuple[Classifier, ...]:
        return trial.recipe(self.settings.classification, self.seed).classifiers

    def _evaluation(self, method: Method) -> PairEvaluation:
        rounds = [self.folds[main_trial(self.settings, round_, method)] for round_ in ROUNDS]
        mass, suspicious = (pooled(folds, self.classifier) for folds in rounds)
        suspicion = pooled_suspicion(rounds[0], rounds[1], self.classifier)
        merge = self.settings.classification.merge_duplicates
        return PairEvaluation.of(self.study, method, mass, suspicious, merge, suspicion)


def optional_tables(settings: Mammography) -> list[str]:
    """Return the names of the tables that a study writes only because its settings ask for them."""
    planned, chosen = trials(settings), settings.classification
    conditions = pd.DataFrame(
        {**trial._asdict(), "validation": trial.validation, "classifier": classifier}
        for trial in planned
        if trial.selection == chosen.selection
        for classifier in trial.recipe(chosen, seed=0).classifiers
    )
    asked = {
        "comparisons": len(settings.subtraction.methods) > 1,
        "chosen_features": any(trial.selection != "none" for trial in planned),
        "selections": any(trial.selection != chosen.selection for trial in planned),
        **{name: len(table) > 0 for name, table in paper_tables(conditions).items()},
    }
    return [name for name, is_asked in asked.items() if is_asked]


def _selections(metrics: pd.DataFrame, usual: "pd.Series[bool]") -> pd.DataFrame:
    """Return the rival selections' rows, with the main selection's under the same conditions."""
    conditions = ["method", "round", "classifier", "validation", "smote"]
    return metrics.loc[~usual, conditions].drop_duplicates().merge(metrics)
