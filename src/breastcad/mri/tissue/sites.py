"""A scan's tissue divided into breast, axilla and chest wall.

A network marks the body and the chest. Beside the chest, the axilla is what lies both above the
nipple and behind the front of the pectoral muscle. The flank and the back count as chest wall, and
the rest is breast. Volumes are (slice, row, column), from feet to head and from front to back.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.geometry.grids import Point, point
from breastcad.geometry.resampling import Volume, resize
from breastcad.mri.tissue.chest import PIXEL_MM, chest_and_body

Voxels = NDArray[np.bool_]
SiteMap = NDArray[np.uint8]
Distances = NDArray[np.float64]

MIN_CHEST_LOGIT, MIN_BODY_LOGIT = 0.5, -1.0
"""Where the network is in doubt, tissue counts as breast, so that a finding keeps its score."""
BODY_LEVEL = 0.45
"""Where the body begins, from the signal of the air (0) to that of the breasts (1)."""
MIN_CHEST_ML = 20.0
WALL_MM = 15.0
"""The chest is searched to this depth, which takes in the muscles and leaves out the heart."""
ORGAN_LEVEL, ORGAN_MARGIN_MM = 0.4, 9.0
"""An organ enhances by this share of the most in the chest, and is left out with this margin."""
SKIN_MARGIN_MM = 6.0
AXILLA_ABOVE_MM, AXILLA_BEHIND_MM = (20.0, 40.0), (10.0, 0.0)
"""The axilla begins at the first height above the nipple. At each, it begins this far behind the
front of the chest."""
FLANK_BEHIND_MM, BACK_BEHIND_MM = 60.0, 100.0
"""Each begins this far behind the front of the chest."""
MIN_BREAST_HEIGHT_MM = 15.0
"""A breast stands at least this far out from the chest."""
APEX_MM = 30.0
"""The nipple is sought on the skin that is within this of the apex. That is the point which is
farthest from the chest and farthest forward, on average."""


class Site(IntEnum):
    """The labels of a mask. Zero is not searched."""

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
    labels: SiteMap
    nipples: list[Point | None]
    """Each breast's, from the patient's right, as shares of the field. None if it is not seen."""


def find_sites(pre: Volume, post: Volume, voxel_mm: Point, midline: float | None) -> Sites:
    """Label the voxels of a scan's first two phases.

    `midline` is a share of the field's width, or None if the field shows one breast.
    """
    before, after = at_working_size(pre, voxel_mm), at_working_size(post, voxel_mm)
    chest_logits, body_logits = chest_and_body(before, after)
    chest = _large_parts(chest_logits > MIN_CHEST_LOGIT)
    front = _front_rows(chest)
    behind_mm = (np.arange(chest.shape[1])[:, None] - front[:, None, None]) * PIXEL_MM
    body = _body(after, body_logits, chest)
    searched = _distance_mm(body) <= SKIN_MARGIN_MM
    # Far from the coil, fat can be as dark as air.
    searched |= _reached(searched, axis=1) & ((behind_mm > 0) | (body_logits > 0))
    # Where the field ends in front of the chest, its back stands in for it.
    back = np.broadcast_to(np.arange(chest.shape[1])[:, None] == chest.shape[1] - 1, chest.shape)
    height_mm = _distance_mm(chest if chest.any() else back)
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
    """Return the columns of each breast, from the patient's right."""
    if midline is None:
        return [slice(None)]
    return [slice(round(midline * columns)), slice(round(midline * columns), None)]


def resized_labels(labels: SiteMap, shape: tuple[int, ...]) -> SiteMap:
    """Carry labels to another grid of the same field, by the nearest voxel."""
    for axis, (old, new) in enumerate(zip(labels.shape, shape, strict=True)):
        labels = labels.take(((np.arange(new) + 0.5) * old / new).astype(int), axis)
    return labels


def working_shape(shape: tuple[int, ...], voxel_mm: Point) -> tuple[int, ...]:
    """Return the shape of the same field in voxels that are `PIXEL_MM` wide."""
    return tuple(np.maximum(1, (np.multiply(shape, voxel_mm) / PIXEL_MM).round()).astype(int))


def at_working_size(volume: Volume, voxel_mm: Point) -> Volume:
    return resize(volume, working_shape(volume.shape, voxel_mm))


def _distance_mm(mask: Voxels) -> Distances:
    if not mask.any():
        return np.full(mask.shape, np.inf)
    return np.asarray(ndimage.distance_transform_edt(~mask, sampling=PIXEL_MM))


def _reached(mask: Voxels, axis: int = 2) -> Voxels:
    return np.logical_or.accumulate(mask, axis=axis)


def _large_parts(mask: Voxels) -> Voxels:
    """Keep the large parts, with all that lies behind them."""
    parts, _ = ndimage.label(mask)
    sizes_ml = np.bincount(parts[mask], minlength=1) * PIXEL_MM**3 / 1000
    return _reached((sizes_ml >= max(MIN_CHEST_ML, sizes_ml.max() / 4))[parts], axis=1)


def _cavity(chest: Voxels, gain: Volume) -> Voxels:
    """Return the chest within its wall. Where the wall is thin, an enhancing organ shows it."""
    deep = _distance_mm(~chest) > WALL_MM
    if not deep.any():
        return deep
    organs = deep & (gain > ORGAN_LEVEL * np.percentile(gain[deep], 99.5))
    return deep | (chest & (_distance_mm(organs) <= ORGAN_MARGIN_MM))


def _body(post: Volume, logits: Volume, chest: Voxels) -> Voxels:
    """Keep what the network marks and is brighter than the air, with all that it encloses.

    The network alone takes ghosts and noisy air for tissue.
    """
    air, tissue = post[(logits < 0) & (post > 0)], post[(logits > 0) & ~chest]
    levels = [float(np.median(each)) if each.size else 0.0 for each in (air, tissue)]
    bright = (logits > MIN_BODY_LOGIT) & (post > np.interp(BODY_LEVEL, (0, 1), levels))
    # The back of the field closes a breast that it cuts.
    walled = np.pad(bright | chest, ((0, 0), (0, 1), (0, 0)), constant_values=True)
    in_plane = ndimage.generate_binary_structure(2, 1)[None]
    return np.asarray(ndimage.binary_fill_holes(walled, in_plane)[:, :-1])


def _front_rows(chest: Voxels) -> Distances:
    """Return each slice's first row in which the chest has a quarter of its greatest width."""
    widths = chest.sum(axis=2)
    is_wide = widths > widths.max(axis=1, keepdims=True) / 4
    return np.where(is_wide.any(axis=1), is_wide.argmax(axis=1), np.inf)


def _nipple(post: Volume, body: Voxels, height_mm: Distances) -> Point | None:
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
    return point(np.add(ndimage.center_of_mass((merits - 0.85 * merits.max()).clip(0)), 0.5))


def _within_field(nipple: Point | None, shape: tuple[int, ...]) -> Point | None:
    """A breast whose apex is at the edge of the field may go on beyond it."""
    if nipple is None or min(*nipple, *np.subtract(shape, nipple)) < 1:
        return None
    return point(np.divide(nipple, shape))
