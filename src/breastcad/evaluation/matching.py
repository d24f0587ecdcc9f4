"""This module decides when a finding hits a lesion, and matches findings to lesions."""

import re
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from breastcad.errors import InputError

NONE = -1

Indices = NDArray[np.intp]


class HitRule(NamedTuple):
    """A HitRule says when a finding hits a lesion.

    Without `min_iou`, the finding's centre must lie inside the lesion's mark. With it, their
    intersection over union must be at least that value.
    """

    min_iou: float | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `centre` (or `center`), or a least overlap such as `iou:0.1`."""
        if text.lower() in ("centre", "center"):
            return cls()
        if (iou := re.fullmatch(r"iou:(\d*\.?\d+)", text.lower())) and 0 < float(iou[1]) <= 1:
            return cls(float(iou[1]))
        raise InputError(f"The hit rule {text!r} is not valid. Give centre, or such as iou:0.1.")

    def __str__(self) -> str:
        if self.min_iou is None:
            return "its centre lies inside the mark"
        return f"its intersection over union with the mark is at least {self.min_iou:g}"


class Matches(NamedTuple):
    """A Matches pairs one case's findings with its lesions, by index.

    `NONE` stands for a false positive, or for a missed lesion.
    """

    lesion_of: Indices
    """This holds, for each finding, a lesion that it hits."""
    finding_of: Indices
    """This holds, for each lesion, the finding whose score it takes."""

    @classmethod
    def greedy(cls, hits: NDArray[np.bool_]) -> Self:
        """Match greedily: each finding in turn claims the first unclaimed lesion that it hits.

        `hits` is [finding, lesion], with the findings sorted from the highest score down.
        """
        matches = cls._unmatched(hits.shape)
        for finding in np.flatnonzero(hits.any(axis=1)):
            matches.lesion_of[finding] = hits[finding].argmax()
            free = np.flatnonzero(hits[finding] & (matches.finding_of == NONE))
            matches.finding_of[free[:1]] = finding
        return matches

    @classmethod
    def by_overlap(cls, iou: NDArray[np.float64], min_iou: float) -> Self:
        """Return the assignment with the most pairs, and then the most overlap, as picai_eval does.

        `iou` is the intersection over union, as [finding, lesion]. A pair needs at least `min_iou`.
        """
        from scipy.optimize import linear_sum_assignment

        matches, enough = cls._unmatched(iou.shape), iou >= min_iou
        if enough.any():
            matches.lesion_of[:] = np.where(enough.any(axis=1), iou.argmax(axis=1), NONE)
            pairs = linear_sum_assignment(np.where(enough, 1 + iou, 0).T, maximize=True)
            lesions, findings = (each[enough.T[pairs]] for each in pairs)
            matches.lesion_of[findings], matches.finding_of[lesions] = lesions, findings
        return matches

    @classmethod
    def _unmatched(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.full(shape[0], NONE), np.full(shape[1], NONE))
