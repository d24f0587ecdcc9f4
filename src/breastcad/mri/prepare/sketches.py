"""This module compares a study's stacks on small copies ("sketches") before any is prepared.

A few slices settle most comparisons. Where they do not, more slices are read across the whole field
of view, and any shift between the two stacks is removed first.
"""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from breastcad.errors import UnusableError
from breastcad.geometry.grids import Grid
from breastcad.mri.index.manifest import Phase, Stack
from breastcad.mri.prepare.uptake import new_signal, overlapping
from breastcad.mri.prepare.volumes import Signal, is_read_whole, lay_out, read_slices

SKETCH_PX = 56
FEW_SLICES, MANY_SLICES = 8, 48
CERTAIN_SPREAD = 0.22
"""A spread of at most this on a few slices is accepted without reading more."""
CERTAIN_ENHANCEMENT, CERTAIN_RATIO = 0.5, 2.0
"""A few slices prove enhancement if they gain this much signal, and this many times their loss."""
PERCENTILES = {FEW_SLICES: 99.0, MANY_SLICES: 99.8}
"""Signal gained or lost is this percentile of the log ratio, by a sketch's number of slices."""
TISSUE_LEVEL, SIGNAL_FLOOR = 0.6, 0.05
"""Tissue is brighter than the first, and the second keeps ratios finite. The mean signal is 1."""
MAX_SHIFT = 4
"""This is the largest shift that is removed, in a sketch's voxels. In plane it is about 25 mm."""


class Sketches:
    """Sketches compares a study's stacks by their thumbnails, and so is its `PixelEvidence`.

    A sketch is a thumbnail of a stack: `FEW_SLICES` or `MANY_SLICES` evenly spaced axial slices,
    `SKETCH_PX` pixels wide. Each is read once, onto the grid of the first stack that was read.
    """

    def __init__(self) -> None:
        self._grid: Grid | None = None
        self._cache: dict[tuple[Stack, int], Signal | None] = {}

    def spread(self, a: Stack, b: Stack) -> float | None:
        """Return the `_spread` of the two stacks' signals, or None if one cannot be read."""
        if (pair := self._pair(a, b, FEW_SLICES)) and (spread := _spread(*pair)) <= CERTAIN_SPREAD:
            return spread
        pair = pair and self._pair(a, b, MANY_SLICES)
        return _spread(*_aligned(*pair)) if pair else None

    def change(self, before: Stack, after: Stack) -> tuple[float, float] | None:
        """Return the `new_signal` from `before` to `after`, or None if one cannot be read."""
        if not (pair := self._pair(before, after, FEW_SLICES)):
            return None
        gained, lost = new_signal(*pair, PERCENTILES[FEW_SLICES], across_slices=False)
        if gained >= max(CERTAIN_ENHANCEMENT, CERTAIN_RATIO * lost):
            return gained, lost
        pair = self._pair(before, after, MANY_SLICES)
        return new_signal(*_aligned(*pair), PERCENTILES[MANY_SLICES]) if pair else None

    def _pair(self, a: Stack, b: Stack, slices: int) -> tuple[Signal, Signal] | None:
        """Return both sketches, with 0 where either has no data, or None if one is unusable."""
        first, second = self._sketch(a, slices), self._sketch(b, slices)
        if first is None or second is None:
            return None
        outside = np.isnan(first + second)
        first, second = (np.where(outside, 0, sketch).clip(0) for sketch in (first, second))
        return (first, second) if first.any() and second.any() else None

    def _sketch(self, stack: Stack, slices: int) -> Signal | None:
        """Return the stack's sketch with this number of slices, or None if it cannot be read."""
        if (stack, slices) not in self._cache and stack.grid:
            phase = Phase("", stack.header.number, stack.grid, stack.sources)
            counts = [FEW_SLICES, MANY_SLICES] if is_read_whole(phase) else [slices]
            try:
                sketches: Sequence[Signal | None] = self._read(phase, counts)
            except UnusableError:
                sketches = [None] * len(counts)
            self._cache |= dict(zip(product([stack], counts), sketches, strict=True))
        return self._cache.get((stack, slices))

    def _read(self, phase: Phase, counts: Sequence[int]) -> list[Signal]:
        """Return a sketch for each of the `counts` of slices, with NaN where there is no data."""
        layout = lay_out(phase.grid, SKETCH_PX)
        grid = self._grid = self._grid or layout.grid
        matrix, offset = map(np.array, grid.index_map(layout.grid))
        depth, middle = grid.shape[0], (SKETCH_PX - 1) / 2
        samples = [np.unique((np.arange(n) + 0.5) * depth // n).astype(int) for n in counts]
        nearest = {
            at: round((matrix @ (at, middle, middle) + offset)[0])
            for at in np.concatenate(samples).tolist()
        }
        wanted = sorted({index for index in nearest.values() if 0 <= index < layout.grid.shape[0]})
        planes = dict(zip(wanted, read_slices(phase, layout, wanted), strict=True))
        rows, columns = np.indices((SKETCH_PX, SKETCH_PX))

        def on_grid(at: int) -> Signal:
            places = np.stack([np.full_like(rows, at), rows, columns], axis=-1)
            _, y, x = np.moveaxis(places @ matrix.T + offset, -1, 0).astype(np.float32)
            plane = planes.get(nearest[at], np.full(rows.shape, np.nan, np.float32))
            moved = cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            inside = np.abs(np.stack([y, x]) - middle) <= np.reshape(layout.filled, (2, 1, 1)) / 2
            return np.where(inside.all(axis=0), moved, np.float32("nan"))

        return [np.stack([on_grid(at) for at in some.tolist()]) for some in samples]


def _spread(a: Signal, b: Signal) -> float:
    """Return the shorter tail of the log ratio of signal: from the median to percentile 10 or 90.

    Contrast agent lengthens only one tail, since much tissue takes up little of it. A parametric
    map lengthens both.
    """
    a, b = (np.stack([cv2.blur(plane, (3, 3)) for plane in volume]) for volume in (a, b))
    a, b = (volume.clip(0) / max(volume.mean(), 1e-9) for volume in (a, b))
    tissue = np.maximum(a, b) > TISSUE_LEVEL
    if not tissue.any():
        return 0.0
    ratios = np.log((b[tissue] + SIGNAL_FLOOR) / (a[tissue] + SIGNAL_FLOOR))
    return float(np.diff(np.percentile(ratios, [10, 50, 90])).min())


def _aligned(a: Signal, b: Signal) -> tuple[Signal, Signal]:
    """Return the overlapping parts, at the whole-voxel shift with the highest cross-correlation."""
    first, second = (np.fft.rfftn(np.sqrt(volume)) for volume in (a, b))
    correlation = np.fft.irfftn(first * second.conj(), a.shape, (0, 1, 2))
    reach = [min(MAX_SHIFT, length // 4) for length in a.shape]
    near = correlation[np.ix_(*(np.arange(-steps, steps + 1) for steps in reach))]
    return overlapping(a, b, reach - np.array(np.unravel_index(near.argmax(), near.shape)))
