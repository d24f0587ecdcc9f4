"""What a study's signal says: how to scale it, whether it enhances, whether the patient moved.

All of it is measured on coarse copies of the volumes, where noise and the scanner's resolution
hardly count.
"""

from collections.abc import Iterable
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.geometry.grids import Grid, Point, point
from breastcad.mri.prepare.volumes import SIZE_PX, Planes, Signal

SHRINK = 4
"""Prepared pixels to a coarse one: about 3 mm."""
WHITE_PERCENTILE = 99.9
HEADROOM = 1.5
"""White lies this far above that percentile, so that a bright lesion keeps its texture."""
MIN_WHITE_ENHANCEMENT = 0.25
"""As a share of the signal's white, so that the noise of a scan without uptake stays dark."""
AIR = 0.03
"""As a share of white. Where nothing nearby is brighter, there is only noise."""
AIR_MARGIN = np.ones((5, 5), np.uint8)
MOTION_PLANES = 12
SAMPLING = 10
STRONGEST_PERCENTILE = 99.98
"""Of a breast's tissue, that leaves a few vessels."""


def _coarse(plane: Signal) -> Signal:
    small = cv2.resize(plane, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.float32)


def _brighter_than_air(volume: Signal) -> NDArray[np.bool_]:
    # The rounded mean of a flat volume can lie above all its voxels.
    return np.asarray(volume >= min(volume.mean(), volume.max()))


def overlapping(a: Signal, b: Signal, shift: Iterable[int]) -> tuple[Signal, Signal]:
    """The parts of two volumes that match, if `b` shows everything `shift` voxels farther on."""
    steps = list(zip(shift, a.shape, strict=True))
    return (
        a[tuple(slice(max(-step, 0), length - max(step, 0)) for step, length in steps)],
        b[tuple(slice(max(step, 0), length + min(step, 0)) for step, length in steps)],
    )


def new_signal(
    pre: Signal, post: Signal, percentile: float, across_slices: bool = True
) -> tuple[float, float]:
    """The signal gained and the signal lost, each as a high percentile of a log ratio.

    The tissue's median ratio is taken out, so a change of gain counts for nothing. Each voxel is
    set against the brightest of its neighbours in the other phase, so slight motion does not.
    """
    tissue = _brighter_than_air(pre * post.mean() + post * pre.mean())
    before, after = pre[tissue].clip(0), post[tissue].clip(0)
    step = len(before) // 100_000 + 1
    floor = max(float(np.median(before[::step])) / 4, 1e-9)
    ratio = max(float(np.median(after[::step] / before[::step].clip(floor / 100))), 1e-9)

    def excess(values: Signal, other: Signal) -> float:
        nearby = _dilated(other, across_slices)[tissue].clip(0)
        return float(np.log(np.percentile((values + floor) / (nearby + floor), percentile)))

    return excess(after / ratio, pre), excess(before, post / ratio)


def _dilated(volume: Signal, across_slices: bool) -> Signal:
    """Each voxel's maximum with its nearest neighbours."""
    planes = np.stack([cv2.dilate(plane, np.ones((3, 3), np.uint8)) for plane in volume])
    if across_slices:
        flat = cv2.dilate(planes.reshape(len(planes), -1), np.ones((3, 1), np.uint8))
        planes = flat.reshape(planes.shape)
    return np.asarray(planes, np.float32)


class Uptake:
    """A post-contrast phase against the pre-contrast one."""

    def __init__(self, pre: Planes, post: Planes) -> None:
        self.projection = np.zeros((SIZE_PX, SIZE_PX), np.float32)
        """The strongest enhancement along the slices, at full resolution."""
        pairs = []
        for before, after in zip(pre, post, strict=True):
            np.maximum(self.projection, after - before, out=self.projection)
            pairs.append((_coarse(before), _coarse(after)))
        self.pre, self.post = np.stack(pairs, axis=1)
        self.tissue = _brighter_than_air(self.post)
        self.gain = (self.post - self.pre)[self.tissue]

    @cached_property
    def white_signal(self) -> float:
        return HEADROOM * float(np.percentile(self.post[self.tissue], WHITE_PERCENTILE))

    @cached_property
    def white_enhancement(self) -> float:
        """What the blood or a large lesion reaches, whatever the dose, field or sequence."""
        strongest = HEADROOM * float(np.percentile(self.gain, WHITE_PERCENTILE))
        return max(strongest, MIN_WHITE_ENHANCEMENT * self.white_signal)

    def body(self, index: int) -> NDArray[np.uint8]:
        """A mask of the slice's pixels that are within about 6 mm of any signal."""
        lit = np.maximum(self.pre[index], self.post[index]) > AIR * self.white_signal
        near = cv2.dilate(lit.view(np.uint8), AIR_MARGIN)
        return np.asarray(near, np.uint8).repeat(SHRINK, axis=1).repeat(SHRINK, axis=0)

    def brightening(self) -> float:
        """The share of the strong changes that are gains. Noise and motion give a half."""
        strength = np.square(np.square(self.gain / self.white_signal))
        return float(strength[self.gain > 0].sum() / strength.sum()) if strength.any() else 0.5

    def gained_and_lost(self) -> tuple[float, float]:
        """The `new_signal` of the two phases, once the body's shift is taken out."""
        limits = np.array(self.pre.shape) // 4
        shift = np.rint(np.nan_to_num(self._shift)).clip(-limits, limits).astype(int)
        return new_signal(*overlapping(self.pre, self.post, shift), STRONGEST_PERCENTILE)

    def typical_ratio(self) -> float:
        """Post over pre in most of the tissue, which takes up little contrast."""
        bright = _brighter_than_air(self.pre)
        before, after = (float(np.median(v[bright][::SAMPLING])) for v in (self.pre, self.post))
        return after / before if before > 0 else np.inf

    def enhancement(self) -> NDArray[np.uint8]:
        """Return the coarse subtraction in 8 bits, from no enhancement to white."""
        levels = (self.post - self.pre) * (255 / self.white_enhancement)
        return np.asarray(levels.clip(0, 255), np.uint8)

    def shift_mm(self, grid: Grid) -> Point:
        """How far the body moved along each axis of the grid."""
        return point(np.multiply(self._shift, (1, SHRINK, SHRINK)) * grid.voxel_mm)

    @cached_property
    def _shift(self) -> Point:
        """In coarse voxels."""
        return self._shift_in_planes(across=2)[0], *self._shift_in_planes(across=0)

    def _shift_in_planes(self, across: int) -> tuple[float, float]:
        """The median shift in planes through the tissue: no one organ's uptake can sway it."""
        pre, post, tissue = (np.moveaxis(v, across, 0) for v in (self.pre, self.post, self.tissue))
        if min(pre.shape[1:]) < 8:
            return 0.0, 0.0
        filled = np.cumsum(tissue.sum(axis=(1, 2)))
        planes = np.searchsorted(filled, np.linspace(0.1, 0.9, MOTION_PLANES) * filled[-1])
        window = cv2.createHanningWindow(pre.shape[:0:-1], cv2.CV_32F)
        # OpenCV is off by half a pixel at some sizes, which a plane against itself shows.
        moved, still = (
            np.array([cv2.phaseCorrelate(pre[i] * window, other[i] * window)[0] for i in planes])
            for other in (post, pre)
        )
        x, y = np.median(moved - still, axis=0)
        return float(y), float(x)
