"""This module bends a volume smoothly, as a patient's movement between two phases would."""

import numpy as np
from scipy import ndimage


def bending(shape, largest_mm, seed):
    """Return a smooth random field in millimetres, whose longest displacement is `largest_mm`."""
    coarse = np.random.default_rng(seed).normal(size=(3, 3, 5, 5))
    zoom = np.divide(shape, coarse.shape[1:])
    field = np.stack([ndimage.zoom(part, (8, 8, 8), output=np.float32) for part in coarse])
    field *= largest_mm / np.linalg.norm(field, axis=0).max()
    return [ndimage.zoom(part, zoom / 8, order=1) for part in field]


def bent(volume, voxel_mm, largest_mm, seed):
    places = np.indices(volume.shape, np.float32)
    for axis, shifts_mm in enumerate(bending(volume.shape, largest_mm, seed)):
        places[axis] += shifts_mm / voxel_mm[axis]
    return ndimage.map_coordinates(volume, places, order=1, mode="nearest")
