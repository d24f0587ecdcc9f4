"""Volumes on other grids."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Volume = NDArray[np.float32]


def resize(volume: Volume, shape: tuple[int, ...]) -> Volume:
    """The same field of view on another grid. Shrinking averages, and enlarging interpolates."""
    if volume.shape == tuple(shape):
        return volume
    slices, rows, columns = map(_weights, volume.shape, shape)

    def across(values: Volume) -> Volume:
        return np.reshape(slices @ values.reshape(len(values), -1), (-1, *values.shape[1:]))

    def in_plane(values: Volume) -> Volume:
        return np.asarray(np.stack([rows @ plane for plane in values]) @ columns.toarray().T)

    # As few planes as possible are resized.
    return in_plane(across(volume)) if shape[0] < len(volume) else across(in_plane(volume))


def resize_levels(levels: NDArray[np.uint8], shape: tuple[int, ...]) -> Volume:
    """Resize 8-bit grey levels to shares of white, with no full-size copy in floating point."""
    rows, columns = map(_weights, levels.shape[1:], shape[1:])
    across_columns = columns.toarray().T / np.float32(255)
    planes = [rows @ plane.astype(np.float32) @ across_columns for plane in levels]
    slices = _weights(len(levels), shape[0])
    return np.reshape(slices @ np.reshape(planes, (len(levels), -1)), shape)


@cache
def _weights(old: int, new: int) -> csr_array:
    """Resizing along one axis as a matrix, whose product is quicker than OpenCV's averaging."""
    method = cv2.INTER_AREA if new < old else cv2.INTER_LINEAR
    return csr_array(cv2.resize(np.eye(old, dtype=np.float32), (old, new), interpolation=method))
