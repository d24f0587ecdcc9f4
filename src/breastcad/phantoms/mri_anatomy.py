"""This module paints a synthetic chest and breasts, as tissue signals before and after contrast.

Three things look like a lesion on a post-contrast slice alone: the heart's chambers, vessels in
cross-section, and cysts, which are as bright before contrast as after.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from breastcad.geometry.grids import Box, Grid, point

TissueSignal = NDArray[np.float32]
Mask = NDArray[np.bool_]

FIELD_MM = (96.0, 340.0, 340.0)
LESION_RADIUS_MM = (7.0, 14.0)
SITES_MM = ((-22, 15), (22, 15), (0, -22))
"""Lesions and cysts lie near these (z, y) offsets from the centre of a gland, which are far enough
apart to keep them distinct."""

# A tissue is its signal with fat suppression, its signal without, and its peak enhancement.
FAT = (0.25, 2.5, 0.0)
MUSCLE = (0.8, 0.8, 0.1)
LUNG = (0.05, 0.05, 0.0)
GLAND = (1.0, 0.9, 0.25)
BLOOD = (0.7, 0.5, 1.9)
CYST = (2.4, 1.6, 0.0)
LESION = (1.0, 0.9, 1.5)


@dataclass(frozen=True)
class Anatomy:
    """An Anatomy holds noise-free volumes and lesion boxes on `grid`.

    The grid has the prepared images' orientation. `suppressed` and `unsuppressed` are the
    pre-contrast signal with and without fat suppression, and `uptake` is the peak enhancement.
    """

    grid: Grid
    suppressed: TissueSignal
    unsuppressed: TissueSignal
    uptake: TissueSignal
    lesions: list[Box]


class _Body:
    """A _Body paints tissues over one another, at (z, y, x) in mm from the field's centre."""

    def __init__(self, shape: tuple[int, int, int], random: np.random.Generator) -> None:
        self.random = random
        self.signals = np.zeros((3, *shape), np.float32)
        self.axes = np.ix_(
            *((np.arange(n) + 0.5) * mm / n - mm / 2 for n, mm in zip(shape, FIELD_MM, strict=True))
        )

    def ellipsoid(self, centre: ArrayLike, radii: ArrayLike) -> Mask:
        parts = zip(self.axes, np.asarray(centre), np.asarray(radii), strict=True)
        return np.asarray(sum(((axis - at) / radius) ** 2 for axis, at, radius in parts) <= 1)

    def paint(self, mask: Mask, tissue: tuple[float, float, float]) -> None:
        self.signals[:, mask] = (np.array(tissue) * self.random.uniform(0.85, 1.15, 3))[:, None]

    def chest(self) -> None:
        self.paint(self.ellipsoid((0, 75, 0), (400, 90, 155)), FAT)
        self.paint(self.ellipsoid((0, 75, 0), (400, 82, 145)), MUSCLE)
        self.paint(self.ellipsoid((0, 78, 0), (400, 68, 128)), LUNG)
        heart = self.random.normal((-20, 55, 20), 5)
        self.paint(self.ellipsoid(heart, (36, 38, 48)), MUSCLE)
        for offset in ((0, -10, -18), (-4, 4, 20), (14, 18, -8)):
            self.paint(self.ellipsoid(heart + offset, self.random.uniform(10, 17, 3)), BLOOD)
        for y, x, radius in ((115, 18, 11), (8, -20, 3.5), (8, 20, 3.5)):
            self.paint(self.ellipsoid((0, y, x), (400, radius, radius)), BLOOD)

    def breast(self, x: float) -> NDArray[np.float64]:
        """Paint one breast, and return the centre of its gland."""
        radii = self.random.uniform((65, 115, 58), (80, 140, 68))
        outside = self.signals[0] == 0
        self.paint(self.ellipsoid((0, 10, x), radii) & outside, MUSCLE)
        inside = self.ellipsoid((0, 10, x), radii - 3) & outside
        self.paint(inside, FAT)
        centre = np.array([0, -radii[1] / 2.4, x])
        dense = self._texture() > self.random.uniform(-0.6, 0.6)
        self.paint(self.ellipsoid(centre, radii * (0.65, 0.4, 0.65)) & inside & dense, GLAND)
        for _ in range(2):
            self.paint(self._vessel(centre) & inside, BLOOD)
        return centre

    def lump(self, centre: ArrayLike, tissue: tuple[float, float, float]) -> Mask:
        radii = self.random.uniform(*LESION_RADIUS_MM) * self.random.uniform(0.85, 1.15, 3)
        # On a coarse grid, a smaller lump could fall between the voxels.
        radii = np.maximum(radii, 0.9 * np.divide(FIELD_MM, self.signals.shape[1:]))
        lobe = np.asarray(centre) + self.random.uniform(-0.4, 0.4, 3) * radii
        mask = self.ellipsoid(centre, radii) | self.ellipsoid(lobe, radii * 0.75)
        self.paint(mask, tissue)
        return mask

    def _vessel(self, near: NDArray[np.float64]) -> Mask:
        z, y, x = self.axes
        _, at_y, at_x = self.random.normal(near, 22)
        slope_y, slope_x = self.random.normal(0, 0.6, 2)
        bend = 6 * np.sin(z / 12 + self.random.uniform(0, 2 * np.pi))
        distance = np.hypot(y - at_y - slope_y * z, x - at_x - slope_x * z - bend)
        return np.asarray(distance <= self.random.uniform(1.8, 2.8))

    def _texture(self) -> TissueSignal:
        _, slices, rows, columns = self.signals.shape
        coarse = self.random.standard_normal((slices, 32, 32), np.float32)
        return np.stack([cv2.resize(plane, (columns, rows)) for plane in coarse])


def make_anatomy(random: np.random.Generator, shape: tuple[int, int, int], lesions: int) -> Anatomy:
    """Return a random anatomy with `lesions` lesions (at most four), and one or two cysts.

    `shape` is the number of slices, rows and columns that cover `FIELD_MM`.
    """
    body = _Body(shape, random)
    body.chest()
    glands = [body.breast(x) for x in (-75, 75)]
    sites = [gland + np.array([z, y, 0]) for gland in glands for z, y in SITES_MM]
    places = iter(random.permutation(sites) + random.uniform(-1, 1, (len(sites), 3)) * (5, 6, 20))
    for _ in range(random.integers(1, 3)):
        body.lump(next(places), CYST)
    boxes = [Box.around(np.argwhere(body.lump(next(places), LESION))) for _ in range(lesions)]
    dz, dy, dx = (mm / n for mm, n in zip(FIELD_MM, shape, strict=True))
    corner = point(random.normal(0, 8, 3).round() - np.array(FIELD_MM[::-1]) / 2)
    grid = Grid(shape, corner, ((0, 0, dz), (0, dy, 0), (dx, 0, 0)))
    suppressed, unsuppressed, uptake = body.signals
    return Anatomy(grid, suppressed, unsuppressed, uptake, boxes)
