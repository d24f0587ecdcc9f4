"""This module measures background parenchymal enhancement, the uptake of normal gland tissue.

Volumes are (slice, row, column), with cubic voxels that are `PIXEL_MM` wide.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.geometry.morphology import Mask
from breastcad.geometry.resampling import Volume
from breastcad.mri.tissue.chest import PIXEL_MM
from breastcad.mri.tissue.sites import Site, SiteMap

MIN_BREAST_ML = 30.0
MIN_OTHER_BREAST = 0.25
"""Two breasts are compared only if the smaller has this fraction of the larger one's volume."""
EDGE_VOXELS = 3
"""The skin and the air beside it are left out of a breast, to this depth in voxels."""
LEVEL_PERCENTILES, LEVEL_FACTORS = (97, 90), (1.0, 1.6)
"""A breast's background level is the lesser of these percentiles, each times its factor.

Lesions in both breasts can raise the first, but only diffuse enhancement raises the second.
"""
COIL_MM = 20.0
"""The coil's sensitivity is estimated as the pre-contrast signal, smoothed with this SD."""
FAR_SHARE = 0.005
"""A voxel is far from the breasts if they fill less than this fraction of its surroundings."""
UPTAKE_PERCENTILE = 85
MAX_ASYMMETRY = 1.25
"""One breast's background level is capped at this multiple of the other's.

Any excess may be a lesion.
"""


def breast_interiors(labels: SiteMap, sides: Sequence[slice]) -> list[Mask]:
    """Return a mask of the breast without its skin, for each range of columns in `sides`."""
    inside = (labels == Site.BREAST) & ndimage.binary_erosion(labels > 0, iterations=EDGE_VOXELS)
    interiors = [np.zeros_like(inside) for _ in sides]
    for interior, columns in zip(interiors, sides, strict=True):
        interior[..., columns] = inside[..., columns]
    return interiors


def background_map(pre: Volume, post: Volume, breasts: Sequence[Mask]) -> Volume:
    """Return a map of the strongest diffuse enhancement that both breasts show.

    The map is in the units of `post`, and follows the coil's sensitivity at each voxel. It is 0
    without two comparable `breasts`, because a large cancer cannot then be told from the
    background.
    """
    if not _are_comparable(breasts):
        return np.zeros_like(pre)

    def nearby(values: NDArray[Any]) -> Volume:
        return np.asarray(
            ndimage.gaussian_filter(np.float32(values), COIL_MM / PIXEL_MM, truncate=3)
        )

    right, left = map(nearby, breasts)
    # Far from both breasts, the sensitivity tends to their mean pre-contrast signal.
    both = breasts[0] | breasts[1]
    total = nearby(pre * both) + FAR_SHARE * pre[both].mean()
    sensitivity = (total / (right + left + FAR_SHARE)).clip(1e-6)
    relative = (post - pre) / sensitivity
    percentiles = [np.percentile(relative[breast], LEVEL_PERCENTILES) for breast in breasts]
    levels = np.multiply(percentiles, LEVEL_FACTORS).min(axis=1)
    levels = np.minimum(levels, MAX_ASYMMETRY * levels.min()).clip(0)
    return np.asarray(sensitivity * np.where(right > left, *levels), np.float32)


def background_uptake(pre: Volume, post: Volume, breasts: Sequence[Mask]) -> float:
    """Return a high percentile of the gland's relative enhancement, (post - pre) / pre.

    The result is the lower of the two breasts' values, or 0 without two comparable breasts.
    """
    if not _are_comparable(breasts):
        return 0.0
    uptakes = (_gland_uptakes(pre, post, breast) for breast in breasts)
    return min(
        float(np.percentile(each, UPTAKE_PERCENTILE)) if each.size else 0 for each in uptakes
    )


def gland_uptake_percent(pre: Volume, post: Volume, breast: Mask) -> float | None:
    """Return the median relative enhancement of a breast's gland tissue, in percent.

    Return None if the breast is too small or has no gland.
    """
    if _millilitres(breast) < MIN_BREAST_ML:
        return None
    uptakes = _gland_uptakes(pre, post, breast)
    return round(100 * float(np.median(uptakes)), 1) if uptakes.size else None


def _gland_uptakes(pre: Volume, post: Volume, breast: Mask) -> Volume:
    """Return the relative enhancement of each voxel that is brighter than suppressed fat."""
    from skimage.filters import threshold_otsu

    before, after = pre[breast], post[breast]
    gland = (before >= threshold_otsu(before)) & (before > 0)
    return np.asarray(after[gland] / before[gland] - 1)


def _are_comparable(breasts: Sequence[Mask]) -> bool:
    volumes_ml = [_millilitres(breast) for breast in breasts]
    least_ml = max(MIN_BREAST_ML, MIN_OTHER_BREAST * max(volumes_ml))
    return len(breasts) == 2 and min(volumes_ml) >= least_ml


def _millilitres(voxels: Mask) -> float:
    return np.count_nonzero(voxels) * PIXEL_MM**3 / 1000
