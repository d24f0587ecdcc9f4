"""This module describes a kinetic curve by its initial and delayed phase.

The categories are those of the ACR BI-RADS atlas (5th edition).
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

MEDIUM_UPTAKE, FAST_UPTAKE = 50, 100
PLATEAU = 10
"""These three limits of the BI-RADS categories are in percent."""
INITIAL_S = 120.0
"""The initial phase is the first two minutes after the injection."""


def initial_phases(starts_s: Sequence[float | None]) -> int:
    """Return how many post-contrast phases belong to the initial phase, which is at least one.

    `starts_s` are their starting times. The injection is taken to be at the start of the first, and
    a phase counts if its middle lies within two minutes of that.
    """
    known = [start for start in starts_s if start is not None]
    if len(known) < max(2, len(starts_s)):
        return 1
    half_s = min(b - a for a, b in pairwise(known)) / 2
    return max(1, sum(start + half_s - known[0] < INITIAL_S for start in known))


class Kinetics(NamedTuple):
    """Kinetics holds the initial uptake and the delayed washout of a curve, or None if unknown."""

    uptake_percent: float | None
    """This is 100 (S1 - S0) / S0, for the pre-contrast signal S0 and the initial peak S1."""
    washout_percent: float | None
    """This is 100 (S1 - Sn) / S1, for the last phase's signal Sn. A rise makes it negative."""

    @classmethod
    def of(cls, signals: Sequence[float], initial: int = 1) -> "Kinetics":
        """Compute the kinetics from a region's mean signal in each phase, the pre-contrast first.

        The first `initial` post-contrast phases make up the initial phase.
        """
        if not signals:
            return cls(None, None)
        before, early, later = signals[0], max(signals[1 : initial + 1]), signals[initial + 1 :]
        return cls(
            round(100 * (early - before) / before, 1) if before > 0 else None,
            round(100 * (early - later[-1]) / early, 1) if later and early > 0 else None,
        )

    @property
    def initial(self) -> Literal["slow", "medium", "fast"] | None:
        """Return the BI-RADS category of the initial phase, or None if it is unknown."""
        if self.uptake_percent is None:
            return None
        if self.uptake_percent < MEDIUM_UPTAKE:
            return "slow"
        return "fast" if self.uptake_percent > FAST_UPTAKE else "medium"

    @property
    def delayed(self) -> Literal["persistent", "plateau", "washout"] | None:
        """Return the BI-RADS category of the delayed phase, or None if it is unknown."""
        if self.washout_percent is None:
            return None
        if abs(self.washout_percent) <= PLATEAU:
            return "plateau"
        return "washout" if self.washout_percent > 0 else "persistent"
