"""Motion correction: deformable registration of one phase to another.

The displacement field is combined local-global optical flow (Bruhn, Weickert and Schnörr 2005),
estimated coarse to fine. The volumes are divided by their local mean, and voxels whose signal
differs much are weighted down, so that enhancement is not taken for motion.
"""

from functools import cache
from itertools import combinations_with_replacement

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.geometry.grids import Grid
from breastcad.geometry.resampling import Volume, resize
from breastcad.mri.prepare.mask import Mask

Field = NDArray[np.float32]
"""[axis, slice, row, column]: displacements in millimetres, on a coarse grid over the volume."""

LEVELS = ((6.0, 6), (3.5, 5), (2.0, 3))
"""Each level's voxel size in millimetres, and its number of warps."""
CELL_MM = 8.0
"""The spacing of the displacement field."""
LOCAL_MEAN_MM = 14.0
MAX_CONTRAST = 2.0
"""Signal is clipped at this multiple of its local mean."""
OUTLIER = 0.3
"""A voxel whose normalised signal differs by this much counts a quarter."""
STIFFNESS = 0.15
"""The weight of the field's smoothness, as a share of a typical cell's evidence."""
RELAXATIONS = 15
MIN_SHIFT_MM = 0.15
"""A smaller displacement is noise, and interpolating by it would only blur the image."""


class PhaseRegistration:
    """Finds where each point of the fixed phase lies in another phase."""

    def __init__(self, fixed: Volume, grid: Grid, tissue: Mask, finest_mm: float) -> None:
        """`tissue` steers it, and covers the field on any grid. No level is below `finest_mm`."""
        self.extents_mm = np.multiply(grid.shape, grid.voxel_mm)
        self.finest = tuple(np.minimum(self._shape(max(LEVELS[-1][0], finest_mm)), grid.shape))
        self.fixed = resize(fixed, self.finest)
        self.tissue = tissue.astype(np.float32)

    def displacements(self, moving: Volume) -> Field:
        field = np.zeros((3, *self._shape(CELL_MM)), np.float32)
        moving = resize(moving, self.finest)
        # Levels that the scan's resolution makes equal are run once.
        levels = {tuple(np.minimum(self._shape(mm), self.finest)): warps for mm, warps in LEVELS}
        for shape, warps in levels.items():
            level = _Level(resize(self.fixed, shape), resize(self.tissue, shape), self.extents_mm)
            other = _normalised(resize(moving, shape), self.extents_mm)
            for _ in range(warps):
                field = level.refine(field, other)
        lengths = np.linalg.norm(field, axis=0)
        return np.asarray(field * (lengths / MIN_SHIFT_MM - 1).clip(0, 1), np.float32)

    def _shape(self, voxel_mm: float) -> tuple[int, ...]:
        return tuple(max(2, round(mm / voxel_mm)) for mm in self.extents_mm)


class _Level:
    def __init__(self, fixed: Volume, tissue: Volume, extents_mm: NDArray[np.float64]) -> None:
        self.extents_mm, self.tissue = extents_mm, tissue
        self.fixed = _normalised(fixed, extents_mm)
        self.voxel_mm = extents_mm / fixed.shape

    def refine(self, field: Field, moving: Volume) -> Field:
        """One Gauss-Newton step."""
        warped = warp(moving, field, tuple(self.voxel_mm))
        residual = self.fixed - warped
        weights = self.tissue / np.square(1 + np.square(residual / OUTLIER))
        gradients = _gradients((self.fixed + warped) / 2, self.voxel_mm)
        weighted = [weights * gradient for gradient in gradients]
        cells = field.shape[1:]
        tensor = np.empty((3, 3, *cells), np.float32)
        for i, j in combinations_with_replacement(range(3), 2):
            tensor[i, j] = tensor[j, i] = resize(weighted[i] * gradients[j], cells)
        pull = np.stack([resize(gradient * residual, cells) for gradient in weighted])
        return _relax(field, tensor, pull)


def _gradients(volume: Volume, voxel_mm: NDArray[np.float64]) -> list[Volume]:
    return [
        np.gradient(volume, np.float32(mm), axis=axis) if count > 1 else np.zeros_like(volume)
        for axis, (count, mm) in enumerate(zip(volume.shape, voxel_mm, strict=True))
    ]


def _normalised(volume: Volume, extents_mm: NDArray[np.float64]) -> Volume:
    """Signal over its local mean, which takes out the coil's shading and diffuse enhancement."""
    cells = tuple(np.clip(np.round(2 * extents_mm / LOCAL_MEAN_MM), 1, volume.shape).astype(int))
    means = resize(ndimage.gaussian_filter(resize(volume, cells), 1), volume.shape)
    floor = max(0.3 * float(volume.mean()), float(np.finfo(np.float32).tiny))
    return np.asarray(np.minimum(volume / (means + floor), MAX_CONTRAST, dtype=np.float32))


def _relax(field: Field, tensor: NDArray[np.float32], pull: Field) -> Field:
    """Jacobi iterations between each cell's own evidence and its neighbours' displacements."""
    evidence = np.trace(tensor) / 3
    if not evidence.any():
        return field
    stiffness = STIFFNESS * evidence[evidence > 0].mean()
    target = pull + (tensor * field).sum(axis=1)
    rows = tensor + stiffness * np.eye(3, dtype=np.float32)[..., None, None, None]
    cofactors = np.cross(rows[[1, 2, 0]], rows[[2, 0, 1]], axis=1)
    inverse = cofactors / (rows[0] * cofactors[0]).sum(axis=0)
    for _ in range(RELAXATIONS):
        field = np.einsum("ij...,j...->i...", inverse, target + stiffness * _smoothed(field))
    return _smoothed(field)


def _smoothed(field: Field) -> Field:
    """The mean of each 3 × 3 × 3 cells. Products of small matrices are quicker than a filter."""
    slices, rows, columns = (_running_mean(count) for count in field.shape[1:])
    in_plane = rows @ field @ columns.T
    return np.asarray(slices @ in_plane.reshape(*field.shape[:2], -1)).reshape(field.shape)


@cache
def _running_mean(count: int) -> NDArray[np.float32]:
    identity = np.eye(count, dtype=np.float32)
    return np.asarray(ndimage.uniform_filter1d(identity, 3, axis=0, mode="nearest"))


def warp(volume: Volume, field: Field, voxel_mm: tuple[float, ...]) -> Volume:
    """The volume, sampled at the displaced points."""
    slices, rows, columns = volume.shape
    in_voxels = field / np.array(voxel_mm, np.float32).reshape(3, 1, 1, 1)
    shifts = [resize(part, (slices, *field.shape[2:])) for part in in_voxels]
    row, column = np.indices((rows, columns), np.float32)
    warped = np.empty_like(volume)
    for index, plane in enumerate(warped):
        dz, dy, dx = (cv2.resize(shift[index], (columns, rows)) for shift in shifts)
        depth = (dz + index).clip(0, slices - 1)
        below = np.minimum(np.floor(depth), max(slices - 2, 0))
        # OpenCV samples only planes, so the slices in reach are laid one under another.
        first, last = int(below.min()), int(below.max()) + 1
        y = (row + dy).clip(0, rows - 1) + (below - first) * rows
        x = column + dx
        near, far = (
            cv2.remap(
                stack.reshape(-1, columns), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
            for stack in (volume[first:last], volume[min(first + 1, slices - 1) : last + 1])
        )
        np.add(near, (depth - below) * (far - near), out=plane)
    return warped
