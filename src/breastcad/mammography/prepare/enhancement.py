"""This module holds peripheral correction, and the paper's CLAHE, gamma and border removal."""

import cv2
import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.filters import TINY, FloatImage
from breastcad.settings.subtraction import Enhancement

CLAHE_TILES = (8, 8)
CLAHE_LEVELS = 256
RIM_DEPTHS_MM = (0, 2, 4, 6, 9, 12, 16, 20, 25, 32)
"""The darkening towards the skin is measured at these depths below it."""
ALONG_RIM_MM = 25.0


def enhance(image: FloatImage, settings: Enhancement) -> FloatImage:
    """Apply CLAHE, gamma correction and border removal in turn, each if the settings ask."""
    if settings.clahe_clip:
        image = equalise(image, settings.clahe_clip)
    if settings.gamma != 1:
        brightest = max(float(image.max()), TINY)
        image = brightest * (image / brightest) ** settings.gamma
    return remove_border(image) if settings.remove_border else image


def equalise(image: FloatImage, clip: float) -> FloatImage:
    """Return the image after CLAHE, stretched to 0–1.

    `clip` is the clip limit as a share of a tile's pixels. OpenCV counts it in mean bin heights.
    """
    levels = np.rint((image - image.min()) / (np.ptp(image) + TINY) * (CLAHE_LEVELS - 1))
    equalised = cv2.createCLAHE(clip * CLAHE_LEVELS, CLAHE_TILES).apply(levels.astype(np.uint8))
    return np.asarray((equalised - equalised.min()) / (np.ptp(equalised) + TINY), np.float32)


def remove_border(image: FloatImage) -> FloatImage:
    """Return the image minus its grey-level reconstruction from its border."""
    import SimpleITK as sitk

    marker = image.copy()
    marker[1:-1, 1:-1] = image.min()
    connected = sitk.ReconstructionByDilation(
        sitk.GetImageFromArray(marker), sitk.GetImageFromArray(image), fullyConnected=True
    )
    return np.asarray(image - sitk.GetArrayFromImage(connected))


def peripheral_correction(image: FloatImage, breast: Breast) -> tuple[FloatImage, FloatImage]:
    """Return the image without and with correction of its darkening towards the skin.

    Both are extrapolated smoothly past the breast, so that neither the skin, a label nor the film's
    edge leaves a gradient.
    """
    small = filters.rescale(image, breast.pixel_mm)  # Its pixels are 1 mm wide.
    depth = filters.resize(breast.depth, small.shape)
    inside = filters.distance_inside(filters.resize(breast.mask, small.shape) > 0.99) > 1.5
    bands = [
        np.interp(depth, RIM_DEPTHS_MM, knots).astype(np.float32)
        for knots in np.eye(len(RIM_DEPTHS_MM))
    ]
    rim = np.zeros_like(small)
    for _ in range(2):  # Neighbouring bands overlap, so one pass leaves some of the trend.
        rim += sum(b * filters.blur_within(small - rim, b * inside, ALONG_RIM_MM) for b in bands)
    known = filters.resize(inside, image.shape) > 0.5

    def continued(trend: FloatImage) -> FloatImage:
        far = np.where(inside, small - trend, filters.blur_within(small - trend, inside, 10))
        near = filters.blur_within(far, inside + np.float32(1e-3), 2)
        return np.where(
            known, image - filters.resize(trend, image.shape), filters.resize(near, image.shape)
        )

    return continued(np.zeros_like(rim)), continued(rim)
