"""This module makes the network's three input channels, which are normalised for grey scale."""

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.enhancement import peripheral_correction
from breastcad.mammography.prepare.filters import FloatImage, Points

CHANNEL_MM = 0.4
ZERO, UNIT = 128, 28
"""A channel's value v is stored as the byte `ZERO` + `UNIT` × v."""
AIR = (ZERO - 3 * UNIT, ZERO, ZERO)
INNER_MM = 4.0
"""The statistics that normalise the channels leave out tissue this near to the skin."""
MIN_ZOOM = 0.6
"""Below this magnification, interpolation would skip pixels, so the image is halved first."""
CROP_PX = 96
USUAL_RADIUS_PX = 20
CROP_RADII, CROP_GROWTH = 5, 0.7
"""The crop of a detection with the usual radius is `CROP_RADII` radii wide. For other detections,
its width grows as the radius to the power `CROP_GROWTH`."""

Channels = NDArray[np.uint8]


def channels_of(image: FloatImage, breast: Breast) -> Channels:
    """Stack an image on the breast's grid with two high-pass copies, as (rows, columns, 3) bytes.

    Each is scaled by the spread of the tissue's grey levels. The copies have had peripheral
    correction, so a mass near the skin looks as it would further in. The pixels are `CHANNEL_MM`
    wide, and they end a little past the breast.
    """
    breast = breast.trimmed()
    image = breast.crop(image)
    grey, flat = (
        filters.rescale(each, breast.pixel_mm / CHANNEL_MM)
        for each in (image, peripheral_correction(image, breast)[1])
    )
    mask = filters.resize(breast.mask, grey.shape) > 0.5
    depth = filters.resize(breast.depth, grey.shape)
    inner = mask & (depth > min(INNER_MM, depth[mask].max() / 2))

    def surroundings(plane: FloatImage, sd_mm: float) -> FloatImage:
        return filters.blur_within(plane, mask, sd_mm / CHANNEL_MM)

    band = filters.blur(grey, 0.8 / CHANNEL_MM) - surroundings(grey, 6)
    spread = filters.robust_sd(band[inner][::9])
    low, median, high = np.quantile(grey[inner][::9], [0.05, 0.5, 0.95]).tolist()
    planes = [
        (2.5 * (grey - median) / (high - low + filters.TINY)).clip(-3, 4),
        np.arcsinh(1.2 * (flat - surroundings(flat, 2.5)) / spread),
        1.3 * np.arcsinh((flat - surroundings(flat, 15)) / (1.7 * spread)),
    ]
    channels: Channels = np.rint(ZERO + UNIT * np.dstack(planes)).clip(0, 255).astype(np.uint8)
    channels[~mask] = AIR
    return channels


def network_input(channels: Channels, affine: Points, shape: tuple[int, int]) -> FloatImage:
    """Warp the channels by a 2 × 3 matrix into a float image of `shape`, padded with air."""
    if abs(np.linalg.det(affine[:, :2])) < MIN_ZOOM**2:
        channels, affine = np.asarray(cv2.pyrDown(channels), np.uint8), affine * (2, 2, 1)
    moved = cv2.warpAffine(channels, affine, shape[::-1], borderValue=AIR)
    return (moved.astype(np.float32) - ZERO) / UNIT


def crop(channels: Channels, centre: Points, radius: float, turn: Points) -> FloatImage:
    """Cut out a detection and its surroundings for the classifier, turned by a 2 × 2 matrix.

    `centre` is (x, y). It and `radius` are in pixels of the channels.
    """
    zoom = CROP_PX / (CROP_RADII * USUAL_RADIUS_PX * (radius / USUAL_RADIUS_PX) ** CROP_GROWTH)
    linear = zoom * turn
    affine = np.column_stack([linear, (CROP_PX - 1) / 2 - linear @ centre])
    return network_input(channels, affine, (CROP_PX, CROP_PX))
