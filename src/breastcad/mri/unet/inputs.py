"""This module builds the lesion network's input.

Signals are scaled so that 1 is white in the prepared images.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.geometry.grids import Point
from breastcad.geometry.resampling import Volume, resize, resize_levels, shape_at
from breastcad.settings.detector import UNET_PIXEL_MM

CHANNELS = ("pre-contrast", "enhancement", "below", "above", "background")
"""These are the network's input channels, in order.

`below` and `above` are the mean enhancement in a slab on each side of the slice. `background` is
the level of the background enhancement, or 0 if there is no second breast to estimate it from.
"""
PIXEL_MM, SLICE_MM = UNET_PIXEL_MM, 2.0
SLAB_MM = (1.0, 7.0)
"""A slab of neighbouring slices is averaged between these distances from the slice."""


def network_input(
    images: NDArray[np.uint8], background: Volume, voxel_mm: Point, pixel_mm: float
) -> Volume:
    """Resample a scan to the network's input, with axes [slice, row, column, `CHANNELS`].

    Args:
        images: The prepared images, with axes [slice, row, column, (pre-contrast, post-contrast)].
        background: The level of background enhancement, on any grid of the same field of view.
        voxel_mm: The spacing of the slices, rows and columns of `images`.
        pixel_mm: The in-plane spacing of the result. Its slices are about `SLICE_MM` thick, unless
            the scan's own are thicker.
    """
    spacing_mm = max(SLICE_MM, voxel_mm[0]), pixel_mm, pixel_mm
    shape = shape_at(images.shape[:3], voxel_mm, spacing_mm)
    pre, post = (resize_levels(images[..., at], shape) for at in (0, 1))
    signals = with_neighbours(pre, post - pre, len(images) * voxel_mm[0] / shape[0])
    return np.concatenate([signals, resize(background, shape)[..., None]], axis=-1)


def with_neighbours(pre: Volume, enhancement: Volume, slice_mm: float) -> Volume:
    """Return the first four `CHANNELS` of every slice, along a new last axis.

    `pre` is the pre-contrast signal, and `enhancement` is the post-contrast signal minus `pre`.
    """
    reach = int(SLAB_MM[1] / slice_mm + 0.5) + 1
    edges = (np.arange(-reach, reach + 2) - 0.5) * slice_mm
    weights = np.diff(edges.clip(*SLAB_MM)) / np.ptp(SLAB_MM)
    below, above = (
        ndimage.correlate1d(enhancement, each, axis=0, mode="nearest")
        for each in (weights[::-1], weights)
    )
    return np.stack([pre, enhancement, below, above], axis=-1)
