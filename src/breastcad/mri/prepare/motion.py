"""This module corrects motion by deformable registration of one phase to another.

The registration maximises the phases' local correlation, coarse to fine, by Gauss-Newton steps on a
smooth displacement field. Enhancement changes the tissue's local mean and contrast, so both are
normalised first. Regions that still correlate poorly, such as lesions, get less weight.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.geometry.fields import Field, Floats, SmoothField, interpolation
from breastcad.geometry.grids import Grid
from breastcad.geometry.morphology import Mask
from breastcad.geometry.resampling import Volume, resize

LEVELS = ((6.0, 5), (3.0, 4), (1.5, 6))
"""Each level of the pyramid has a voxel size in millimetres and a number of iterations."""
CELL_MM = 8.0
"""This is the spacing of the displacement field's grid, whose voxels are called cells."""
MAX_POINTS = 200_000
"""A level compares the phases at no more voxels than this, chosen for the steepest gradients."""
MIN_CONTRAST = 0.02
"""A region whose SD is below about this fraction of its signal is not amplified to unit SD."""
MIN_RESIDUAL = 0.3
"""This term keeps a cell's weight finite where the phases correlate perfectly."""
MIN_CORRELATION = 0.1
"""This floor on the correlation limits the step where the phases hardly correlate."""
MIN_SHIFT_MM = 0.15
"""A smaller displacement is noise, and interpolating by it would only blur the image."""
TINY = 1e-12


class PhaseRegistration:
    """A PhaseRegistration finds where each point of the fixed phase lies in another phase."""

    def __init__(self, fixed: Volume, grid: Grid, tissue: Mask, finest_mm: float) -> None:
        """Build the image pyramid of the `fixed` phase, which lies on `grid`.

        Only the voxels in `tissue` are compared. That mask covers the same field of view, at any
        resolution. No level has voxels smaller than `finest_mm`.
        """
        self.extents_mm = np.array(grid.extents_mm)
        self.cells = self._shape(CELL_MM)
        # Levels that come to the same shape at the scan's resolution are run only once.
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
        """Return the field of displacements from the fixed phase to `moving`, in millimetres.

        `moving` lies on the fixed phase's grid. The field is [axis, slice, row, column] over cells.
        """
        field = SmoothField(self.cells, self.extents_mm.tolist())
        for level, volume in zip(self.levels, self._pyramid(moving), strict=True):
            for _ in range(self.steps[volume.shape]):
                field.update(*level.evidence(field.values, volume))
        lengths = np.linalg.norm(field.values, axis=0)
        return np.asarray(field.values * (lengths / MIN_SHIFT_MM - 1).clip(0, 1), np.float32)

    def _pyramid(self, volume: Volume) -> list[Volume]:
        """Return the locally standardised volume at each level, the coarsest first."""
        return [_standardised(volume := resize(volume, s)) for s in reversed(self.steps)][::-1]

    def _shape(self, voxel_mm: float) -> tuple[int, ...]:
        return tuple(max(2, round(mm / voxel_mm)) for mm in self.extents_mm)


class _Level:
    """A _Level holds the fixed phase's values and gradients at the sample points of one level.

    These gradients are used in place of the moving phase's, so they are computed only once.
    """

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
        """Return each cell's Hessian and negative gradient of the weighted squared differences."""
        places = self.points + (self.interpolation @ field.reshape(3, -1).T).T / self.voxel_mm
        in_view = ((places > -0.5) & (places < self.counts - 0.5)).all(axis=0)
        fixed = in_view * self.values
        warped = in_view * ndimage.map_coordinates(moving, places, order=1, mode="nearest")
        terms = [self.gradients * (fixed - warped), 2 * fixed * warped, fixed**2 + warped**2]
        sums = self._by_cell(np.vstack(terms))
        products, squares = ndimage.uniform_filter(sums[3:], (1, 3, 3, 3))
        correlation = (products / np.maximum(squares, TINY)).clip(0, 1)
        weights = np.sqrt(correlation) / (1 - correlation + MIN_RESIDUAL)
        # Structure that only the fixed phase shows inflates the Hessian, though it adds no
        # curvature to the cost. So the Hessian is scaled down where the correlation is low.
        shared = np.sqrt(np.maximum(correlation, MIN_CORRELATION))
        return self.hessians * (weights * shared), sums[:3] * weights

    def _by_cell(self, values: Floats) -> Floats:
        """Sum `values`, whose last axis is the points, into the cells by interpolation weight."""
        rows = values.reshape(np.prod(values.shape[:-1]), -1)
        return np.reshape(rows @ self.interpolation, (*values.shape[:-1], *self.cells))


def _standardised(volume: Volume) -> Volume:
    """Subtract the local mean and divide by the local SD, in a Gaussian window of SD two voxels."""
    halved = tuple(max(1, round(count / 2)) for count in volume.shape)

    def local_mean(values: Volume) -> Volume:
        return np.asarray(ndimage.gaussian_filter(resize(values, halved), 1, truncate=3))

    means = local_mean(volume)
    detail = volume - resize(means, volume.shape)
    floor = (MIN_CONTRAST * (means + 0.3 * means.mean())) ** 2 + TINY
    return detail * resize((local_mean(detail**2) + floor) ** -0.5, volume.shape)
