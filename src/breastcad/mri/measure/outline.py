"""This module outlines a lesion as the voxels that reach half of its enhancement.

That is the full width at half maximum, at which a blurred edge lies where the true one does.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from breastcad.geometry.grids import Point
from breastcad.geometry.morphology import Mask
from breastcad.geometry.resampling import Volume

SMOOTHING_MM = 0.6
PEAK_PERCENTILE = 98
TYPICAL_PERCENTILE = 65
"""A lesion's typical enhancement is this percentile of its voxels above the current level."""
ITERATIONS = 4
NECK = 0.35
"""Parts thinner than this fraction of the lesion's thickest part, such as vessels, are cut off."""
MAX_NECK_MM = 2.5
MIN_PART = 0.25
"""A separate part belongs to the lesion if it has this fraction of the main part's volume.

Both volumes are counted within the finding's box.
"""


class LesionOutline(NamedTuple):
    voxels: Mask
    """These are the lesion's voxels, including any core that does not enhance."""
    sampled: Mask
    """These are the enhancing voxels away from the edge, in which the kinetics are measured."""


def outline(enhancement: Volume, box: Mask, free: Mask, voxel_mm: Point) -> LesionOutline:
    """Outline the lesion in the mask `box`, using only the `free` voxels.

    The three arrays have one shape and extend beyond the box, as the outline may.
    """
    smooth = ndimage.gaussian_filter(enhancement, np.divide(SMOOTHING_MM, voxel_mm))
    seeds = box & free
    if not seeds.any():
        return LesionOutline(seeds, seeds)
    enhancing = free & (smooth >= _half_maximum(smooth, seeds))
    lesion = _main_parts(_without_vessels(_filled(enhancing), seeds, voxel_mm), seeds)
    lesion = _filled(lesion) & free
    interior = ndimage.binary_erosion(lesion & enhancing)
    return LesionOutline(lesion, interior if interior.any() else lesion & enhancing)


def _half_maximum(enhancement: Volume, seeds: Mask) -> float:
    """Return the level halfway between the lesion's typical enhancement and its surroundings'."""
    inside = enhancement[seeds]
    peak = np.percentile(inside, PEAK_PERCENTILE)
    level = min(peak, peak / 2)
    for _ in range(ITERATIONS):
        around = enhancement[enhancement < level]
        background = np.median(around) if around.size else level
        level = (np.percentile(inside[inside >= level], TYPICAL_PERCENTILE) + background) / 2
    return float(level)


def _filled(mask: Mask) -> Mask:
    """Fill the holes that are enclosed in at least two of the three orthogonal planes.

    This fills the core of a rim-enhancing lesion even if the rim is open at one end.
    """
    planes = (np.expand_dims(ndimage.generate_binary_structure(2, 1), axis) for axis in range(3))
    enclosed = np.sum([ndimage.binary_fill_holes(mask, plane) for plane in planes], axis=0)
    return np.asarray(enclosed >= 2)


def _without_vessels(mask: Mask, seeds: Mask, voxel_mm: Point) -> Mask:
    """Remove thin parts by a morphological opening.

    The dilation reaches one voxel farther than the erosion, which keeps corners and lobes.
    """
    if mask.all():
        return mask
    depth_mm = ndimage.distance_transform_edt(mask, voxel_mm)
    neck_mm = min(NECK * depth_mm[seeds].max(), MAX_NECK_MM)
    core = _main_parts(depth_mm > neck_mm, seeds)
    reach_mm = neck_mm + max(voxel_mm)
    return np.asarray(mask & (ndimage.distance_transform_edt(~core, voxel_mm) <= reach_mm))


def _main_parts(mask: Mask, seeds: Mask) -> Mask:
    labels, count = ndimage.label(mask)
    sizes = np.bincount(labels[seeds & mask], minlength=count + 1)
    return np.asarray((sizes >= max(MIN_PART * sizes.max(), 1))[labels])
