"""This module registers the prior deformably, by multi-resolution block matching.

At each level, every patch of the recent breast scores all nearby displacements of the prior. One
smooth transform is fitted to that cost volume, so that distinct patches guide featureless ones.
Its bending penalty keeps it from shrinking or stretching a mass.
"""

import cv2
import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.candidates.blobs import ConvergenceMaps
from breastcad.mammography.prepare.filters import FloatImage, Mask
from breastcad.mammography.prepare.registration.matching import (
    Level,
    Matcher,
    grid_mm,
    tissue_pattern,
)
from breastcad.mammography.prepare.registration.warps import Matrix, Warps

COARSE = (Level(3.2, 8, 300), Level(2.2, 6, 100))
FINE = (Level(1.2, 11, 30), Level(0.8, 7, 10), Level(0.6, 4, 10))
TIP_MM = 10.0
MIN_MASKED_CONVERGENCE = 0.5
"""A blob is masked out only above this convergence index. A small mass in dense tissue has little
more."""
MATCH_CONVERGENCE = 0.85
"""A match in the prior must have this share of the blob's convergence index."""
MATCH_DISTANCE_MM = 2.0
"""A match must lie this near. Within a larger distance, dense tissue has one for every blob."""
MAX_MASKED_RADIUS_MM = 9.0
"""A larger blob need not be masked out, since the fine levels' pattern does not show it."""
QUALITY_MM = 1.6
"""Quality is measured at this pixel size, which is coarser than the fine levels.

Their fit makes even two different women's fine detail agree a little.
"""
EDGES_MM = 6.0
"""The skin and the muscle's edge look alike in any two breasts, so quality leaves them out."""


def register(recent: Breast, prior: Breast) -> Matrix:
    """Return the weights (see `Warps`) of the transform from the recent image to the prior."""
    fixed, moving = recent.trimmed(), prior.trimmed()
    warps = _warps(fixed)
    hypotheses = _starts(warps, fixed, moving)
    for level in COARSE:
        matcher = Matcher(warps, fixed, moving, level)
        hypotheses = [matcher.refine(weights) for weights in hypotheses]
    weights = max(hypotheses, key=matcher.agreement)
    now, then = (ConvergenceMaps.of(breast.pixels, breast) for breast in (fixed, moving))
    for level in FINE:
        matcher = Matcher(warps, fixed, moving, level)
        matcher.ignore(_unmatched_blobs(now, then, warps, weights))
        weights = matcher.refine(weights)
    return weights


def field_of(weights: Matrix, recent: Breast, prior: Breast) -> FloatImage:
    """Return the (x, y) in the prior's working pixels of each working pixel of `recent`."""
    grid = grid_mm(recent, recent.mask.shape)
    return _warps(recent.trimmed()).field(weights, grid) / prior.pixel_mm - 0.5


def quality(recent: Breast, prior: Breast, field: FloatImage) -> float:
    """Return the correlation of the registered tissue patterns, away from skin and muscle."""
    fixed, moving = tissue_pattern(recent, QUALITY_MM), tissue_pattern(prior, QUALITY_MM)
    places = filters.regrid(filters.resize(field, fixed.shape), prior.mask.shape, moving.shape)
    inside = filters.resize(np.minimum(recent.depth, recent.from_muscle), fixed.shape) > EDGES_MM
    return filters.correlation(fixed[inside], filters.sample(moving, places)[inside])


def _warps(trimmed: Breast) -> Warps:
    return Warps(np.multiply(trimmed.mask.shape[::-1], trimmed.pixel_mm))


def _starts(warps: Warps, recent: Breast, prior: Breast) -> list[Matrix]:
    """Return the weights of two initial transforms.

    The first matches the breasts' areas and centroids, which tolerates a wrong pixel size. The
    second aligns their tips, which tolerates one image showing more of the chest.
    """
    fixed, moving = (
        np.argwhere(each.tissue[::4, ::4])[:, ::-1] * 4 * each.pixel_mm for each in (recent, prior)
    )
    tips = (p[p[:, 0] > p[:, 0].max() - TIP_MM].mean(axis=0) for p in (fixed, moving))
    centres = (points.mean(axis=0) for points in (fixed, moving))
    scale = (len(moving) / len(fixed)) ** 0.5
    return [warps.similarity(scale, *centres), warps.similarity(1, *tips)]


def _unmatched_blobs(
    recent: ConvergenceMaps, prior: ConvergenceMaps, warps: Warps, weights: Matrix
) -> Mask:
    """Return discs over the bright blobs that the current transform gives no match in the prior.

    They are left out of the similarity measure. A new mass would otherwise attract the nearest
    bright tissue, and lose its contrast in the subtraction.
    """
    mask, mm = recent.breast.mask, recent.breast.pixel_mm
    discs = np.zeros(mask.shape, np.uint8)
    for blob in recent.blobs(mask):
        if blob.convergence > MIN_MASKED_CONVERGENCE and blob.radius * mm < MAX_MASKED_RADIUS_MM:
            place = (warps.functions(mm * np.array([[blob.x, blob.y]])) @ weights)[0] / mm
            match = prior.peak(place, blob.radius, MATCH_DISTANCE_MM / mm)
            if match < MATCH_CONVERGENCE * blob.convergence:
                cv2.circle(discs, (round(blob.x), round(blob.y)), round(1.8 * blob.radius), 1, -1)
    return discs > 0
