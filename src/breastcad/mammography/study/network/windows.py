"""Batches of augmented windows, with the maps that the network should give for them.

The mass map's targets follow CenterNet (Zhou et al., arXiv:1904.07850): positive cells at a
mass's centre, and negative ones whose weight falls towards it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from breastcad.classification.scorers import logistic
from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.filters import FloatImage, Points
from breastcad.mammography.prepare.network.channels import AIR, CHANNEL_MM, network_input
from breastcad.mammography.prepare.network.scoring import STRIDE, UNIT_RADIUS_MM, MassNetwork
from breastcad.mammography.study.network.images import TrainingImage, TrainingMass

PIXEL_MM = 0.55
ON_MASSES = 0.55
"""The share of windows that are placed on a mass."""
ON_HARD_NEGATIVES = 0.6
"""The share of the others that are placed on a false detection, once those are known."""
SUPERIMPOSED = 0.3
"""The share of windows over which other tissue is laid, as overlap would hide a mass."""
MAX_LOG_ZOOM = 0.25
MAX_LOG_STRETCH = 0.1
MAX_SHIFT = 0.3
"""In window sides."""


class Targets(NamedTuple):
    """A value for each cell."""

    positive: FloatImage
    """Its weight as the centre of a mass. Each mass's weights sum to 1."""
    negative: FloatImage
    suspicious: FloatImage
    size: FloatImage
    labels: FloatImage


class FalseDetection(NamedTuple):
    """In pixels of the channels of the training image with this index."""

    image: int
    x: float
    y: float
    radius: float
    probability: float


def hard_negatives(network: MassNetwork, images: Sequence[TrainingImage]) -> list[FalseDetection]:
    """The detections that lie clear of every mass."""
    negatives = []
    for number, image in enumerate(images):
        for found in network.score(image.channels, passes=1).detections():
            x, y, radius = (mm / CHANNEL_MM for mm in (found.x, found.y, found.radius))
            if all(np.hypot(x - m.x, y - m.y) > 1.3 * m.radius for m in image.record.masses):
                probability = float(logistic(np.array(found.mass)))
                negatives.append(FalseDetection(number, x, y, radius, probability))
    return negatives


@dataclass(frozen=True)
class WindowSampler:
    images: Sequence[TrainingImage]
    labels: Sequence[str]
    """The auxiliary labels that are learnt."""
    side: int
    negatives: Sequence[FalseDetection] = ()

    def batch(self, size: int, random: np.random.Generator) -> tuple[FloatImage, Targets]:
        windows, targets = zip(*(self._example(random) for _ in range(size)), strict=True)
        return np.stack(windows), Targets(*map(np.stack, zip(*targets, strict=True)))

    @cached_property
    def _masses(self) -> list[tuple[TrainingImage, TrainingMass]]:
        return [(image, mass) for image in self.images for mass in image.record.masses]

    @cached_property
    def _shares(self) -> NDArray[np.float64]:
        weights = np.array([each.probability**2 for each in self.negatives])
        return np.asarray(weights / weights.sum())

    def _example(self, random: np.random.Generator) -> tuple[FloatImage, Targets]:
        image, centre = self._place(random)
        affine = self._affine(centre, random)
        window = network_input(image.channels, affine, (self.side, self.side))
        if random.random() < SUPERIMPOSED:
            self._superimpose(window, random)
        vary_contrast(window, random)
        return window, self._targets(image.record.masses, affine)

    def _place(self, random: np.random.Generator) -> tuple[TrainingImage, Points]:
        if random.random() < ON_MASSES:
            image, mass = self._masses[random.integers(len(self._masses))]
            return image, np.array([mass.x, mass.y])
        if self.negatives and random.random() < ON_HARD_NEGATIVES:
            found = self.negatives[random.choice(len(self.negatives), p=self._shares)]
            return self.images[found.image], np.array([found.x, found.y])
        return self._anywhere(random)

    def _anywhere(self, random: np.random.Generator) -> tuple[TrainingImage, Points]:
        image = self.images[int(random.integers(len(self.images)))]
        tissue = np.argwhere(image.channels[::8, ::8, 0] != AIR[0])
        return image, 8.0 * random.choice(tissue)[::-1]

    def _affine(self, centre: Points, random: np.random.Generator) -> Points:
        angle = random.uniform(0, 2 * np.pi)
        zoom = CHANNEL_MM / PIXEL_MM * np.exp(random.uniform(-MAX_LOG_ZOOM, MAX_LOG_ZOOM))
        linear = zoom * random_turn(angle, random)
        target = self.side * (0.5 + random.uniform(-MAX_SHIFT, MAX_SHIFT, 2))
        return np.column_stack([linear, target - linear @ centre])

    def _superimpose(self, window: FloatImage, random: np.random.Generator) -> None:
        """Mix in another breast's detail, at the same total variance, unless it shows a mass."""
        image, centre = self._anywhere(random)
        affine = self._affine(centre, random)
        if not self._targets(image.record.masses, affine).positive.any():
            other = network_input(image.channels, affine, (self.side, self.side))
            share = random.uniform(0.2, 0.55) * (window[..., 1:] != 0).any(axis=2, keepdims=True)
            window[..., 1:] = np.sqrt(1 - share**2) * window[..., 1:] + share * other[..., 1:]

    def _targets(self, masses: Sequence[TrainingMass], affine: Points) -> Targets:
        cells = STRIDE * filters.coordinates((self.side // STRIDE,) * 2)
        positive, negative, suspicious, size = np.zeros((4, *cells.shape[:2]), np.float32)
        labels = np.zeros((*size.shape, len(self.labels)), np.float32)
        negative += 1
        for mass in masses:
            centre = affine @ (mass.x, mass.y, 1)
            radius = mass.radius * np.sqrt(abs(np.linalg.det(affine[:, :2])))
            squares = ((cells - centre) ** 2).sum(axis=2)
            negative *= (1 - np.exp(-squares / (2 * max(0.6 * radius, 5) ** 2))) ** 4
            if (centre > 0).all() and (centre < self.side - STRIDE).all():
                weights = np.exp(-squares / (2 * max(0.25 * radius, 3) ** 2))
                weights /= weights.sum()
                nearest = weights > positive
                positive[nearest], suspicious[nearest] = weights[nearest], mass.suspicious
                size[nearest] = np.log(radius * PIXEL_MM / UNIT_RADIUS_MM)
                labels[nearest] = [label in mass.labels for label in self.labels]
        return Targets(positive, negative, suspicious, size, labels)


def random_turn(angle: float, random: np.random.Generator) -> Points:
    """A rotation by `angle`, mirrored half of the time, and slightly stretched."""
    stretch = np.exp(random.uniform(-MAX_LOG_STRETCH, MAX_LOG_STRETCH))
    mirrored = np.diag([stretch * random.choice([-1, 1]), 1 / stretch])
    return np.asarray(mirrored @ filters.rotation(angle))


def vary_contrast(window: FloatImage, random: np.random.Generator) -> None:
    """As another tone curve, sharpness and dose would."""
    grey, fine, coarse = np.moveaxis(window, 2, 0)
    slope = np.exp(random.normal(0, 0.15) + random.normal(0, 0.1) * grey.clip(-2, 2))
    noise = random.standard_normal(fine.shape, np.float32) * (fine != 0)
    fine *= slope * np.exp(random.normal(0, 0.1))
    fine += max(random.normal(0, 0.15), 0) * noise
    coarse *= slope
    grey *= np.exp(random.normal(0, 0.15))
    grey += random.normal(0, 0.2)
