"""This module measures how well each round classifies its own regions, as the paper does."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from breastcad.classification.arrays import Floats, Labels
from breastcad.evaluation.intervals import Metric, PairedDifference, Statistic, estimate
from breastcad.evaluation.patients import auc, mean_of
from breastcad.mammography.study.dataset import Examples
from breastcad.mammography.study.held_out import PooledScores
from breastcad.mammography.study.round_numbers import CLASSES

WITH_INTERVAL = ("sensitivity", "specificity", "auc")


@dataclass(frozen=True)
class ScoredRegions:
    """These are the regions on which a round is evaluated, without those that have no score."""

    patients: list[str]
    labels: Labels
    scores: Floats
    called: Labels
    note: str
    """This says why a metric is undefined or leaves regions out, and is otherwise empty."""

    @classmethod
    def of(cls, examples: Examples, scores: PooledScores, round_: int) -> Self:
        """Join the true labels of the round numbered `round_` with its held-out scores."""
        kept = examples.counted & ~np.isnan(scores.values)
        counts = np.bincount(examples.labels[examples.counted], minlength=2)
        rarer, unscored = CLASSES[round_][counts.argmin()], counts.sum() - kept.sum()
        note = ""
        if not counts.all():
            note = f"undefined: the regions include no {rarer}"
        elif unscored:
            note = f"{unscored} regions have no score: their training patients had only one class"
        patients = list(examples.patients[kept])
        return cls(patients, examples.labels[kept], scores.values[kept], scores.called[kept], note)

    def statistics(self) -> dict[str, Statistic]:
        """Return each metric as a function of the regions' weights, for the bootstrap."""
        right = self.called == self.labels
        sensitivity, specificity = mean_of(right, self.labels), mean_of(right, ~self.labels)
        return {
            "sensitivity": sensitivity,
            "specificity": specificity,
            "accuracy": mean_of(right),
            "balanced_accuracy": lambda weights: (sensitivity(weights) + specificity(weights)) / 2,
            "auc": auc(self.labels, self.scores),
        }

    def metrics(self, seed: int) -> dict[str, object]:
        """Return a table row with the metrics, their intervals and the size of each class."""
        statistics = self.statistics()
        row: dict[str, object] = {
            name: statistic(np.ones(len(self.labels))) for name, statistic in statistics.items()
        }
        for name in WITH_INTERVAL:
            _, row[f"{name}_low"], row[f"{name}_high"] = estimate(
                statistics[name], self.patients, seed
            )
        counts = {"positives": self.labels.sum(), "negatives": (~self.labels).sum()}
        return {**row, **counts, "note": self.note}


def difference(
    first: ScoredRegions, second: ScoredRegions, metric: str, seed: int
) -> PairedDifference:
    """Return the `metric` of `first` minus that of `second`, with its interval and p-value.

    Two methods find different regions, so the comparison is paired by patient.
    """
    ours, theirs = (Metric(each.statistics()[metric], each.patients) for each in (first, second))
    return ours.minus(theirs, seed)
