"""This module computes free-response ROC (FROC) curves.

A curve is the share of lesions found, against the false positives per case (a scan or an image).
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from breastcad.evaluation.intervals import Metric, Weights

MISSED = -np.inf
RATES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
"""Sensitivity is reported at these numbers of false positives per case."""
MAX_BLOCKS, MIN_BLOCK_SIZE = 64, 1000
"""These bound the blocks in which false positives are counted. They affect only the speed."""


@dataclass(frozen=True)
class CaseScores:
    """A CaseScores holds the scores of one scan's or image's lesions and false positives."""

    patient: str
    lesion_scores: NDArray[np.float64]
    """This holds, for each marked lesion, the best score that hit it, or `MISSED`."""
    false_scores: NDArray[np.float64]


class Froc:
    """A Froc is the FROC curve of some cases. A finding counts if its score reaches the threshold.

    Where a method takes `weights`, they say how many times each case counts in a resample.
    """

    def __init__(self, cases: Sequence[CaseScores]) -> None:
        self.cases, self.patients = cases, [case.patient for case in cases]
        lesions, self._lesion_case = _pooled([case.lesion_scores for case in cases])
        false, self._false_case = _pooled([case.false_scores for case in cases])
        self._lesions, self._false = lesions, false

    def sensitivity(self, rate: float, weights: Weights | None = None) -> float:
        """Return the best sensitivity at up to `rate` false positives per case, uninterpolated."""
        weights = np.ones(len(self.cases)) if weights is None else weights
        found = self._lesions > self._first_score_beyond(rate, weights)
        lesions = weights[self._lesion_case]
        return float(lesions[found].sum() / lesions.sum()) if lesions.any() else np.nan

    def average_precision(self, weights: Weights) -> float:
        """Return the mean over lesions of the precision at their scores. A missed one gives 0."""
        lesions = weights[self._lesion_case]
        if not lesions.any():
            return np.nan
        lesions_above, false_above = self._above_each_hit
        if not false_above.size:
            return 0.0
        true = np.cumsum(lesions)[lesions_above - 1]
        false = np.cumsum(np.append(0, weights[self._false_case[: false_above[-1]]]))[false_above]
        return float(lesions[: len(true)] @ (true / (true + false).clip(1e-9)) / lesions.sum())

    def threshold(self, rate: float) -> float:
        """Return the lowest threshold that gives at most `rate` false positives per case.

        Scores must not be negative, since the result is 0 if every finding may count.
        """
        beyond = self._first_score_beyond(rate, np.ones(len(self.cases)))
        return float(np.nextafter(beyond, np.inf)) if beyond > MISSED else 0.0

    def raised(self, threshold: float) -> float:
        """Raise `threshold` just past the false positives that score below every lesion found."""
        found = self._lesions[self._lesions >= threshold]
        needless = self._false[self._false < found.min(initial=np.inf)]
        if not (found.size and needless.size):
            return threshold
        return max(threshold, float(np.nextafter(needless.max(), np.inf)))

    def metric(self, rate: float) -> Metric:
        """Return the sensitivity at `rate`, ready for an interval or a paired difference."""
        return Metric(partial(self.sensitivity, rate), self.patients)

    def curve(self) -> pd.DataFrame:
        """Return `threshold`, `false_per_case` and `sensitivity` at each score, highest first."""
        scores = np.concatenate([self._lesions[self._lesions > MISSED], self._false])
        thresholds = np.unique(scores)[::-1]
        false, found = (
            np.searchsorted(-pooled, -thresholds, side="right")
            for pooled in (self._false, self._lesions)
        )
        return pd.DataFrame(
            {
                "threshold": thresholds,
                "false_per_case": false / len(self.cases),
                "sensitivity": found / (len(self._lesions) or np.nan),
            }
        )

    def _first_score_beyond(self, rate: float, weights: Weights) -> float:
        """Return the score of the first false positive beyond `rate`, or `MISSED` if none is."""
        allowed, (size, before) = rate * weights.sum(), self._blocks
        block = bisect_right(before, allowed, key=weights.dot) - 1
        start = block * size
        counts = before[block] @ weights + np.cumsum(
            weights[self._false_case[start : start + size]]
        )
        first = start + np.searchsorted(counts, allowed, side="right")
        return float(self._false[first]) if first < len(self._false) else MISSED

    @cached_property
    def _blocks(self) -> tuple[int, list[Weights]]:
        """Return a block size, and each case's count of false positives before each block.

        The blocks divide the false positives, sorted by score. With these counts, a resample of a
        large cohort adds up one block, not all of them.
        """
        size = max(len(self._false) // MAX_BLOCKS + 1, len(self.cases) // 4, MIN_BLOCK_SIZE)
        before = [np.zeros(len(self.cases))]
        for start in range(size, len(self._false), size):
            block = self._false_case[start - size : start]
            before.append(before[-1] + np.bincount(block, minlength=len(self.cases)))
        return size, before

    @cached_property
    def _above_each_hit(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Count the lesions and the false positives that reach each detected lesion's score."""
        hits = self._lesions[self._lesions > MISSED]
        lesions, false = (np.searchsorted(-each, -hits, "right") for each in (hits, self._false))
        return lesions, false


def _pooled(scores: Sequence[NDArray[np.float64]]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Return all cases' scores from the highest down, and the index of each score's case."""
    pooled = np.concatenate([np.empty(0), *scores])
    cases = np.repeat(np.arange(len(scores)), [len(each) for each in scores])
    order = np.argsort(-pooled, kind="stable")
    return pooled[order], cases[order]
