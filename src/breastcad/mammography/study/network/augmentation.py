"""This module augments training windows, so that one source's mammograms look like another's."""

import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.filters import FloatImage, Points

MAX_LOG_STRETCH = 0.1
SHARPENED = 0.4
"""This fraction of the windows is sharpened or blurred."""


def random_turn(random: np.random.Generator) -> Points:
    """Draw a 2 × 2 matrix that rotates by any angle, stretches slightly and may mirror."""
    stretch = np.exp(random.uniform(-MAX_LOG_STRETCH, MAX_LOG_STRETCH))
    mirrored = np.diag([stretch if random.random() < 0.5 else -stretch, 1 / stretch])
    return np.asarray(mirrored @ filters.rotation(random.uniform(0, 2 * np.pi)))


def vary_contrast(window: FloatImage, random: np.random.Generator) -> None:
    """Change a window's channels in place, as another tone curve, processing and dose would."""
    if random.random() < SHARPENED:
        window += random.uniform(-0.8, 0.8) * (window - filters.blur(window, 1))
    grey, fine, coarse = np.moveaxis(window, 2, 0)
    is_tissue = fine != 0
    slope = np.exp(random.normal(0, 0.25) + random.normal(0, 0.15) * grey.clip(-2, 2))
    grey *= np.exp(random.normal(0, 0.15))
    grey += random.normal(0, 0.3) * coarse + random.normal(0, 0.3) * is_tissue
    fine *= slope * np.exp(random.normal(0, 0.15))
    coarse *= slope * np.exp(random.normal(0, 0.1))
    if (noise := random.normal(0, 0.15)) > 0:
        fine += noise * random.standard_normal(fine.shape, np.float32) * is_tissue
