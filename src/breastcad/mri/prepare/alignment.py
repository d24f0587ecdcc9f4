"""This module makes a scan's breast mask, and uses it to correct motion between the phases."""

from functools import cached_property
from pathlib import Path

import numpy as np

from breastcad.geometry.fields import Field, warp
from breastcad.geometry.grids import Grid, Point, point, scaled
from breastcad.geometry.nifti import write_labels
from breastcad.geometry.resampling import Volume
from breastcad.mri.prepare.mask import BreastMask, breast_mask, find_midline
from breastcad.mri.prepare.motion import PhaseRegistration
from breastcad.mri.prepare.uptake import Uptake
from breastcad.mri.prepare.volumes import Planes, in_memory
from breastcad.mri.tissue.sites import find_sites


class Alignment:
    """An Alignment holds a scan's breast mask, and registers phases to the first post-contrast one.

    Only the tissue in the mask drives the registration.
    """

    def __init__(
        self, post: Planes, uptake: Uptake, grid: Grid, delivered: Grid, by_site: bool
    ) -> None:
        """Make the breast mask from `uptake`. `post` lies on `grid`, the prepared grid.

        `delivered` is the grid of the source images. With `by_site`, the mask tells the breast, the
        axilla and the chest wall apart, and the nipples are located.
        """
        self.post, self.grid, self.finest_mm = post, grid, min(delivered.voxel_mm)
        factors = np.divide(grid.shape, uptake.pre.shape)
        a, b, c = (scaled(step, float(by)) for step, by in zip(grid.steps_mm, factors, strict=True))
        self.mask_grid = Grid(uptake.pre.shape, grid.corner_mm, (a, b, c))
        voxel_mm = self.mask_grid.voxel_mm
        self.nipples: list[Point | None] = []
        if by_site:
            midline = find_midline(uptake.pre, voxel_mm)
            self.labels, nipples = find_sites(uptake.pre, uptake.post, voxel_mm, midline)
            self.mask = BreastMask(self.labels > 0, midline)
            self.nipples = [at and point(np.multiply(at, grid.shape).round(1)) for at in nipples]
        else:
            self.mask = breast_mask(uptake.pre, uptake.post, voxel_mm)
            self.labels = self.mask.searched.view(np.uint8)

    @cached_property
    def _registration(self) -> PhaseRegistration:
        post = in_memory(self.post, self.grid)
        return PhaseRegistration(post, self.grid, self.mask.searched, self.finest_mm)

    def midline_mm(self) -> float | None:
        """Return the DICOM x coordinate of the body's midline, or None if it is not seen."""
        if self.mask.midline is None:
            return None
        place = point(np.multiply(self.grid.shape, (0.5, 0.5, self.mask.midline)))
        return round(self.grid.to_mm(place)[0], 1)

    def write_mask(self, path: Path) -> None:
        write_labels(self.labels, self.mask_grid, path)

    def correct(self, phase: Planes) -> tuple[Volume, Field]:
        """Return `phase` warped onto the first post-contrast phase, and the displacement field."""
        volume = in_memory(phase, self.grid)
        field = self._registration.displacements(volume)
        return warp(volume, field, self.grid.voxel_mm), field
