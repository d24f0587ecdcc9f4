"""Intervals and tests that resample whole patients, since a patient's results go together."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000

Weights = NDArray[np.float64]
Statistic = Callable[[Weights], float]
"""A result as a function of how many times each observation counts. NaN where undefined."""


class Estimate(NamedTuple):
    """A value with its 95 % percentile interval."""

    value: float
    low: float
    high: float


class PairedDifference(NamedTuple):
    """A paired difference with its 95 % interval and two-sided p-value."""

    difference: float
    low: float
    high: float
    p: float


class Metric(NamedTuple):
    """A statistic, with the patient of each observation that it weighs."""

    statistic: Statistic
    patients: Sequence[str]

    @property
    def value(self) -> float:
        return self.statistic(np.ones(len(self.patients)))

    def estimate(self, seed: int) -> Estimate:
        return estimate(self.statistic, self.patients, seed)

    def minus(self, other: "Metric", seed: int) -> PairedDifference:
        """Return the difference, paired by patient. The two may weigh different observations."""
        split = len(self.patients)
        return compare(
            lambda weights: self.statistic(weights[:split]),
            lambda weights: other.statistic(weights[split:]),
            [*self.patients, *other.patients],
            seed,
        )


UNDEFINED = Metric(lambda _: np.nan, ())


def estimate(statistic: Statistic, patients: Iterable[str], seed: int) -> Estimate:
    """`statistic` with its bootstrap interval. `patients` names each observation's patient."""
    owners = _numbered(patients)
    value, resampled = _bootstrap(statistic, owners, seed)
    low, high = _interval(resampled)
    if value in (0, 1) and resampled.size:
        exact_low, exact_high = _clopper_pearson(value, statistic, owners)
        low, high = min(exact_low, low), max(exact_high, high)  # NaN, coming first, stays.
    return Estimate(value, low, high)


def compare(
    first: Statistic, second: Statistic, patients: Iterable[str], seed: int
) -> PairedDifference:
    """`first` minus `second`, both taken on the same resamples of the same patients."""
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
    """Clopper and Pearson's interval, since resampling patients who all agree claims certainty.

    It counts the patients who have a result of their own. An AUC has none, and so no interval.
    """
    count = sum(not np.isnan(statistic((owners == name) * 1.0)) for name in np.unique(owners))
    if not count:
        return np.nan, np.nan
    bound = 0.025 ** (1 / count)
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
    """How often each resample draws each patient."""
    chance = np.full(patients, 1 / patients)
    return np.random.default_rng(seed).multinomial(patients, chance, RESAMPLES).astype(np.uint8)


def _interval(resampled: Weights) -> tuple[float, float]:
    low, high = np.percentile(resampled, [2.5, 97.5]) if resampled.size else (np.nan, np.nan)
    return float(low), float(high)
