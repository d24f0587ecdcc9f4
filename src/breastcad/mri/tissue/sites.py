"""This module labels a scan's tissue as breast, axilla or chest wall, and finds the nipples.

A network segments the body and the chest. The axilla is the tissue beside the chest that lies both
above the nipple and behind the front of the pectoral muscle. The flank and the back count as chest
wall, and the rest is breast. Volumes are (slice, row, column), from feet to head, from front to
back and from the patient's right to her left.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.geometry.grids import Point, point
from breastcad.geometry.morphology import Mask, distance_mm, filled_to_back
from breastcad.geometry.resampling import Volume, resize, shape_at
from breastcad.mri.tissue.chest import PIXEL_MM, chest_and_body

SiteMap = NDArray[np.uint8]
Distances = NDArray[np.float64]

MIN_CHEST_LOGIT, MIN_BODY_LOGIT = 0.5, -1.0
"""These thresholds count doubtful tissue as breast, so that a finding there keeps its score."""
BODY_LEVEL = 0.45
"""The body's threshold lies this far from the air's median signal (0) to the breasts' (1)."""
MIN_CHEST_ML = 20.0
WALL_MM = 15.0
"""The chest is searched to this depth, which includes the muscles and excludes the heart."""
ORGAN_LEVEL, ORGAN_MARGIN_MM = 0.4, 9.0
"""An organ is deep tissue with this fraction of the strongest enhancement deep in the chest.

It is left out of the search, with this margin.
"""
SKIN_MARGIN_MM = 6.0
AXILLA_ABOVE_MM, AXILLA_BEHIND_MM = (20.0, 40.0), (10.0, 0.0)
"""The axilla begins at the first of these heights above the nipple.

At each height, it begins the corresponding distance behind the front of the chest.
"""
FLANK_BEHIND_MM, BACK_BEHIND_MM = 60.0, 100.0
"""The flank and the back begin at these distances behind the front of the chest."""
MIN_BREAST_HEIGHT_MM = 15.0
"""A breast protrudes at least this far from the chest."""
NIPPLE_LEVEL = 0.85
"""The nipple is the centre of the skin that scores above this fraction of the highest score."""
APEX_MM = 30.0
"""The nipple is sought on the skin within this distance of the breast's apex.

The apex has the greatest mean of two distances: from the chest, and towards the front.
"""


class Site(IntEnum):
    """A Site is a label in the breast mask. Voxels with the label 0 are not searched."""

    BREAST = 1
    AXILLA = 2
    CHEST_WALL = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")

    @classmethod
    def of(cls, labels: SiteMap, weights: NDArray[np.floating] | None = None) -> "Site":
        """Return the site that holds most of these voxels, or most of their `weights`."""
        counts = np.bincount(labels.ravel(), None if weights is None else weights.ravel(), 4)
        return cls(int(counts[1:].argmax()) + 1)


class Sites(NamedTuple):
    """Sites holds a label for each voxel, which is a `Site` or 0, and the nipples' positions."""

    labels: SiteMap
    nipples: list[Point | None]
    """There is one for each breast, the patient's right first, and it is None if it is not seen.

    A position is (slice, row, column), in fractions of the field of view.
    """


def find_sites(pre: Volume, post: Volume, voxel_mm: Point, midline: float | None) -> Sites:
    """Label the voxels of a scan, given its pre-contrast and first post-contrast phase.

    The labels have the shape of `pre`. `midline` is a fraction of the width of the field of view,
    or None if that shows one breast.
    """
    shape = shape_at(pre.shape, voxel_mm, PIXEL_MM)
    before, after = resize(pre, shape), resize(post, shape)
    chest_logits, body_logits = chest_and_body(before, after)
    chest = _large_parts(chest_logits > MIN_CHEST_LOGIT)
    front = _front_rows(chest)
    behind_mm = (np.arange(chest.shape[1])[:, None] - front[:, None, None]) * PIXEL_MM
    body = _body(after, body_logits, chest)
    searched = distance_mm(body, PIXEL_MM) <= SKIN_MARGIN_MM
    # Far from the coil, fat can be as dark as air.
    searched |= _reached(searched, axis=1) & ((behind_mm > 0) | (body_logits > 0))
    # If the field of view ends in front of the chest, heights are measured from its last row.
    back = np.broadcast_to(np.arange(chest.shape[1])[:, None] == chest.shape[1] - 1, chest.shape)
    height_mm = distance_mm(chest if chest.any() else back, PIXEL_MM)
    is_beside = ~(_reached(chest) & _reached(chest[..., ::-1])[..., ::-1])
    labels = np.full(chest.shape, Site.BREAST, np.uint8)
    nipples: list[Point | None] = []
    for columns in side_columns(midline, chest.shape[2]):
        side = np.zeros_like(chest)
        side[..., columns] = True
        nipple = _nipple(after, body, height_mm * (side & (behind_mm < 0)))
        level = len(chest) / 2 if nipple is None else nipple[0]
        above_mm = (np.arange(len(chest))[:, None, None] - level) * PIXEL_MM
        is_above = above_mm > AXILLA_ABOVE_MM[0]
        is_behind = behind_mm >= np.interp(above_mm, AXILLA_ABOVE_MM, AXILLA_BEHIND_MM)
        labels[side & is_beside & is_above & is_behind] = Site.AXILLA
        labels[side & (behind_mm > np.where(is_above, BACK_BEHIND_MM, FLANK_BEHIND_MM))] = (
            Site.CHEST_WALL
        )
        nipples.append(_within_field(nipple, chest.shape))
    labels[chest] = Site.CHEST_WALL
    labels[~searched | _cavity(chest, after - before)] = 0
    return Sites(resized_labels(labels, pre.shape), nipples)


def side_columns(midline: float | None, columns: int) -> list[slice]:
    """Return the range of columns of each breast, the patient's right first.

    `midline` is a fraction of the number of `columns`. If it is None, there is a single range.
    """
    if midline is None:
        return [slice(None)]
    return [slice(round(midline * columns)), slice(round(midline * columns), None)]


def resized_labels(labels: SiteMap, shape: tuple[int, ...]) -> SiteMap:
    """Resample labels to another shape over the same field of view, by the nearest neighbour."""
    for axis, (old, new) in enumerate(zip(labels.shape, shape, strict=True)):
        labels = labels.take(((np.arange(new) + 0.5) * old / new).astype(int), axis)
    return labels


def _reached(mask: Mask, axis: int = 2) -> Mask:
    """Return the voxels that lie at or beyond a voxel of the mask, along `axis`."""
    return np.logical_or.accumulate(mask, axis=axis)


def _large_parts(mask: Mask) -> Mask:
    """Keep the mask's large connected components, and all the voxels that lie behind them."""
    parts, _ = ndimage.label(mask)
    sizes_ml = np.bincount(parts[mask], minlength=1) * PIXEL_MM**3 / 1000
    return _reached((sizes_ml >= max(MIN_CHEST_ML, sizes_ml.max() / 4))[parts], axis=1)


def _cavity(chest: Mask, enhancement: Volume) -> Mask:
    """Return the chest cavity: the chest deeper than `WALL_MM`, and a margin around its organs.

    Where the wall is thinner than that, an organ is recognised by its `enhancement`.
    """
    deep = distance_mm(~chest, PIXEL_MM) > WALL_MM
    if not deep.any():
        return deep
    organs = deep & (enhancement > ORGAN_LEVEL * np.percentile(enhancement[deep], 99.5))
    return deep | (chest & (distance_mm(organs, PIXEL_MM) <= ORGAN_MARGIN_MM))


def _body(post: Volume, logits: Volume, chest: Mask) -> Mask:
    """Return the voxels that the network marks and that are brighter than air, with holes filled.

    The network alone mistakes ghosting artefacts and noisy air for tissue.
    """
    air, tissue = post[(logits < 0) & (post > 0)], post[(logits > 0) & ~chest]
    levels = [float(np.median(each)) if each.size else 0.0 for each in (air, tissue)]
    bright = (logits > MIN_BODY_LOGIT) & (post > np.interp(BODY_LEVEL, (0, 1), levels))
    return filled_to_back(bright | chest)


def _front_rows(chest: Mask) -> Distances:
    """Return each slice's first row in which the chest has over a quarter of its greatest width."""
    widths = chest.sum(axis=2)
    is_wide = widths > widths.max(axis=1, keepdims=True) / 4
    return np.where(is_wide.any(axis=1), is_wide.argmax(axis=1), np.inf)


def _nipple(post: Volume, body: Mask, height_mm: Distances) -> Point | None:
    """Find the skin near the breast's apex under which the tissue is brightest.

    The nipple is thicker than skin, it enhances, and the gland converges on it.
    """
    parts, count = ndimage.label(body & (height_mm >= MIN_BREAST_HEIGHT_MM))
    if not count:
        return None
    breast = parts == np.bincount(parts[parts > 0]).argmax()
    apex_mm = (height_mm - PIXEL_MM * np.arange(body.shape[1])[:, None]) / 2
    nearness = (1 - (apex_mm[breast].max() - apex_mm) / APEX_MM).clip(0)
    skin = breast & ~ndimage.binary_erosion(body)
    merits = skin * nearness * ndimage.gaussian_filter(post, 1)
    if not merits.max() > 0:
        return None
    return point(
        np.add(ndimage.center_of_mass((merits - NIPPLE_LEVEL * merits.max()).clip(0)), 0.5)
    )


def _within_field(nipple: Point | None, shape: tuple[int, ...]) -> Point | None:
    """Return the nipple's position in fractions of the field of view, or None at the field's edge.

    A breast whose apex is at the edge may continue beyond it.
    """
    if nipple is None or min(*nipple, *np.subtract(shape, nipple)) < 1:
        return None
    return point(np.divide(nipple, shape))
