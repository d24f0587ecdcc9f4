"""What the lesion network sees of a slice. Signals are shares of the prepared images' white."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.geometry.grids import Point
from breastcad.geometry.resampling import Volume, resize, resize_levels
from breastcad.settings.detector import UNET_PIXEL_MM

CHANNELS = ("pre-contrast", "enhancement", "below", "above", "background")
"""The third and fourth are the enhancement in the slabs beside the slice. The last is the level of
the background enhancement, or 0 where there is no other breast to tell it from."""
PIXEL_MM, SLICE_MM = UNET_PIXEL_MM, 2.0
SLAB_MM = (1.0, 7.0)
"""The distances from a slice between which its neighbours are averaged."""


def network_input(
    images: NDArray[np.uint8], background: Volume, voxel_mm: Point, pixel_mm: float
) -> Volume:
    """Resample a scan's prepared images to [slice, row, column, `CHANNELS`].

    The `background` covers the same field on any grid. Slices are never made thinner.
    """
    sizes_mm = np.multiply(images.shape[:3], voxel_mm)
    spacing_mm = max(SLICE_MM, voxel_mm[0]), pixel_mm, pixel_mm
    shape = tuple(np.maximum(1, (sizes_mm / spacing_mm).round()).astype(int))
    pre, post = (resize_levels(images[..., at], shape) for at in (0, 1))
    signals = with_neighbours(pre, post - pre, sizes_mm[0] / shape[0])
    return np.concatenate([signals, resize(background, shape)[..., None]], axis=-1)


def with_neighbours(pre: Volume, gain: Volume, slice_mm: float) -> Volume:
    """Stack the first four `CHANNELS` of every slice along a new last axis."""
    reach = int(SLAB_MM[1] / slice_mm + 0.5) + 1
    edges = (np.arange(-reach, reach + 2) - 0.5) * slice_mm
    weights = np.diff(edges.clip(*SLAB_MM)) / np.ptp(SLAB_MM)
    below, above = (
        ndimage.correlate1d(gain, each, axis=0, mode="nearest") for each in (weights[::-1], weights)
    )
    return np.stack([pre, gain, below, above], axis=-1)
