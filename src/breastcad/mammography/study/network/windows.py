"""This module draws batches of augmented windows (patches), with the detector's target maps.

The mass map's targets follow CenterNet (Zhou et al., arXiv:1904.07850): positive cells at a
mass's centre, and negative ones whose weight falls towards it. The cancer map is learnt from bags
of cells, of which some must score high: those of a marked cancer, or the whole window where only
the breast has a label. This is multiple-instance learning.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from breastcad.grouping import grouped
from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.filters import FloatImage, Points
from breastcad.mammography.prepare.network.channels import CHANNEL_MM, network_input
from breastcad.mammography.prepare.network.maps import STRIDE, UNIT_RADIUS_PX
from breastcad.mammography.study.network.augmentation import random_turn, vary_contrast
from breastcad.mammography.study.network.mining import Hotspot, Hotspots, drawn
from breastcad.mammography.study.network.samples import Lesion, Sample

WIDE_PIXEL_MM = 1.0
"""A wide window has pixels of this size, so that it holds a cancer of 100 mm."""
WIDE_MASS_WEIGHT = 0.5
"""Masses are never looked for at that scale, so in a wide window they count less."""
ON_LESIONS = 0.55
"""This fraction of the windows is placed on a lesion."""
ON_HARD_NEGATIVES = 0.6
"""This fraction of the other windows is placed on a false detection, once those are mined."""
SUPERIMPOSED = 0.3
"""Other tissue is laid over this fraction of the windows, as overlap would hide a lesion."""
MAX_LOG_ZOOM = 0.25
MAX_SHIFT = 0.3
"""The chosen place lies at most this fraction of the side from a window's middle, on each axis."""
OUTLINE_TO_CIRCLE = 1.15
"""A circle about a mass has about this many times the radius of the mass's outline."""
OUTLINE_WEIGHT = 3.0
"""In the loss of the lesion map, a cell of an outlined image weighs this many times as much as one
of an image with circles, since it says more about shape."""
MIN_CANCER_SHOWN = 0.25
"""A window is positive for an outlined cancer only if it shows this fraction of the cancer's area,
or of a quarter of the window's area if that is less."""

Item = TypeVar("Item")


class Targets(NamedTuple):
    """These are the detector's target and loss weight at each cell of its output."""

    centre: FloatImage
    """This is the cell's weight as the centre of a mass. Each mass's weights sum to 1."""
    no_mass: FloatImage
    """This is the cell's weight as tissue without a mass."""
    suspicious: FloatImage
    size: FloatImage
    """This is ln(radius / `UNIT_RADIUS_PX`) of the mass that is centred here."""
    cancer: FloatImage
    """This is 1 where the cell lies in a marked cancer."""
    unlocated: FloatImage
    """This is 1 throughout a window that should show a cancer somewhere."""
    no_cancer: FloatImage
    lesion: FloatImage
    """This is the fraction of the cell that lies in any lesion."""
    lesion_weight: FloatImage
    has_traits: FloatImage
    traits: FloatImage


@dataclass(frozen=True)
class WindowSampler:
    """A WindowSampler draws augmented square windows of `side` pixels from the samples."""

    samples: Sequence[Sample]
    traits: Sequence[str]
    """These are the values of the auxiliary columns that are learnt."""
    side: int
    pixel_mm: float
    hotspots: Hotspots = Hotspots()  # noqa: RUF009 - a record is immutable
    wide_share: float = 0
    """This fraction of the windows has pixels of `WIDE_PIXEL_MM`, and not of `pixel_mm`."""

    def batch(self, size: int, random: np.random.Generator) -> tuple[FloatImage, Targets]:
        """Draw windows of shape (size, side, side, 3), with their targets at stride `STRIDE`."""
        windows, targets = zip(*(self._example(random) for _ in range(size)), strict=True)
        return np.stack(windows), Targets(*map(np.stack, zip(*targets, strict=True)))

    def _example(self, random: np.random.Generator) -> tuple[FloatImage, Targets]:
        is_wide = random.random() < self.wide_share
        pixel_mm = WIDE_PIXEL_MM if is_wide else self.pixel_mm
        number, centre = self._place(random)
        sample, affine = self.samples[number], self._affine(centre, pixel_mm, random)
        window = network_input(sample.channels, affine, (self.side, self.side))
        if self._plain and random.random() < SUPERIMPOSED:
            self._superimpose(window, pixel_mm, random)
        vary_contrast(window, random)
        targets = self._targets(sample, affine)
        for weights in targets.centre, targets.no_mass:
            weights *= WIDE_MASS_WEIGHT if is_wide else 1
        return window, targets

    def _place(self, random: np.random.Generator) -> tuple[int, Points]:
        """Choose a sample, by its number, and the pixel that the window is to show."""
        if self._with_lesions and (random.random() < ON_LESIONS or not self._plain):
            number = _any_of(_any_kind(self._with_lesions, random), random)
            return number, self._on_lesion(number, random)
        kind = _any_kind(self._plain, random)
        false = self._negatives.get(self.samples[kind[0]].kind)
        if false and random.random() < ON_HARD_NEGATIVES:
            found = drawn(false, random)
            return found.sample, np.array([found.x, found.y])
        number = _any_of(kind, random)
        return number, self.samples[number].anywhere(random)

    def _on_lesion(self, number: int, random: np.random.Generator) -> Points:
        if lesions := self.samples[number].lesions:
            sizes = np.array([lesion.radius if lesion.outlined else 1 for lesion in lesions])
            lesion = lesions[random.choice(len(lesions), p=sizes / sizes.sum())]
            return random.normal(lesion[:2], 0 if lesion.is_mass else lesion.radius / 2)
        if suspects := self._suspects.get(number):
            found = drawn(suspects, random)
            return np.array([found.x, found.y])
        return self.samples[number].anywhere(random)

    def _affine(self, centre: Points, pixel_mm: float, random: np.random.Generator) -> Points:
        zoom = CHANNEL_MM / pixel_mm * np.exp(random.uniform(-MAX_LOG_ZOOM, MAX_LOG_ZOOM))
        linear = zoom * random_turn(random)
        target = self.side * (0.5 + random.uniform(-MAX_SHIFT, MAX_SHIFT, 2))
        return np.column_stack([linear, target - linear @ centre])

    def _superimpose(
        self, window: FloatImage, pixel_mm: float, random: np.random.Generator
    ) -> None:
        """Mix in another breast's detail, at the same total variance, unless it shows a lesion."""
        sample = self.samples[_any_of(_any_kind(self._plain, random), random)]
        affine = self._affine(sample.anywhere(random), pixel_mm, random)
        zoom = np.sqrt(abs(np.linalg.det(affine[:, :2])))
        for lesion in sample.lesions:
            away = abs(affine @ (lesion.x, lesion.y, 1) - self.side / 2).max()
            if away < self.side / 2 + max(STRIDE, zoom * lesion.radius):
                return
        other = network_input(sample.channels, affine, (self.side, self.side))
        share = random.uniform(0.2, 0.55) * (window[..., 1:2] != 0)
        window[..., 1:] = np.sqrt(1 - share**2) * window[..., 1:] + share * other[..., 1:]

    def _targets(self, sample: Sample, affine: Points) -> Targets:
        shape = self._cells.shape[:2]
        planes = np.zeros((len(Targets._fields) - 1, *shape), np.float32)
        targets = Targets(*planes, np.zeros((*shape, len(self.traits)), np.float32))  # type: ignore[call-arg]
        targets.no_mass[:] = targets.lesion_weight[:] = sample.breast_label is None
        targets.no_cancer[:] = sample.breast_label != "suspicious"
        targets.unlocated[:] = sample.breast_label == "suspicious" and not sample.lesions
        zoom = np.sqrt(abs(np.linalg.det(affine[:, :2])))
        if sample.is_outlined:
            self._add_outlines(targets, sample, affine, zoom)
        for lesion in sample.lesions:
            centre, radius = affine @ (lesion.x, lesion.y, 1), lesion.radius * zoom
            away = np.hypot(*np.moveaxis(self._cells - centre, 2, 0))
            is_shown = bool((centre > 0).all() and (centre < self.side - STRIDE).all())
            if not lesion.outlined:
                _add_circle(targets, lesion, away, radius, is_shown)
            if lesion.is_mass and is_shown:
                self._add_centre(targets, lesion, away, radius)
        return targets

    def _add_outlines(self, targets: Targets, sample: Sample, affine: Points, zoom: float) -> None:
        covered = cv2.warpAffine(sample.outlines, affine / STRIDE, targets.size.shape) / 255
        lesion, near_lesion, cancer, near_cancer = np.moveaxis(covered, 2, 0)
        targets.lesion[:] = lesion
        is_thin = (near_lesion > 0.9) & (lesion < 0.02)
        targets.lesion_weight[:] *= np.where(is_thin, 1, OUTLINE_WEIGHT)
        targets.no_mass[:] *= 1 - near_lesion
        targets.no_cancer[:] *= 1 - near_cancer
        area = sum(np.pi * (zoom * each.radius) ** 2 for each in sample.lesions if each.suspicious)
        if cancer.sum() * STRIDE**2 >= MIN_CANCER_SHOWN * min(area, self.side**2 / 4):
            targets.cancer[:] = cancer > min(0.5, cancer.max() / 2)

    def _add_centre(
        self, targets: Targets, lesion: Lesion, away: FloatImage, radius: float
    ) -> None:
        weights = np.exp(-(away**2) / (2 * max(0.25 * radius, 3) ** 2))
        weights /= weights.sum()
        nearest = weights > targets.centre
        circle = radius * (OUTLINE_TO_CIRCLE if lesion.outlined else 1)
        targets.centre[nearest], targets.suspicious[nearest] = weights[nearest], lesion.suspicious
        targets.size[nearest] = np.log(circle / UNIT_RADIUS_PX)
        targets.has_traits[nearest] = bool(lesion.traits)
        targets.traits[nearest] = [trait in lesion.traits for trait in self.traits]

    @cached_property
    def _cells(self) -> FloatImage:
        return STRIDE * filters.coordinates((self.side // STRIDE,) * 2)

    @cached_property
    def _with_lesions(self) -> list[list[int]]:
        return self._by_kind(
            [bool(s.lesions) or s.breast_label == "suspicious" for s in self.samples]
        )

    @cached_property
    def _plain(self) -> list[list[int]]:
        """These are the indices of the samples without an unlocated cancer, grouped by kind."""
        return self._by_kind([sample.breast_label != "suspicious" for sample in self.samples])

    def _by_kind(self, wanted: Sequence[bool]) -> list[list[int]]:
        numbers = np.flatnonzero(wanted).tolist()
        return list(grouped(numbers, lambda number: self.samples[number].kind).values())

    @cached_property
    def _negatives(self) -> dict[str, list[Hotspot]]:
        return grouped(self.hotspots.negatives, lambda found: self.samples[found.sample].kind)

    @cached_property
    def _suspects(self) -> dict[int, list[Hotspot]]:
        return grouped(self.hotspots.suspects, lambda found: found.sample)


def _add_circle(
    targets: Targets, lesion: Lesion, away: FloatImage, radius: float, is_shown: bool
) -> None:
    """Label the middle of a circular mark as lesion, and ignore the ring that holds its edge."""
    core = away < max(0.6 * radius, 0.75 * STRIDE)
    targets.no_mass[:] *= (1 - np.exp(-(away**2) / (2 * max(0.6 * radius, 5) ** 2))) ** 4
    targets.lesion[core] = 1
    targets.lesion_weight[:] *= (away < 0.6 * radius) | (away > 1.05 * radius) & ~core
    if lesion.suspicious:
        targets.no_cancer[:] *= away > 1.1 * radius + 3
        targets.cancer[core & is_shown] = 1


def _any_kind(kinds: Sequence[list[int]], random: np.random.Generator) -> list[int]:
    """Draw a kind in proportion to the square root of its size, which favours small sources."""
    shares = np.cumsum(np.sqrt([len(kind) for kind in kinds]))
    return kinds[int(shares.searchsorted(random.uniform(0, shares[-1])))]


def _any_of(items: Sequence[Item], random: np.random.Generator) -> Item:
    return items[int(random.integers(len(items)))]
