"""This module makes a breast mask from the body's outline, leaving out the chest cavity.

The cavity is modelled on each slice as a half ellipse behind the sternum, and is extended by the
organs that enhance. The thickness of the chest wall comes from the distance between the skin and
those organs. Everything else is kept, the pectoral muscles and the axillae included.

Volumes are (slice, row, column), with rows from front to back. Lengths are in millimetres.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.geometry.grids import Grid, Point
from breastcad.geometry.morphology import Mask, distance_mm, filled_to_back
from breastcad.geometry.resampling import Volume, resize, shape_at
from breastcad.mri.tissue.body import brighter_than_air, hollow_depths

Values = NDArray[np.float64]

WORKING_MM = 3.0
MIN_FIELD_MM = 120.0
"""A smaller field of view cannot show both a breast and the organs of the chest."""
TISSUE_LEVEL = 0.4
"""Tissue is brighter than this fraction of the median of the voxels above the mean."""
MIN_BODY_PART = 0.05
"""A separate object with less than this fraction of the body's volume is a marker or artefact."""
SKIN_MARGIN_MM = 6.0

MIN_TRUNK_MM = 240.0
"""Tissue that is narrower than this is one side of the body, unless it has a cleft."""
MIN_CLEFT_MM = 15.0
MAX_CLEFT_OFFSET_MM = 50.0
"""The cleft between the breasts lies within this distance of the middle of the trunk.

Farther out, a cleft is the gap between a breast and an arm.
"""
MAX_STERNUM_SLOPE_MM = 15.0
"""Skin more than this far in front of the sternum's usual level belongs to breasts that touch."""

USUAL_HALF_WIDTH_MM, MAX_HALF_WIDTH_MM = 150.0, 170.0
INNER_WIDTH, OUTER_WIDTH = 0.75, 0.92
"""These are the cavity's least and greatest width, as fractions of the trunk's width."""
MEDIASTINUM_WIDTH = 0.3
"""Above the heart, the great vessels come closer to the skin within this fraction of the width."""
CAVITY_DEPTH_MM = 90.0
"""This is the distance from the back of the sternum to the level at which the cavity is widest."""
MIN_WALL_MM, DEFAULT_WALL_MM = 12.0, 45.0
WALL_THINNING_MM = 10.0
"""The chest wall may be this much thinner over an organ and over the great vessels."""
ORGAN_LEVEL = 0.3
"""An organ enhances by at least this fraction of what the brightest large structure does."""
ORGAN_RADIUS_MM = 4.5
MIN_ORGAN_ML, MIN_HEART_ML = 4.0, 25.0
ORGAN_MARGIN_MM = 3.0


class BreastMask(NamedTuple):
    searched: Mask
    """These are the voxels to search, on the grid of the volumes that the mask was made from."""
    midline: float | None
    """This is the body's midline as a fraction of the image's width, or None if it is not seen."""


class _Midline(NamedTuple):
    from_edge_mm: float
    bilateral: bool


class _Chest(NamedTuple):
    midline_mm: float
    half_width_mm: float
    sternum_mm: Values
    """For each slice, this is the distance from the image's front to the skin over the sternum."""
    bilateral: bool

    def depth(self, shape: tuple[int, ...], width: float) -> Values:
        """Return how far each voxel lies behind an ellipse that touches the skin over the sternum.

        `width` is the ellipse's width as a fraction of the trunk's.
        """
        rows, columns = (_centres(count) for count in shape[1:])
        across = np.abs(columns - self.midline_mm) / (width * self.half_width_mm)
        curve = CAVITY_DEPTH_MM * (1 - np.sqrt(1 - across.clip(max=1) ** 2))
        return np.asarray(rows[:, None] - self.sternum_mm[:, None, None] - curve)


def breast_mask(pre: Volume, post: Volume, voxel_mm: Point) -> BreastMask:
    """Return the tissue to search, given the pre-contrast and the first post-contrast phase."""
    if pre.shape[1] * voxel_mm[1] < MIN_FIELD_MM:
        return BreastMask(np.ones(pre.shape, bool), None)
    shape = shape_at(pre.shape, voxel_mm, WORKING_MM)
    before, after = resize(pre, shape), resize(post, shape)
    body = _body(before)
    searched = distance_mm(body, WORKING_MM) <= SKIN_MARGIN_MM
    chest = _find_chest(body)
    if chest:
        # Far from the coil, the axillae can be as dark as air.
        behind = _centres(shape[1])[:, None] >= chest.sternum_mm[:, None, None]
        searched |= np.logical_or.accumulate(searched & behind, axis=1)
        # Uncorrected, a change of receiver gain would make the chest wall look like an organ.
        tissue = body & (before > before.mean())
        gain = np.percentile(after[tissue] / before[tissue], 30) if tissue.any() else 1
        searched &= ~_cavity(chest, after - np.float32(gain) * before)
    midline = _midline_share(chest, shape[2])
    return BreastMask(resize(searched.astype(np.float32), pre.shape) >= 0.5, midline)


def find_midline(pre: Volume, voxel_mm: Point) -> float | None:
    """Return the midline as a fraction of the image's width, or None unless both sides are seen."""
    if pre.shape[1] * voxel_mm[1] < MIN_FIELD_MM:
        return None
    shape = shape_at(pre.shape, voxel_mm, WORKING_MM)
    return _midline_share(_find_chest(_body(resize(pre, shape))), shape[2])


def is_searched(mask: NDArray[np.bool_ | np.uint8], grid: Grid, place: Point) -> bool:
    """Return whether a place on `grid` lies in a mask that covers the same field of view."""
    voxel = (np.divide(place, grid.shape) * mask.shape).astype(int)
    return bool(mask[tuple(voxel.clip(0, np.subtract(mask.shape, 1)))])


def _centres(count: int) -> Values:
    return (np.arange(count) + 0.5) * WORKING_MM


def _midline_share(chest: _Chest | None, columns: int) -> float | None:
    return chest.midline_mm / (columns * WORKING_MM) if chest and chest.bilateral else None


def _body(pre: Volume) -> Mask:
    """Return a mask of the tissue and what it encloses: suppressed fat, implants and lungs."""
    typical = np.median(pre[brighter_than_air(pre)])
    # If the first rows hold tissue and not air, the clip keeps the threshold below most tissue.
    air = np.percentile(pre[:, :2], 90)
    level = np.clip(1.3 * air, TISSUE_LEVEL * typical, 1.5 * TISSUE_LEVEL * typical)
    parts, _ = ndimage.label(ndimage.maximum_filter(pre, 3) >= level / 2)
    tissue = pre >= level
    # Skin alone fills a third of a 3 × 3 × 3 neighbourhood, and specks of noise fill less.
    tissue &= ndimage.uniform_filter(tissue.astype(np.float32), 3) > 0.25
    sizes = np.bincount(parts[tissue], minlength=parts.max() + 1)
    tissue &= (sizes >= MIN_BODY_PART * sizes.max())[parts]
    return filled_to_back(tissue)


def _find_chest(body: Mask) -> _Chest | None:
    """Estimate the trunk's position and size from the outline of the skin, if that is possible."""
    field_mm = body.shape[1] * WORKING_MM
    skin_mm = np.where(body.any(axis=1), body.argmax(axis=1) * WORKING_MM, field_mm)
    profile = ndimage.median_filter(np.percentile(skin_mm, 35, axis=0), 3)
    filled = np.flatnonzero(profile < field_mm)
    if not filled.size:
        return None
    first, last = filled[[0, -1]]
    width_mm = (last + 1 - first) * WORKING_MM
    midline = _midline(profile[first : last + 1])
    if midline is None:
        return None
    midline_mm = first * WORKING_MM + midline.from_edge_mm
    central = np.abs(_centres(len(profile)) - midline_mm) <= 3 * WORKING_MM
    sternum_mm = skin_mm[:, central].max(axis=1)
    sternum_mm = sternum_mm.clip(min=np.percentile(sternum_mm, 80) - MAX_STERNUM_SLOPE_MM)
    sternum_mm = ndimage.median_filter(sternum_mm, 7, mode="nearest")
    # The field of view may cut the trunk, which is then wider than it looks.
    is_whole = width_mm >= MIN_TRUNK_MM and first > 0 and last < len(profile) - 1
    half_width_mm = np.clip(width_mm / 2, 0 if is_whole else USUAL_HALF_WIDTH_MM, MAX_HALF_WIDTH_MM)
    return _Chest(midline_mm, half_width_mm, sternum_mm, midline.bilateral)


def _midline(profile: Values) -> _Midline | None:
    """Find the midline from `profile`, the skin's distance from the front in each column."""
    columns_mm, width_mm = _centres(len(profile)), len(profile) * WORKING_MM
    clefts_mm = _clefts(profile)
    if width_mm >= MIN_TRUNK_MM:
        central = (mm for mm in clefts_mm if abs(mm - width_mm / 2) <= MAX_CLEFT_OFFSET_MM)
        return _Midline(next(central, width_mm / 2), bilateral=True)
    if clefts_mm:
        return _Midline(clefts_mm[0], bilateral=True)
    # The scan shows one side. The skin recedes farther laterally than towards the sternum.
    medial = 0 if profile[0] < profile[-1] else -1
    if width_mm < MIN_FIELD_MM or profile[medial] - profile.min() < 2 * MIN_CLEFT_MM:
        return None
    return _Midline(float(columns_mm[medial]), bilateral=False)


def _clefts(profile: Values) -> list[float]:
    """Return the centres (mm) of the hollows in the skin's profile, the deepest first."""
    depths = hollow_depths(profile)
    hollows, count = ndimage.label(depths >= MIN_CLEFT_MM)
    floors = [np.where(hollows == label, depths, 0) for label in range(1, count + 1)]
    return [
        float(_centres(len(profile))[floor >= 0.8 * floor.max()].mean())
        for floor in sorted(floors, key=lambda floor: -floor.max())
    ]


def _cavity(chest: _Chest, enhancement: Volume) -> Mask:
    inner, outer = (chest.depth(enhancement.shape, width) for width in (INNER_WIDTH, OUTER_WIDTH))
    organs, sizes_ml = _enhancing_parts(enhancement, outer > MIN_WALL_MM)
    wall_mm = _wall_mm(chest, organs, sizes_ml, outer)
    if wall_mm is None:
        # With no organ to go by, the sternum is certain to be seen only in a scan of both sides.
        return inner > DEFAULT_WALL_MM if chest.bilateral else np.zeros(inner.shape, bool)
    labels = np.arange(len(sizes_ml))
    is_organ = np.asarray(ndimage.mean(outer > wall_mm, organs, labels)) > 0.5
    is_organ &= (sizes_ml >= MIN_ORGAN_ML) & (labels > 0)
    near_organs = distance_mm(is_organ[organs], WORKING_MM) <= ORGAN_MARGIN_MM + ORGAN_RADIUS_MM
    cavity = (inner > wall_mm) | (
        near_organs & (outer > max(wall_mm - WALL_THINNING_MM, MIN_WALL_MM))
    )
    upper_wall_mm = max(wall_mm - WALL_THINNING_MM, min(wall_mm, DEFAULT_WALL_MM / 2))
    cavity |= chest.depth(enhancement.shape, MEDIASTINUM_WIDTH) > upper_wall_mm
    return np.logical_or.accumulate(cavity, axis=1)


def _enhancing_parts(enhancement: Volume, behind: Mask) -> tuple[NDArray[np.int32], Values]:
    """Label the cores of the thick enhancing structures, and return each label's volume in ml."""
    smooth = ndimage.uniform_filter(enhancement, 3)
    level = ORGAN_LEVEL * np.percentile(smooth[behind], 99.5) if behind.any() else 0
    enhancing = behind & (smooth > level) & (level > 0)
    labels, _ = ndimage.label(distance_mm(~enhancing, WORKING_MM) > ORGAN_RADIUS_MM)
    return labels, np.bincount(labels.ravel()) * WORKING_MM**3 / 1000


def _wall_mm(
    chest: _Chest, organs: NDArray[np.int32], sizes_ml: Values, depth: Values
) -> float | None:
    """Return the distance from the skin to the front of the heart or liver, if either is seen."""
    largest_ml = sizes_ml[1:].max(initial=0)
    if largest_ml < MIN_HEART_ML:
        return None
    major = (sizes_ml >= largest_ml / 4)[organs] & (organs > 0)
    return max(float(np.percentile(depth[major], 0.5)) - ORGAN_RADIUS_MM, MIN_WALL_MM)
