"""This module computes bootstrap confidence intervals and paired tests.

It resamples whole patients, since one patient's results are correlated.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
TAIL = 0.025
"""A 95 % interval leaves out this share on each side."""

Weights = NDArray[np.float64]
Statistic = Callable[[Weights], float]
"""A Statistic computes a result from the number of times that each observation counts. It returns
NaN where the result is undefined."""


class Estimate(NamedTuple):
    """An Estimate is a value with its 95 % confidence interval."""

    value: float
    low: float
    high: float


class PairedDifference(NamedTuple):
    """A PairedDifference is a difference with its 95 % interval and two-sided p-value."""

    difference: float
    low: float
    high: float
    p: float


class Metric(NamedTuple):
    """A Metric is a statistic, together with the patient of each of its observations."""

    statistic: Statistic
    patients: Sequence[str]
    is_rate: bool = False
    """A rate is a mean count, such as false positives per case. Unlike a share, it may exceed 1."""

    @property
    def value(self) -> float:
        return self.statistic(np.ones(len(self.patients)))

    def estimate(self, seed: int) -> Estimate:
        return (_estimate_rate if self.is_rate else estimate)(self.statistic, self.patients, seed)

    def minus(self, other: "Metric", seed: int) -> PairedDifference:
        """Return this metric minus `other`, paired by patient. Their observations may differ."""
        split = len(self.patients)
        return compare(
            lambda weights: self.statistic(weights[:split]),
            lambda weights: other.statistic(weights[split:]),
            [*self.patients, *other.patients],
            seed,
        )


UNDEFINED = Metric(lambda _: np.nan, ())


def estimate(statistic: Statistic, patients: Iterable[str], seed: int) -> Estimate:
    """Return the statistic's value with its 95 % percentile bootstrap interval.

    `patients` names each observation's patient. If the value is exactly 0 or 1, the interval is
    widened to cover the Clopper-Pearson interval. With fewer than two patients, its ends are NaN.
    """
    owners = _numbered(patients)
    value, resampled = _bootstrap(statistic, owners, seed)
    low, high = _interval(resampled)
    if value in (0, 1) and resampled.size:
        exact_low, exact_high = _clopper_pearson(value, statistic, owners)
        low, high = min(exact_low, low), max(exact_high, high)  # A NaN first argument wins.
    return Estimate(value, low, high)


def _estimate_rate(statistic: Statistic, patients: Iterable[str], seed: int) -> Estimate:
    """Return a mean count with its 95 % percentile bootstrap interval.

    If all patients agree, that has no width, and Garwood's exact Poisson interval stands in for
    it. Each patient then counts as one observation, however many cases she has.
    """
    owners = _numbered(patients)
    value, resampled = _bootstrap(statistic, owners, seed)
    low, high = _interval(resampled)
    if np.isclose(low, high):
        from scipy.special import gammaincinv  # Predicting need not load it.

        count = owners.max() + 1
        low = gammaincinv(value * count, TAIL) / count if value else 0
        high = gammaincinv(value * count + 1, 1 - TAIL) / count
    return Estimate(value, float(low), float(high))


def compare(
    first: Statistic, second: Statistic, patients: Iterable[str], seed: int
) -> PairedDifference:
    """Return `first` minus `second`, both computed on the same resamples of the same patients."""
    owners = _numbered(patients)
    value, resampled = _bootstrap(lambda weights: first(weights) - second(weights), owners, seed)
    if not resampled.size:
        return PairedDifference(value, np.nan, np.nan, np.nan)
    across_zero = min(np.sum(resampled <= 0), np.sum(resampled >= 0))
    p = min(1.0, 2 * float(across_zero + 1) / (resampled.size + 1))
    return PairedDifference(value, *_interval(resampled), p)


def _clopper_pearson(
    value: float, statistic: Statistic, owners: NDArray[np.intp]
) -> tuple[float, float]:
    """Return the Clopper-Pearson 95 % interval of a proportion that is 0 or 1.

    A bootstrap of patients who all agree gives an interval of zero width. The sample size here is
    the number of patients for whom the statistic is defined on their own. An AUC is not defined for
    one patient, and so gets no interval.
    """
    count = sum(not np.isnan(statistic((owners == name) * 1.0)) for name in np.unique(owners))
    if not count:
        return np.nan, np.nan
    bound = TAIL ** (1 / count)
    return (bound, 1.0) if value else (0.0, 1 - bound)


def _numbered(patients: Iterable[str]) -> NDArray[np.intp]:
    return np.unique(np.array(list(patients), dtype=str), return_inverse=True)[1]


def _bootstrap(statistic: Statistic, owners: NDArray[np.intp], seed: int) -> tuple[float, Weights]:
    value, count = statistic(np.ones(len(owners))), int(owners.max(initial=-1)) + 1
    if count < 2:
        return value, np.empty(0)
    resampled = np.array([statistic(draw.astype(float)[owners]) for draw in _draws(count, seed)])
    return value, resampled[~np.isnan(resampled)]


@lru_cache(maxsize=4)
def _draws(patients: int, seed: int) -> NDArray[np.uint8]:
    """Return how often each resample draws each patient, as [resample, patient]."""
    chance = np.full(patients, 1 / patients)
    return np.random.default_rng(seed).multinomial(patients, chance, RESAMPLES).astype(np.uint8)


def _interval(resampled: Weights) -> tuple[float, float]:
    low, high = np.percentile(resampled, [2.5, 97.5]) if resampled.size else (np.nan, np.nan)
    return float(low), float(high)
