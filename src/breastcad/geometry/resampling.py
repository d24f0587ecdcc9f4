"""This module resizes volumes, whose axes are slice, row and column."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Volume = NDArray[np.float32]


def resize(volume: Volume, shape: tuple[int, ...]) -> Volume:
    """Resize a volume to `shape`, keeping its field of view.

    An axis is shrunk by area averaging, and enlarged by linear interpolation. A volume that already
    has the shape is returned without a copy.
    """
    if volume.shape == tuple(shape):
        return volume
    slices, rows, columns = map(_weights, volume.shape, shape)

    def across(values: Volume) -> Volume:
        return np.reshape(slices @ values.reshape(len(values), -1), (-1, *values.shape[1:]))

    def in_plane(values: Volume) -> Volume:
        return np.asarray(np.stack([rows @ plane for plane in values]) @ columns.toarray().T)

    # The order is chosen so that as few slices as possible are resized in plane.
    return in_plane(across(volume)) if shape[0] < len(volume) else across(in_plane(volume))


def resize_levels(levels: NDArray[np.uint8], shape: tuple[int, ...]) -> Volume:
    """Resize an 8-bit volume and scale it from 0 to 1, with no full-size floating-point copy."""
    rows, columns = map(_weights, levels.shape[1:], shape[1:])
    across_columns = columns.toarray().T / np.float32(255)
    planes = [rows @ plane.astype(np.float32) @ across_columns for plane in levels]
    slices = _weights(len(levels), shape[0])
    return np.reshape(slices @ np.reshape(planes, (len(levels), -1)), shape)


def shape_at(
    shape: Sequence[int], voxel_mm: Sequence[float], spacing_mm: float | Sequence[float]
) -> tuple[int, ...]:
    """Return the shape of the same field of view when its voxels are `spacing_mm` apart."""
    return tuple(np.maximum(1, (np.multiply(shape, voxel_mm) / spacing_mm).round()).astype(int))


@cache
def _weights(old: int, new: int) -> csr_array:
    """Return the [new, old] matrix that resizes one axis. It is faster than OpenCV's averaging."""
    method = cv2.INTER_AREA if new < old else cv2.INTER_LINEAR
    return csr_array(cv2.resize(np.eye(old, dtype=np.float32), (old, new), interpolation=method))
