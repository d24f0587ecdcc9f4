"""This module measures and fills masks, whose axes are slice, row and column."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Mask = NDArray[np.bool_]


def distance_mm(mask: Mask, voxel_mm: float) -> NDArray[np.float64]:
    """Return each cubic voxel's distance from the mask, or infinity if the mask is empty."""
    if not mask.any():
        return np.full(mask.shape, np.inf)
    return np.asarray(ndimage.distance_transform_edt(~mask, sampling=voxel_mm))


def filled_to_back(mask: Mask) -> Mask:
    """Fill the holes in each slice, including those that are open only towards the last row.

    That closes the outline of a breast that the back of the field of view cuts.
    """
    walled = np.pad(mask, ((0, 0), (0, 1), (0, 0)), constant_values=True)
    in_plane = ndimage.generate_binary_structure(2, 1)[None]
    return np.asarray(ndimage.binary_fill_holes(walled, in_plane)[:, :-1])
