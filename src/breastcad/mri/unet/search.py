"""This module turns the U-Net's map of a scan into scored 3D boxes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import expit

from breastcad.geometry.grids import Box, Point, point
from breastcad.geometry.resampling import Volume
from breastcad.learning.lite import LiteNetwork
from breastcad.mri.tissue.chest import slice_logits

LEVELS = (0.0, -1.5, -3.0)
"""The map is thresholded at each of these logits.

A lower level adds only the connected components that no higher level has found.
"""
FLOOR_LOGIT = -6.0
SMOOTHING_MM = 1.6
"""The map is smoothed across slices by a Gaussian with this standard deviation."""
TEMPERATURE = 1.5
"""Logits are divided by this, so that scores near 1 still differ in two decimals."""
REACH = 0.15
"""A component joins a larger one if the gap on each axis is under this share of the larger one."""
MAX_LESIONS = 60
MIN_BACKGROUND_ML = 5.0
"""A component with a smaller volume than this is never cleared as background enhancement."""
DISTINCT_UPTAKE, DISTINCT_MM = 1.35, 2.0
"""Tissue is distinct if its relative enhancement exceeds `DISTINCT_UPTAKE` times the gland's.

The signals are first smoothed by a Gaussian with a standard deviation of `DISTINCT_MM`.
"""
MIN_DISTINCT = 0.3
"""A large component counts as background enhancement if less than this share of it is distinct."""


class MappedLesion(NamedTuple):
    box: Box
    score: float


def find_lesions(
    network: LiteNetwork,
    signals: Volume,
    searched: NDArray[np.bool_],
    voxel_mm: Point,
    background_uptake: float,
) -> list[MappedLesion]:
    """Run the network on a scan, and return its lesions from the highest score down.

    Args:
        network: The lesion network.
        signals: Its input, with axes [slice, row, column, channel]. The boxes are on this grid.
        searched: The mask within which to search, on the same grid.
        voxel_mm: The spacing of the grid's slices, rows and columns.
        background_uptake: The normal gland's enhancement as a share of its pre-contrast signal, or
            0 if that is not known.
    """
    if not searched.any():
        return []
    (window,) = ndimage.find_objects(searched.view(np.uint8))
    (logits,) = slice_logits(network, signals[window])
    logits = ndimage.gaussian_filter1d(logits.clip(FLOOR_LOGIT), SMOOTHING_MM / voxel_mm[0], axis=0)
    logits[~searched[window]] = FLOOR_LOGIT
    if background_uptake > 0:
        clear_background(logits, signals[window], voxel_mm, background_uptake)
    corner = [part.start for part in window]
    return [
        MappedLesion(Box(*(point(np.add(end, corner)) for end in box)), score)
        for box, score in lesions_in(logits)
    ]


def clear_background(logits: Volume, signals: Volume, voxel_mm: Point, uptake: float) -> None:
    """Suppress, in place, the large components of `logits` that are background enhancement.

    Most of such a component enhances little more than the normal gland, whose relative enhancement
    is `uptake`. Its distinct tissue stays, so that a cancer is not lost with its background.
    """
    labels, _ = ndimage.label(logits > LEVELS[0])
    for number, window in enumerate(ndimage.find_objects(labels), start=1):
        part = labels[window] == number
        if np.count_nonzero(part) * np.prod(voxel_mm) < 1000 * MIN_BACKGROUND_ML:
            continue
        pre, enhancement = (
            ndimage.gaussian_filter(signals[(*window, at)], np.divide(DISTINCT_MM, voxel_mm))
            for at in (0, 1)
        )
        distinct = enhancement > DISTINCT_UPTAKE * uptake * pre
        if distinct[part].mean() < MIN_DISTINCT:
            logits[window][part & ~ndimage.binary_opening(distinct, iterations=2)] = FLOOR_LOGIT


def lesions_in(logits: Volume) -> list[MappedLesion]:
    """Threshold a map into lesions, from the highest score down.

    Nearby components above the highest level are joined, because a large cancer may have several.
    """
    strong, *faint = (
        list(_parts(logits, *cuts)) for cuts in zip(LEVELS, (np.inf, *LEVELS[:-1]), strict=True)
    )
    joined: list[MappedLesion] = []
    for part in sorted(strong, key=lambda part: -np.prod(part.box.size)):
        host = next((at for at, each in enumerate(joined) if _reaches(each.box, part.box)), None)
        if host is None:
            joined.append(part)
        else:
            corners = np.array([*joined[host].box, *part.box])
            box = Box(point(corners.min(axis=0)), point(corners.max(axis=0)))
            joined[host] = MappedLesion(box, max(joined[host].score, part.score))
    found = [*joined, *(part for parts in faint for part in parts)]
    return sorted(found, key=lambda lesion: -lesion.score)[:MAX_LESIONS]


def _parts(logits: Volume, level: float, ceiling: float) -> Iterator[MappedLesion]:
    """Yield the connected components above `level` whose peak is not above `ceiling`."""
    labels, _ = ndimage.label(logits > level)
    for number, window in enumerate(ndimage.find_objects(labels), start=1):
        if (peak := logits[window][labels[window] == number].max()) <= ceiling:
            box = Box(point(part.start for part in window), point(part.stop for part in window))
            yield MappedLesion(box, float(expit(peak / TEMPERATURE)))


def _reaches(large: Box, small: Box) -> bool:
    gaps = np.maximum(np.subtract(small.start, large.stop), np.subtract(large.start, small.stop))
    return bool((gaps < REACH * np.array(large.size)).all())
