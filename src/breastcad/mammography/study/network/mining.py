"""This module mines hard examples: the places in training images that a detector scores highest."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from breastcad.classification.scorers import logistic
from breastcad.grouping import grouped
from breastcad.io.records import Record
from breastcad.mammography.prepare.network.channels import CHANNEL_MM
from breastcad.mammography.prepare.network.maps import Detection
from breastcad.mammography.study.network.samples import Sample

SUSPECTS_PER_IMAGE = 3
CANDIDATES = 32
"""A hotspot is drawn from this many random ones, so the cost does not grow with their number."""


class Hotspot(NamedTuple):
    """A Hotspot is a detection in the sample with index `sample`, in pixels of its channels."""

    sample: int
    x: float
    y: float
    radius: float
    probability: float


class Hotspots(Record, frozen=True):
    negatives: Sequence[Hotspot] = ()
    """These detections lie clear of every mark, in breasts with no unlocated cancer."""
    suspects: Sequence[Hotspot] = ()
    """These are the highest-scoring detections in breasts whose cancer no mark locates."""


def find_hotspots(
    detect: Callable[[Sample], Iterable[Detection]], samples: Sequence[Sample], most: int, seed: int
) -> Hotspots:
    """Return the hotspots in up to `most` randomly chosen samples of each kind and breast label.

    `detect` must list an image's detections in order of falling score.
    """
    negatives, suspects = [], []
    order = np.random.default_rng(seed).permutation(len(samples)).tolist()
    kinds = grouped(order, lambda number: (samples[number].kind, samples[number].breast_label))
    for number in sorted(number for kind in kinds.values() for number in kind[:most]):
        sample = samples[number]
        found = [_hotspot(number, each) for each in detect(sample)]
        if sample.breast_label == "suspicious":
            suspects += found[:SUSPECTS_PER_IMAGE]
        else:
            negatives += [each for each in found if sample.is_clear_at(each.x, each.y)]
    return Hotspots(negatives=negatives, suspects=suspects)


def drawn(hotspots: Sequence[Hotspot], random: np.random.Generator, power: int = 2) -> Hotspot:
    """Draw a hotspot, about in proportion to a power of its probability."""
    some = [hotspots[int(number)] for number in random.integers(len(hotspots), size=CANDIDATES)]
    shares = np.cumsum([each.probability**power for each in some])
    return some[int(shares.searchsorted(random.uniform(0, shares[-1])))]


def _hotspot(sample: int, found: Detection) -> Hotspot:
    x, y, radius = (round(mm / CHANNEL_MM, 1) for mm in (found.x, found.y, found.radius))
    return Hotspot(sample, x, y, radius, float(logistic(np.array(found.logit))))
