"""Motion correction: deformable registration of one phase to another.

It raises the phases' local correlation, coarse to fine, by Gauss-Newton steps on a smooth field.
Enhancement changes the tissue's local mean and contrast, so both are taken out first. Where the
phases still correlate poorly, as in a lesion, their evidence counts less.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.geometry.fields import Field, Floats, SmoothField, interpolation
from breastcad.geometry.grids import Grid
from breastcad.geometry.resampling import Volume, resize
from breastcad.mri.prepare.mask import Mask

LEVELS = ((6.0, 5), (3.0, 4), (1.5, 6))
"""Each level's voxel size in millimetres, and its number of steps."""
CELL_MM = 8.0
"""The spacing of the displacement field."""
MAX_POINTS = 200_000
"""A level compares the phases at no more voxels than this: those with the steepest gradients."""
MIN_CONTRAST = 0.02
"""As a share of the signal. A flatter region is not amplified to the same contrast as the rest."""
MIN_RESIDUAL = 0.3
"""Keeps a cell's weight finite where the phases correlate perfectly."""
MIN_CORRELATION = 0.1
"""Limits the step where they hardly do."""
MIN_SHIFT_MM = 0.15
"""A smaller displacement is noise, and interpolating by it would only blur the image."""
TINY = 1e-12


class PhaseRegistration:
    """Finds where each point of the fixed phase lies in another phase."""

    def __init__(self, fixed: Volume, grid: Grid, tissue: Mask, finest_mm: float) -> None:
        """`tissue` steers it, and covers the field on any grid. No level is below `finest_mm`."""
        self.extents_mm = np.multiply(grid.shape, grid.voxel_mm)
        self.cells = self._shape(CELL_MM)
        # Levels that the scan's resolution makes equal are run once.
        self.steps = {
            tuple(np.minimum(self._shape(max(mm, finest_mm)), grid.shape).tolist()): steps
            for mm, steps in LEVELS
        }
        share = resize(tissue.astype(np.float32), self.cells)
        self.levels = [
            _Level(volume, resize(share, volume.shape) > 0.5, self.extents_mm, self.cells)
            for volume in self._pyramid(fixed)
        ]

    def displacements(self, moving: Volume) -> Field:
        field = SmoothField(self.cells, self.extents_mm.tolist())
        for level, volume in zip(self.levels, self._pyramid(moving), strict=True):
            for _ in range(self.steps[volume.shape]):
                field.update(*level.evidence(field.values, volume))
        lengths = np.linalg.norm(field.values, axis=0)
        return np.asarray(field.values * (lengths / MIN_SHIFT_MM - 1).clip(0, 1), np.float32)

    def _pyramid(self, volume: Volume) -> list[Volume]:
        """The standardised volume at each level, the coarsest first."""
        return [_standardised(volume := resize(volume, s)) for s in reversed(self.steps)][::-1]

    def _shape(self, voxel_mm: float) -> tuple[int, ...]:
        return tuple(max(2, round(mm / voxel_mm)) for mm in self.extents_mm)


class _Level:
    """The fixed phase at its points. Its gradients stand in for the moving phase's."""

    def __init__(
        self, fixed: Volume, tissue: Mask, extents_mm: NDArray[np.float64], cells: tuple[int, ...]
    ) -> None:
        self.cells, self.counts = cells, np.array(fixed.shape)[:, None]
        self.voxel_mm = (extents_mm[:, None] / self.counts).astype(np.float32)
        voxels, flat = np.flatnonzero(tissue), fixed.ravel()
        strides = np.cumprod([1, *fixed.shape[:0:-1]])[::-1, None]
        rises = flat.take(voxels + strides, mode="clip") - flat.take(voxels - strides, mode="clip")
        if len(voxels) > MAX_POINTS:
            steepest = np.sort(np.argpartition(-(rises**2).sum(axis=0), MAX_POINTS)[:MAX_POINTS])
            voxels, rises = voxels[steepest], rises[:, steepest]
        self.values = flat[voxels]
        self.points = np.array(np.unravel_index(voxels, fixed.shape), np.float32)
        has_neighbours = (self.points > 0) & (self.points < self.counts - 1)
        self.gradients = has_neighbours * rises / (2 * self.voxel_mm)
        self.interpolation = interpolation(self.points, fixed.shape, cells)
        self.hessians = self._by_cell(self.gradients[:, None] * self.gradients)

    def evidence(self, field: Field, moving: Volume) -> tuple[Floats, Field]:
        """Each cell's Hessian and negative gradient of the weighted squared differences."""
        places = self.points + (self.interpolation @ field.reshape(3, -1).T).T / self.voxel_mm
        in_view = ((places > -0.5) & (places < self.counts - 0.5)).all(axis=0)
        fixed = in_view * self.values
        warped = in_view * ndimage.map_coordinates(moving, places, order=1, mode="nearest")
        terms = [self.gradients * (fixed - warped), 2 * fixed * warped, fixed**2 + warped**2]
        sums = self._by_cell(np.vstack(terms))
        products, squares = ndimage.uniform_filter(sums[3:], (1, 3, 3, 3))
        correlation = (products / np.maximum(squares, TINY)).clip(0, 1)
        weights = np.sqrt(correlation) / (1 - correlation + MIN_RESIDUAL)
        # What only the fixed phase shows adds to its gradients, but not to the cost's curvature.
        shared = np.sqrt(np.maximum(correlation, MIN_CORRELATION))
        return self.hessians * (weights * shared), sums[:3] * weights

    def _by_cell(self, values: Floats) -> Floats:
        """Sums over the points, which are the last axis."""
        rows = values.reshape(np.prod(values.shape[:-1]), -1)
        return np.reshape(rows @ self.interpolation, (*values.shape[:-1], *self.cells))


def _standardised(volume: Volume) -> Volume:
    """Less its local mean and over its local SD, both from a Gaussian window of two voxels' SD."""
    halved = tuple(max(1, round(count / 2)) for count in volume.shape)

    def local_mean(values: Volume) -> Volume:
        return np.asarray(ndimage.gaussian_filter(resize(values, halved), 1, truncate=3))

    means = local_mean(volume)
    detail = volume - resize(means, volume.shape)
    floor = (MIN_CONTRAST * (means + 0.3 * means.mean())) ** 2 + TINY
    return detail * resize((local_mean(detail**2) + floor) ** -0.5, volume.shape)
