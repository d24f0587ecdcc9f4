"""This module measures a study's intensity scale, its enhancement and the patient's movement.

All are measured on coarse copies of the volumes, where noise and the scanner's resolution have
little effect.
"""

from collections.abc import Iterable
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.geometry.grids import Grid, Point, point
from breastcad.mri.prepare.volumes import SIZE_PX, Planes, Signal
from breastcad.mri.tissue.body import brighter_than_air

SHRINK = 4
"""A coarse pixel is this many prepared pixels wide, which is about 3 mm."""
WHITE_PERCENTILE = 99.9
HEADROOM = 1.5
"""White is this multiple of the `WHITE_PERCENTILE`, so that a bright lesion keeps its texture."""
MIN_WHITE_ENHANCEMENT = 0.25
"""The subtraction's white is at least this fraction of the signal's white.

This keeps the noise of a scan without uptake dark.
"""
AIR = 0.03
"""A region with no signal above this fraction of white is air, and holds only noise."""
AIR_MARGIN = np.ones((5, 5), np.uint8)
MOTION_PLANES, MIN_MOTION_PX = 12, 8
"""The body's shift is measured on this many planes, if they are at least this wide and high."""
SAMPLING, MAX_SAMPLE = 10, 100_000
"""To save time, a median is taken over one voxel in the first number, or the second in all."""
STRONGEST_PERCENTILE = 99.98
"""Only a few vessels in a breast's tissue enhance more than this percentile."""


def _coarse(plane: Signal) -> Signal:
    small = cv2.resize(plane, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.float32)


def overlapping(a: Signal, b: Signal, shift: Iterable[int]) -> tuple[Signal, Signal]:
    """Return the matching parts of two volumes, where `b` is `a` moved by `shift` voxels."""
    steps = list(zip(shift, a.shape, strict=True))
    return (
        a[tuple(slice(max(-step, 0), length - max(step, 0)) for step, length in steps)],
        b[tuple(slice(max(step, 0), length + min(step, 0)) for step, length in steps)],
    )


def new_signal(
    pre: Signal, post: Signal, percentile: float, across_slices: bool = True
) -> tuple[float, float]:
    """Return the signal gained and the signal lost, each as the `percentile` of a log ratio.

    The tissue's median ratio is divided out, so a change of receiver gain has no effect. Each voxel
    is compared with its brightest neighbour in the other phase, so slight motion has none either.
    Neighbours on adjacent slices count only if `across_slices` is set.
    """
    tissue = brighter_than_air(pre * post.mean() + post * pre.mean())
    before, after = pre[tissue].clip(0), post[tissue].clip(0)
    step = len(before) // MAX_SAMPLE + 1
    floor = max(float(np.median(before[::step])) / 4, 1e-9)
    ratio = max(float(np.median(after[::step] / before[::step].clip(floor / 100))), 1e-9)

    def excess(values: Signal, other: Signal) -> float:
        nearby = _dilated(other, across_slices)[tissue].clip(0)
        return float(np.log(np.percentile((values + floor) / (nearby + floor), percentile)))

    return excess(after / ratio, pre), excess(before, post / ratio)


def _dilated(volume: Signal, across_slices: bool) -> Signal:
    """Return the maximum over each voxel's 3 × 3 neighbourhood, or 3 × 3 × 3 if `across_slices`."""
    planes = np.stack([cv2.dilate(plane, np.ones((3, 3), np.uint8)) for plane in volume])
    if across_slices:
        flat = cv2.dilate(planes.reshape(len(planes), -1), np.ones((3, 1), np.uint8))
        planes = flat.reshape(planes.shape)
    return np.asarray(planes, np.float32)


class Uptake:
    """An Uptake compares a post-contrast phase with the pre-contrast one, on the prepared grid.

    Its `pre` and `post` are coarse copies, with every slice but `SHRINK` times fewer rows and
    columns. `subtraction` holds their difference at the voxels of `tissue`.
    """

    def __init__(self, pre: Planes, post: Planes) -> None:
        self.projection = np.zeros((SIZE_PX, SIZE_PX), np.float32)
        """This is the maximum intensity projection of the subtraction, at full resolution."""
        pairs = []
        for before, after in zip(pre, post, strict=True):
            np.maximum(self.projection, after - before, out=self.projection)
            pairs.append((_coarse(before), _coarse(after)))
        self.pre, self.post = np.stack(pairs, axis=1)
        self.tissue = brighter_than_air(self.post)
        self.subtraction = (self.post - self.pre)[self.tissue]

    @cached_property
    def white_signal(self) -> float:
        """Return the signal that is rendered as white."""
        return HEADROOM * float(np.percentile(self.post[self.tissue], WHITE_PERCENTILE))

    @cached_property
    def white_enhancement(self) -> float:
        """Return the enhancement that is rendered as white.

        It follows what the blood or a large lesion reaches, and so adapts to the dose, the field
        strength and the sequence.
        """
        strongest = HEADROOM * float(np.percentile(self.subtraction, WHITE_PERCENTILE))
        return max(strongest, MIN_WHITE_ENHANCEMENT * self.white_signal)

    def body(self, index: int) -> NDArray[np.uint8]:
        """Return a mask of the pixels on the slice `index` that are within about 6 mm of signal."""
        lit = np.maximum(self.pre[index], self.post[index]) > AIR * self.white_signal
        near = cv2.dilate(lit.view(np.uint8), AIR_MARGIN)
        return np.asarray(near, np.uint8).repeat(SHRINK, axis=1).repeat(SHRINK, axis=0)

    def brightening(self) -> float:
        """Return the fraction of strong changes that are gains. Noise and motion give 0.5."""
        strength = np.square(np.square(self.subtraction / self.white_signal))
        return (
            float(strength[self.subtraction > 0].sum() / strength.sum()) if strength.any() else 0.5
        )

    def gained_and_lost(self) -> tuple[float, float]:
        """Return the `new_signal` of the two phases, after removing the body's shift."""
        limits = np.array(self.pre.shape) // 4
        shift = np.rint(np.nan_to_num(self._shift)).clip(-limits, limits).astype(int)
        return new_signal(*overlapping(self.pre, self.post, shift), STRONGEST_PERCENTILE)

    def typical_ratio(self) -> float:
        """Return the ratio of the median post-contrast to the median pre-contrast tissue signal.

        Most tissue takes up little contrast, so this reveals a change of intensity scale.
        """
        bright = brighter_than_air(self.pre)
        before, after = (float(np.median(v[bright][::SAMPLING])) for v in (self.pre, self.post))
        return after / before if before > 0 else np.inf

    def enhancement(self) -> NDArray[np.uint8]:
        """Return the coarse subtraction in 8 bits, from no enhancement to white."""
        levels = (self.post - self.pre) * (255 / self.white_enhancement)
        return np.asarray(levels.clip(0, 255), np.uint8)

    def shift_mm(self, grid: Grid) -> Point:
        """Return how far the body moved along each axis of the prepared `grid`, in millimetres."""
        return point(np.multiply(self._shift, (1, SHRINK, SHRINK)) * grid.voxel_mm)

    @cached_property
    def _shift(self) -> Point:
        """Return the body's shift as (slice, row, column), in coarse voxels."""
        return self._shift_in_planes(across=2)[0], *self._shift_in_planes(across=0)

    def _shift_in_planes(self, across: int) -> tuple[float, float]:
        """Return the median in-plane shift, by phase correlation, of planes normal to an axis.

        The median over planes through the tissue keeps any one organ's uptake from biasing it.
        """
        pre, post, tissue = (np.moveaxis(v, across, 0) for v in (self.pre, self.post, self.tissue))
        if min(pre.shape[1:]) < MIN_MOTION_PX:
            return 0.0, 0.0
        filled = np.cumsum(tissue.sum(axis=(1, 2)))
        planes = np.searchsorted(filled, np.linspace(0.1, 0.9, MOTION_PLANES) * filled[-1])
        window = cv2.createHanningWindow(pre.shape[:0:-1], cv2.CV_32F)
        # OpenCV is off by half a pixel at some sizes, so each plane's shift from itself is removed.
        moved, still = (
            np.array([cv2.phaseCorrelate(pre[i] * window, other[i] * window)[0] for i in planes])
            for other in (post, pre)
        )
        x, y = np.median(moved - still, axis=0)
        return float(y), float(x)
