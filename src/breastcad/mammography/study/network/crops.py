"""This module draws batches of augmented crops for the classifier, half of them on masses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from breastcad.mammography.prepare.filters import FloatImage
from breastcad.mammography.prepare.network.channels import USUAL_RADIUS_PX, crop
from breastcad.mammography.study.network.augmentation import random_turn, vary_contrast
from breastcad.mammography.study.network.mining import Hotspot, drawn
from breastcad.mammography.study.network.samples import Lesion, Sample
from breastcad.mammography.study.network.windows import OUTLINE_TO_CIRCLE

ANYWHERE = 0.25
"""This fraction of the negative crops lies at a random place, and not on a false detection. Without
them, plain tissue would pass for the faintest of the masses."""
LOG_RADIUS_SD = 0.17
SHIFT_SD = 0.12
"""A crop's shift has this SD, in radii. It and `LOG_RADIUS_SD` roughly match the detector's
errors."""
RADIUS_SHRINKAGE = 0.85
"""The detector's radii lie nearer to the usual one than the marks' do, by about this power."""


class CropTargets(NamedTuple):
    """These are a batch's labels, each 0 or 1. `traits` has a column for each auxiliary value."""

    mass: FloatImage
    suspicious: FloatImage
    has_traits: FloatImage
    traits: FloatImage


@dataclass(frozen=True)
class CropSampler:
    """A CropSampler draws crops of marked masses and of the false detections in `negatives`."""

    samples: Sequence[Sample]
    traits: Sequence[str]
    negatives: Sequence[Hotspot]

    def batch(self, size: int, random: np.random.Generator) -> tuple[FloatImage, CropTargets]:
        draws = (self._mass if n % 2 or not self._false else self._no_mass for n in range(size))
        crops, truths = zip(*(draw(random) for draw in draws), strict=True)
        rows = np.array(truths, np.float32)
        return np.stack(crops), CropTargets(rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3:])

    @cached_property
    def masses(self) -> list[tuple[Sample, Lesion]]:
        return [(each, mass) for each in self.samples for mass in each.lesions if mass.is_mass]

    @cached_property
    def _false(self) -> list[Hotspot]:
        """These are the negatives outside breasts with an unlocated lesion, which they might be."""
        return [each for each in self.negatives if not self.samples[each.sample].breast_label]

    def _mass(self, random: np.random.Generator) -> tuple[FloatImage, list[bool]]:
        sample, mass = self.masses[random.integers(len(self.masses))]
        circle = mass.radius * (OUTLINE_TO_CIRCLE if mass.outlined else 1)
        radius = USUAL_RADIUS_PX * (circle / USUAL_RADIUS_PX) ** RADIUS_SHRINKAGE
        traits = [trait in mass.traits for trait in self.traits]
        pixels = _augmented(sample, mass.x, mass.y, radius, random)
        return pixels, [True, mass.suspicious, bool(mass.traits), *traits]

    def _no_mass(self, random: np.random.Generator) -> tuple[FloatImage, list[bool]]:
        found = drawn(self._false, random, power=1)
        sample, x, y = self.samples[found.sample], found.x, found.y
        if random.random() < ANYWHERE and sample.is_clear_at(*(place := sample.anywhere(random))):
            x, y = place
        pixels = _augmented(sample, x, y, found.radius, random)
        return pixels, [False] * (3 + len(self.traits))


def _augmented(
    sample: Sample, x: float, y: float, radius: float, random: np.random.Generator
) -> FloatImage:
    radius *= np.exp(random.normal(0, LOG_RADIUS_SD))
    centre = random.normal((x, y), SHIFT_SD * radius)
    pixels = crop(sample.channels, centre, radius, random_turn(random))
    vary_contrast(pixels, random)
    return pixels
