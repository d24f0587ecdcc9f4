"""This module defines smooth transforms on a cosine (DCT) basis, and their Jacobian determinant.

The basis follows Ashburner and Friston, Hum. Brain Mapp. 7, 1999.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from breastcad.mammography.prepare.filters import FloatImage, Points

Matrix = NDArray[np.float64]

MIN_WAVELENGTH_MM = 30.0
MARGIN = 0.1
"""Cosines are flat at their ends, so the basis extends past each edge by this share."""


@dataclass(frozen=True)
class Warps:
    """Warps is a basis for transforms from (x, y) in mm in one image to (x, y) in mm in another.

    A transform is a weighted sum of x, y and 2D cosines. Its weights have a row for each of these
    functions, and a column each for the resulting x and y.
    """

    extent_mm: Points
    """These are the width and the height of the first image."""

    def similarity(self, scale: float, fixed: Points, moving: Points) -> Matrix:
        """Return the weights of the scaling that takes the point `fixed` to the point `moving`."""
        weights = np.zeros((len(self.bending()), 2))
        weights[:2], weights[2] = np.diag(scale * self.extent_mm), moving - scale * fixed
        return weights

    def functions(self, points: Points) -> Matrix:
        """Return the basis functions' values, as an array of (points, functions)."""
        along_x, along_y = (self._cosines(points[:, axis], axis) for axis in (0, 1))
        cosines = (along_y[:, :, None] * along_x[:, None, :]).reshape(len(points), -1)
        return np.hstack([points / self.extent_mm, cosines])

    def field(self, weights: Matrix, grid: Points) -> FloatImage:
        """Return `functions(points) @ weights` for a whole regular grid, at far less cost."""
        x, y = grid[0, :, 0], grid[:, 0, 1]
        along_x, along_y = self._cosines(x, 0), self._cosines(y, 1)
        linear = weights[:2] / self.extent_mm[:, None]
        planes = [
            along_y @ coefficients.reshape(along_y.shape[1], -1) @ along_x.T
            + (across * x + down * y[:, None])
            for coefficients, (across, down) in zip(weights[2:].T, linear.T, strict=True)
        ]
        return np.stack(planes, axis=-1, dtype=np.float32)

    def bending(self) -> Matrix:
        """Return the thin-plate bending energy of each basis function."""
        along_x, along_y = self._frequencies(0), self._frequencies(1)
        energy = (along_y[:, None] ** 2 + along_x**2) ** 2 * self.extent_mm.prod()
        return np.concatenate([[0, 0], energy.ravel()])

    def _frequencies(self, axis: int) -> Matrix:
        """Return the cosines' frequencies along one axis, in radians per mm."""
        step = np.pi / ((1 + 2 * MARGIN) * self.extent_mm[axis])
        return np.arange(0, 2 * np.pi / MIN_WAVELENGTH_MM + step, step)

    def _cosines(self, places: Points, axis: int) -> Matrix:
        phases = np.outer(places + MARGIN * self.extent_mm[axis], self._frequencies(axis))
        return np.asarray(np.cos(phases))


def partial_derivatives(field: FloatImage) -> tuple[FloatImage, FloatImage]:
    """Return the change in a field's (x, y) for one step across its grid, and for one step down."""
    return np.asarray(np.gradient(field, axis=1)), np.asarray(np.gradient(field, axis=0))


def area_ratios(field: FloatImage) -> FloatImage:
    """Return the Jacobian determinant of a field, which changes sign where the field folds."""
    across, down = partial_derivatives(field)
    return across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]
