"""This module fits smooth displacement fields, interpolates them, and warps volumes by them."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from breastcad.geometry.resampling import Volume, resize

Floats = NDArray[np.float32]
Field = Floats
"""A Field holds displacements in millimetres on a coarse grid of cells over the volume, as [axis,
slice, row, column]."""

COVARIANCE = ((0.3, 24.0), (0.7, 80.0))
"""The prior's covariance along each axis is a sum of Gaussians. Each is given as its weight and its
standard deviation in millimetres."""
MIN_MODE_VARIANCE = 1e-3
"""A mode is kept if its variance exceeds this fraction of the largest mode's."""
STIFFNESS = 0.5
"""The prior's weight is this fraction of the mean positive diagonal entry of the cells'
Hessians."""
ITERATIONS = 10


class SmoothField:
    """A SmoothField is a displacement field with a Gaussian process prior.

    It is stored as the weights of the prior's modes (eigenvectors), and `values` holds it as a
    `Field`. The prior preserves a broad deformation, which a penalty on the field's gradient would
    flatten.
    """

    def __init__(self, cells: Sequence[int], extents_mm: Sequence[float]) -> None:
        self._modes = list(map(_modes, cells, extents_mm))
        self._weights = np.zeros((3, *(each.shape[1] for each in self._modes)), np.float32)
        self.values = _along_axes(self._modes, self._weights)

    def update(self, hessians: Floats, descent: Field) -> None:
        """Take one Gauss-Newton step on a cost plus the prior, and update `values`.

        `hessians` holds the cost's 3 × 3 Hessian in each cell, as [axis, axis, slice, row, column].
        `descent` is the cost's negative gradient.
        """
        diagonals = np.einsum("ii...->i...", hessians)
        if not diagonals.any():
            return
        stiffness = STIFFNESS * diagonals[diagonals > 0].mean()
        back, shape = [each.T for each in self._modes], self._weights.shape

        def curved(field: Field) -> Field:
            return np.asarray(np.einsum("ij...,j...->i...", hessians, field))

        def normal(weights: Floats) -> Floats:
            field = _along_axes(self._modes, weights.reshape(shape))
            return np.asarray(_along_axes(back, curved(field)).ravel() + stiffness * weights)

        jacobi = _along_axes([each**2 for each in back], diagonals).ravel() + stiffness
        system, preconditioner = (
            LinearOperator((len(jacobi),) * 2, product, dtype=np.float32)
            for product in (normal, lambda residual: residual / jacobi)
        )
        target = _along_axes(back, descent + curved(self.values)).ravel()
        weights, _ = cg(system, target, self._weights.ravel(), maxiter=ITERATIONS, M=preconditioner)
        self._weights = weights.reshape(shape)
        self.values = _along_axes(self._modes, self._weights)


def _modes(count: int, extent_mm: float) -> Floats:
    """Return the covariance's eigenvectors along one axis, scaled by their SDs, as [cell, mode]."""
    mm = np.arange(count) * extent_mm / count
    covariance = sum(s * np.exp(-0.5 * ((mm - mm[:, None]) / sd) ** 2) for s, sd in COVARIANCE)
    variances, vectors = np.linalg.eigh(covariance)
    kept = variances > MIN_MODE_VARIANCE * variances.max()
    return np.asarray(vectors[:, kept] * np.sqrt(variances[kept]), np.float32)


def _along_axes(matrices: Sequence[Floats], field: Field) -> Field:
    slices, rows, columns = matrices
    across = slices @ (rows @ field @ columns.T).reshape(*field.shape[:2], -1)
    return np.asarray(across).reshape(3, *map(len, matrices))


def interpolation(points: Floats, shape: tuple[int, ...], cells: tuple[int, ...]) -> csr_array:
    """Return the sparse [point, cell] matrix that interpolates a coarse grid trilinearly.

    `points` holds voxel indices as [axis, point], in a volume of `shape`. The grid has the shape
    `cells` and covers that volume. Its cells are flattened in C order.
    """
    weights, corners = np.ones((1, points.shape[1]), np.float32), np.zeros((1, 1), np.int32)
    for indices, voxels, count in zip(points, shape, cells, strict=True):
        places = ((indices + 0.5) * (count / voxels) - 0.5).clip(0, count - 1)
        below = np.minimum(np.floor(places), count - 2)
        weights = np.vstack([weights * (1 - (places - below)), weights * (places - below)])
        corners = corners * count + below.astype(np.int32)
        corners = np.vstack([corners, corners + 1])
    starts = np.arange(0, weights.size + 1, len(weights), dtype=np.int32)
    return csr_array((weights.T.ravel(), corners.T.ravel(), starts), (len(indices), np.prod(cells)))


def warp(volume: Volume, field: Field, voxel_mm: tuple[float, ...]) -> Volume:
    """Return the volume with each voxel sampled trilinearly at its position plus the field.

    `voxel_mm` is the spacing of slices, rows and columns. Positions outside the volume take the
    value at its edge.
    """
    slices, rows, columns = volume.shape
    in_voxels = field / np.array(voxel_mm, np.float32).reshape(3, 1, 1, 1)
    shifts = [resize(part, (slices, *field.shape[2:])) for part in in_voxels]
    row, column = np.indices((rows, columns), np.float32)
    warped = np.empty_like(volume)
    for index, plane in enumerate(warped):
        dz, dy, dx = (cv2.resize(shift[index], (columns, rows)) for shift in shifts)
        depth = (dz + index).clip(0, slices - 1)
        below = np.minimum(np.floor(depth), max(slices - 2, 0))
        # OpenCV samples only 2D images, so the slices that are needed form one tall image.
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
