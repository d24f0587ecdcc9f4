"""This module simulates pairs of visits with a real mass that is new, grown, stable or smaller.

No public set has temporal pairs with marked masses. So a visit's tissue is the sum of two layers
from real breasts. Between the visits one layer is bent a little, and the other slides or is
replaced, as overlapping tissue does. Lengths are in pixels of the patches.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.candidates.change import OUTCOMES
from breastcad.mammography.prepare.candidates.templates import PATCH_MM, compare_patches, patch_side
from breastcad.mammography.prepare.filters import FloatImage, Points
from breastcad.mammography.ready.material import FADE, Material, RealMass, Tissue

SHARES = (0.33, 0.32, 0.31, 0.04)
"""These are the probabilities with which the `OUTCOMES` are drawn, in the same order."""
CONTRASTS = (1.7, 12)
"""A mass's contrast is drawn log-uniformly between these limits, in SDs of the tissue's pattern."""
ONLY_TISSUE = 0.1
"""This fraction of the stable findings is bright tissue, with no mass added."""

Visits = tuple[FloatImage, FloatImage]


class VisitExamples(NamedTuple):
    """These are the change network's inputs for many pairs of visits, with their labels.

    `views` has shape (pairs, rows, columns, channels). `outcomes` holds indices into `OUTCOMES`.
    """

    views: FloatImage
    features: FloatImage
    outcomes: NDArray[np.int64]

    def batch(self, size: int, random: np.random.Generator) -> "VisitExamples":
        """Draw `size` examples, and apply one random right-angle rotation and flip to them all."""
        rows = random.integers(len(self.views), size=size)
        views = np.rot90(self.views[rows], int(random.integers(4)), (1, 2))
        views = views[:, ::-1] if random.random() < 0.5 else views
        return VisitExamples(views.astype(np.float32), self.features[rows], self.outcomes[rows])


class Layer(NamedTuple):
    """A Layer is an image, with the point (x, y) to centre on and a 2 × 2 matrix to warp it by."""

    pattern: FloatImage
    centre: Points
    linear: Points

    def cut(self, side: int) -> FloatImage:
        """Return the warped square of `side` pixels around `centre`."""
        affine = np.column_stack([self.linear, (side - 1) / 2 - self.linear @ self.centre])
        return np.asarray(cv2.warpAffine(self.pattern, affine, (side, side)), np.float32)


@dataclass(frozen=True)
class VisitSimulator:
    """A VisitSimulator draws random training examples for the change network."""

    material: Material
    random: np.random.Generator

    def example(self) -> tuple[FloatImage, FloatImage, int]:
        """Return the views and the features of one pair of visits, and its outcome's index."""
        random, mass = self.random, self._mass()
        outcome = OUTCOMES[number := int(random.choice(len(OUTCOMES), p=SHARES))]
        radius = mass.diameter_mm / 2 / PATCH_MM * np.exp(random.normal(0, 0.15))
        # A finding's size and centre are those of its outline, which is sometimes far off.
        found = radius * np.exp(random.normal(0, 0.13 if random.random() < 0.8 else 0.35))
        centre = random.normal(0, radius * (0.11 if random.random() < 0.75 else 0.3), 2)
        recent, prior = self._tissue(patch_side(found), radius)
        contrast, linear = self._contrast(), radius * self._turn()
        hidden = random.uniform(0.5, 1) if random.random() < 0.2 else 0
        if outcome == "stable" and random.random() < ONLY_TISSUE:
            contrast = hidden = 0
        recent = _with_mass(recent, mass, linear, centre, contrast, hidden)
        if size := self._size_in_prior(outcome):
            if outcome == "grown" and random.random() < 0.2:
                mass = self._mass()  # Growth changes its shape.
            slide = random.normal(0, random.choice([2, 5, 10], p=[0.35, 0.45, 0.2]), 2)
            linear = size * self._bend(0.03) @ filters.rotation(random.normal(0, 0.17)) @ linear
            contrast *= np.exp(random.normal(0, 0.2)) * size ** random.random()
            prior = _with_mass(prior, mass, linear, centre + slide.clip(-26, 26), contrast, hidden)
        if random.random() < 0.1:
            recent, prior = self._with_neighbour((recent, prior), centre, radius)
        if random.random() < 0.1:
            recent, prior = self._with_calcification((recent, prior), found)
        comparison = compare_patches(self._imaged(recent), self._imaged(prior), found)
        return comparison.views.astype(np.float16), comparison.features, number

    def _size_in_prior(self, outcome: str) -> float:
        growth = 1.5 if self.random.random() < 0.6 else self.random.uniform(1.35, 2.4)
        shrinkage = self.random.uniform(1.35, 1.7)
        sizes = {"new": 0, "grown": 1 / growth, "stable": 1, "shrunk": shrinkage}
        return float(sizes[outcome] * np.exp(self.random.normal(0, 0.04)))

    def _tissue(self, side: int, radius: float) -> Visits:
        """Return the background tissue of the recent and the prior patch.

        The main layer is the brightest of a few random places, because a faint mass is detected
        only on bright tissue.
        """
        random = self.random
        source = self.material.tissues[random.integers(len(self.material.tissues))]
        tries = [self._layer(source) for _ in range(random.integers(1, 9))]
        layer = max(tries, key=lambda each: float(each.cut(max(round(radius), 2)).mean()))
        other, share, bend = self._layer(source), random.uniform(0.1, 1), self._bend(0.08)
        recent = layer.cut(side) + share * other.cut(side)

        def moved(old: Layer, sd: float) -> Layer:
            return Layer(old.pattern, random.normal(old.centre, sd), bend @ old.linear)

        other = (
            moved(other, random.uniform(3, 15)) if random.random() < 0.6 else self._layer(source)
        )
        prior = moved(layer, 3).cut(side) + share * other.cut(side)
        knots = random.normal(0, random.uniform(0.3, 3), (max(3, side // 25),) * 2 + (2,))
        shifts = cv2.resize(knots.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
        prior = filters.sample(prior, filters.coordinates(prior.shape) + shifts)
        # Many detectors' processing raises fine detail far above a film's.
        sd, amount = random.uniform(2, 8), random.uniform(0, 0.9)
        recent, prior = (each - amount * filters.blur(each, sd) for each in (recent, prior))
        gain = (1 + 1.5 * amount) / np.hypot(1, share)
        return gain * recent, gain * np.exp(random.normal(0, 0.15)) * prior

    def _with_neighbour(self, visits: Visits, centre: Points, radius: float) -> Visits:
        """Add a small mass beside the first one, which both visits show."""
        mass, size, turn = self._mass(), self.random.uniform(4, 12), self._turn()
        place = centre + turn[0] * (radius + size + self.random.uniform(0, 12))
        contrast = self._contrast()
        recent, prior = (
            _with_mass(each, mass, size * turn, self.random.normal(place, 2), contrast, hidden=0)
            for each in visits
        )
        return recent, prior

    def _with_calcification(self, visits: Visits, spread: float) -> Visits:
        place = self.random.normal(len(visits[0]) / 2, spread, 2)
        contrast, places = self.random.uniform(8, 30), filters.coordinates(visits[0].shape)
        recent, prior = (
            each + contrast * (np.linalg.norm(places - self.random.normal(place, 2), axis=2) <= 2)
            for each in visits
        )
        return recent, prior

    def _imaged(self, patch: FloatImage) -> FloatImage:
        """Give a visit its own blur and noise, so that shared film grain cannot reveal a match."""
        noise = self.random.uniform(0, 0.5) * self.random.standard_normal(patch.shape, np.float32)
        return filters.blur(patch, self.random.uniform(0.3, 0.8)) + noise

    def _layer(self, tissues: list[Tissue]) -> Layer:
        pattern, places = tissues[self.random.integers(len(tissues))]
        linear = self._turn() * np.exp(self.random.normal(0, 0.15))
        return Layer(pattern, places[self.random.integers(len(places))], linear)

    def _mass(self) -> RealMass:
        """Draw a real mass or, now and then, a smooth ball of any size, such as a cyst."""
        if self.random.random() < 0.08:
            radii = np.hypot(*(np.indices((53, 53), np.float32) - 26)) * FADE[1] / 26
            return RealMass(np.sqrt((1 - radii**2).clip(0)) / 0.9, self.random.uniform(5, 40))
        return self.material.masses[self.random.integers(len(self.material.masses))]

    def _contrast(self) -> float:
        return float(np.exp(self.random.uniform(*np.log(CONTRASTS))))

    def _turn(self) -> Points:
        mirror = (1, self.random.choice([-1, 1]))
        return np.asarray(filters.rotation(self.random.uniform(0, 2 * np.pi)) * mirror)

    def _bend(self, sd: float) -> Points:
        return np.asarray(np.eye(2) + self.random.normal(0, sd, (2, 2)))


def _with_mass(
    patch: FloatImage,
    mass: RealMass,
    linear: Points,
    centre: Points,
    contrast: float,
    hidden: float,
) -> FloatImage:
    """Return the patch with a mass added at the offset `centre` (x, y) from its middle.

    The matrix `linear` maps the unit circle to the mass's mark. Under the mass, the fraction
    `hidden` of the tissue's pattern is removed.
    """
    linear = linear * 2 * FADE[1] / len(mass.excess)
    zoom = np.sqrt(abs(np.linalg.det(linear)))
    excess = filters.blur(mass.excess, 0.4 / zoom) if zoom < 0.8 else mass.excess
    middle = (len(excess) - 1) / 2 - np.linalg.solve(linear, centre)
    radii = np.hypot(*(np.indices(excess.shape, np.float32) / (len(excess) - 1) * 2 - 1))
    cover = np.interp(radii * FADE[1], FADE, (hidden, 0)).astype(np.float32)
    excess, cover = (Layer(each, middle, linear).cut(len(patch)) for each in (excess, cover))
    return np.asarray(patch * (1 - cover) + contrast * excess, np.float32)
