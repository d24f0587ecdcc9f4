"""Batches of augmented crops for the classifier: half on masses, and half on false detections."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from breastcad.mammography.prepare.filters import FloatImage
from breastcad.mammography.prepare.network.channels import USUAL_RADIUS_PX, crop
from breastcad.mammography.study.network.images import TrainingImage, TrainingMass
from breastcad.mammography.study.network.windows import (
    FalseDetection,
    random_turn,
    vary_contrast,
)

LOG_RADIUS_SD = 0.17
SHIFT_SD = 0.12
"""In radii. Both are about the detector's errors."""
RADIUS_SHRINKAGE = 0.85
"""The detector's radii lie nearer to the usual one than the marks' do, by about this power."""


class CropTargets(NamedTuple):
    mass: FloatImage
    suspicious: FloatImage
    labels: FloatImage


@dataclass(frozen=True)
class CropSampler:
    images: Sequence[TrainingImage]
    labels: Sequence[str]
    negatives: Sequence[FalseDetection]

    def batch(self, size: int, random: np.random.Generator) -> tuple[FloatImage, CropTargets]:
        draws = (self._mass if n % 2 or not self.negatives else self._false for n in range(size))
        crops, truths = zip(*(draw(random) for draw in draws), strict=True)
        rows = np.array(truths, np.float32)
        return np.stack(crops), CropTargets(rows[:, 0], rows[:, 1], rows[:, 2:])

    @cached_property
    def _masses(self) -> list[tuple[TrainingImage, TrainingMass]]:
        return [(image, mass) for image in self.images for mass in image.record.masses]

    @cached_property
    def _shares(self) -> NDArray[np.float64]:
        scores = np.array([each.probability for each in self.negatives])
        return np.asarray(scores / scores.sum())

    def _mass(self, random: np.random.Generator) -> tuple[FloatImage, list[bool]]:
        image, mass = self._masses[random.integers(len(self._masses))]
        radius = USUAL_RADIUS_PX * (mass.radius / USUAL_RADIUS_PX) ** RADIUS_SHRINKAGE
        truth = [True, mass.suspicious, *(label in mass.labels for label in self.labels)]
        return _augmented(image, mass.x, mass.y, radius, random), truth

    def _false(self, random: np.random.Generator) -> tuple[FloatImage, list[bool]]:
        found = self.negatives[random.choice(len(self.negatives), p=self._shares)]
        pixels = _augmented(self.images[found.image], found.x, found.y, found.radius, random)
        return pixels, [False] * (2 + len(self.labels))


def _augmented(
    image: TrainingImage, x: float, y: float, radius: float, random: np.random.Generator
) -> FloatImage:
    radius *= np.exp(random.normal(0, LOG_RADIUS_SD))
    centre = random.normal((x, y), SHIFT_SD * radius)
    turn = random_turn(random.uniform(0, 2 * np.pi), random)
    pixels = crop(image.channels, centre, radius, turn)
    vary_contrast(pixels, random)
    return pixels
