"""This module segments the breast and the pectoral muscle, and puts the chest wall on the left."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.dicom.pixels import MAX_PIXELS_A_SIDE
from breastcad.errors import UnusableError
from breastcad.mammography.index.manifest import LARGEST_IMAGE_MM
from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.filters import FloatImage, Mask, Points
from breastcad.mammography.prepare.loading.images import DisplayedMammogram
from breastcad.mammography.prepare.muscle import distance_from_muscle

ANATOMY_MM = 0.8
"""The breast and the muscle are segmented at this pixel size."""
SMALLEST_BREAST_MM2 = 500
NECK_MM = 6.0
"""Anything joined to the breast by a neck under twice this wide is tape, a label or film edge."""
CHEST_WALL_MM = 8.0
"""An edge of the breast this near to its back is the film's, not skin."""
BREAST_LEVEL, CORE_LEVEL = 0.03, 0.25
"""A pixel is part of the breast, or of its bright core, once it is this share of the way from the
air's grey to the tissue's."""
MAX_FOG = 0.06
"""A film's air is uneven by half its own grey, up to this share of the way to the tissue's grey."""
LABEL_MARGIN_PX = 3
"""A label is a bright spot more than this far from the core. It is widened by as much."""
MAX_TORN_SHARE = 0.02
"""If removing the labels takes more than this share of the breast, they may have been tissue."""
MAX_LABEL_SHARE = 0.12
"""A label that touches the breast on a film is smaller than this share of the two together."""
HALF_LEVEL = 0.5 / 255
"""Two greys that differ by less than this are the same in an 8-bit image."""
BLACK, WHITE = HALF_LEVEL, 1 - HALF_LEVEL
MAX_BLACK_SHARE = 0.02
"""An image with less black than this outside its all-black rows has grey air, and is padded."""
MIN_SKIN = 0.23
"""A digital image's skin has this share of the tissue's grey. On a film it fades into the air."""
TRIM_MARGIN_MM = 12.0
MUSCLE_BLUR_PX, MUSCLE_WALL_PX = 1.5, 4
"""The muscle's edge is sought after a blur of this SD, and this far from the chest wall."""
MUSCLE_DEPTH_MM = 8.0
"""Nearer the skin than this, the breast's own darkening would pass for the muscle's edge."""


@dataclass(frozen=True)
class Breast:
    """A Breast is a segmented mammogram on the working grid, with its chest wall on the left."""

    pixels: FloatImage
    """The grey levels run from 0 to 1."""
    pixel_mm: float
    depth: FloatImage
    """This is each pixel's depth below the skin in mm. It is negative in the air."""
    mask: Mask
    """The mask covers the breast and its pectoral muscle, but no labels."""
    from_muscle: FloatImage
    """This is the distance in mm in front of the muscle's edge or, if nearer, the chest wall."""
    mirrored: bool
    image: DisplayedMammogram
    """This is the image as delivered, before any resampling or flipping."""

    @property
    def tissue(self) -> Mask:
        """Return the mask of the breast without its muscle."""
        return self.mask & (self.from_muscle > 0)

    def trimmed(self) -> "Breast":
        """Crop the air in front of and below the breast, for speed. Coordinates do not change."""
        box = filters.corner_box(self.mask, round(TRIM_MARGIN_MM / self.pixel_mm))
        planes = ("pixels", "depth", "mask", "from_muscle")
        return replace(self, **{name: getattr(self, name)[box].copy() for name in planes})

    def crop(self, image: NDArray[Any]) -> NDArray[Any]:
        """Crop an image of the whole working grid to the size of this trimmed breast."""
        return image[: self.mask.shape[0], : self.mask.shape[1]]

    def shows(self, points: Points) -> Mask:
        """Return whether each of a 2D array of (x, y) points lies on the breast."""
        x, y = (points[..., axis].astype(np.float32) for axis in (0, 1))
        return np.asarray(cv2.remap(self.mask.view(np.uint8), x, y, cv2.INTER_NEAREST), bool)

    def delivered_points(self, points: Points) -> Points:
        """Map (x, y) points from the untrimmed working grid to pixels of the delivered image."""
        if self.mirrored:
            points = np.stack([self.pixels.shape[1] - 1 - points[..., 0], points[..., 1]], axis=-1)
        orientation = self.image.orientation
        shape = orientation.upright(self.image.pixels).shape
        points = filters.regrid(points, self.pixels.shape, shape)
        return orientation.delivered_points(points, shape[0])

    def turned(self, image: NDArray[Any]) -> NDArray[Any]:
        """Turn an image from the working orientation to the delivered one, without resizing it."""
        return self.image.orientation.delivered(image[:, ::-1] if self.mirrored else image)

    def on_grid(self, delivered: NDArray[Any]) -> FloatImage:
        """Resample an image of the delivered shape and orientation onto the working grid."""
        resized = filters.resize(self.image.orientation.upright(delivered), self.mask.shape)
        return resized[:, ::-1] if self.mirrored else resized


def find_breast(image: DisplayedMammogram, working_mm: float, oblique: bool) -> Breast:
    """Segment the breast in a displayed image, on a grid whose pixels are `working_mm` wide.

    The pectoral muscle is looked for only in an `oblique` (MLO) view. The message of an
    UnusableError lacks its subject, so the caller must put the image's name before it.
    """
    _refuse_oversize(image, working_mm)
    white = np.iinfo(image.pixels.dtype).max
    upright = np.ascontiguousarray(image.orientation.upright(image.pixels))
    working: FloatImage = filters.rescale(upright, image.pixel_mm / working_mm) / white
    small = filters.rescale(working, working_mm / ANATOMY_MM)
    mask = _silhouette(small)
    if mask.sum() * ANATOMY_MM**2 < SMALLEST_BREAST_MM2:
        raise UnusableError("shows no breast. Check the image and its pixel size.")
    if mirrored := _faces_left(small, mask):
        working, small, mask = working[:, ::-1].copy(), small[:, ::-1], mask[:, ::-1]
    wall = int(mask.any(axis=0).argmax())
    depth = _depth(mask, wall)
    off_wall = np.arange(mask.shape[1]) >= wall + MUSCLE_WALL_PX
    inner = mask & (depth > MUSCLE_DEPTH_MM) & off_wall & oblique
    smooth = filters.blur_within(small, mask, MUSCLE_BLUR_PX)
    from_muscle = distance_from_muscle(smooth, inner, wall, ANATOMY_MM)
    return Breast(
        working,
        working_mm,
        depth=filters.resize(depth, working.shape),
        mask=filters.resize(mask, working.shape) > 0.5,
        from_muscle=filters.resize(from_muscle, working.shape),
        mirrored=mirrored,
        image=image,
    )


def _refuse_oversize(image: DisplayedMammogram, working_mm: float) -> None:
    longest = min(LARGEST_IMAGE_MM, MAX_PIXELS_A_SIDE * working_mm)
    if (length := max(image.pixels.shape) * image.pixel_mm) > longest:
        raise UnusableError(
            f"is {length:.0f} mm long at {image.pixel_mm:g} mm a pixel, past the limit of "
            f"{longest:.0f} mm. Check its pixel size."
        )


def _silhouette(image: FloatImage) -> Mask:
    """Return the largest area that is brighter than the air, without labels that touch it.

    A label on a film looks like dense tissue behind black fat in a digital image. So the area is
    found twice: without any bright spot that lies apart from the core, and without only those that
    are pure white. The second is used if it is clearly larger, and the image seems to be digital.
    """
    threshold = filters.otsu(image)
    bright = image > threshold
    if not bright.any() or bright.all():
        return np.zeros(image.shape, bool)
    air, tissue = _air_level(image, threshold), float(np.median(image[bright]))
    span = tissue - air
    core = filters.morph(_body(image > air + CORE_LEVEL * span), cv2.MORPH_DILATE, LABEL_MARGIN_PX)
    labels = filters.morph((image > tissue) & ~core, cv2.MORPH_DILATE, LABEL_MARGIN_PX)
    fog = min(air / 2, MAX_FOG * span)
    above_air = image > air + fog + BREAST_LEVEL * span
    body = _body(above_air & ~labels)
    whole = _within_skin(above_air & ~_burnt_in(labels, image, tissue))
    torn = (whole & ~body).sum() / max(1, whole.sum())
    if torn > MAX_LABEL_SHARE and air < BLACK:
        return whole
    is_torn = torn > MAX_TORN_SHARE and _skin_contrast(image - air, whole) > MIN_SKIN * span
    return whole if is_torn else body


def _air_level(image: FloatImage, threshold: float) -> float:
    """Return the commonest grey up to Otsu's `threshold`, apart from any padding.

    Padding is blacker than a film's air. A column may be padding if nine tenths of it are under a
    quarter of the threshold.
    """
    columns = np.quantile(image, 0.9, axis=0) > threshold / 4
    return _mode(image[(image <= threshold) & columns & ~_padded_rows(image, columns)[:, None]])


def _padded_rows(image: FloatImage, columns: Mask) -> Mask:
    """Return the all-black rows if they are padding: the others have little black in `columns`."""
    is_black = image[:, columns] < BLACK
    rows = is_black.all(axis=1)
    return np.asarray(rows & (is_black[~rows].sum() < MAX_BLACK_SHARE * is_black[~rows].size))


def _burnt_in(labels: Mask, image: FloatImage, tissue: float) -> Mask:
    """Return the pieces of `labels` in which most pixels brighter than `tissue` are pure white."""
    count, found = cv2.connectedComponents(labels.view(np.uint8))
    pieces = np.asarray(found, np.intp)
    white, bright = (
        np.bincount(pieces[image > level], minlength=count) for level in (WHITE, tissue)
    )
    return np.asarray(labels & (white > bright / 2)[pieces])


def _within_skin(above_air: Mask) -> Mask:
    """Return the largest bright area, filled in between its skin and its chest wall."""
    body = _body(filters.morph(above_air, cv2.MORPH_CLOSE, 2))
    if not (columns := np.flatnonzero(body.any(axis=0))).size:
        return body
    first, last = columns[[0, -1]]
    is_left = body[:, first : first + 3].sum() > body[:, max(0, last - 2) : last + 1].sum()
    wall = first if is_left else last
    rows = np.flatnonzero(body[:, max(0, wall - 4) : wall + 5].any(axis=1))
    body[rows[0] : rows[-1] + 1, wall] = True
    return filters.fill(filters.contours(body)[:1], body.shape)


def _skin_contrast(image: FloatImage, body: Mask) -> float:
    """Return the grey level that three quarters of the outline reach within two pixels."""
    brightest = cv2.dilate(image, np.ones((5, 5), np.uint8))
    rim = brightest[body & (filters.distance_inside(body) < 1.5)]
    return float(np.quantile(rim, 0.25)) if rim.size else 0.0


def _mode(values: FloatImage) -> float:
    """Return the mode: the middle of the narrowest tenth of the values, or the lightest if tied."""
    if not values.size:
        return 0
    quantiles = np.quantile(values, np.linspace(0, 1, 21))
    widths = quantiles[2:] - quantiles[:-2]
    return float(quantiles[1:-1][widths <= widths.min() + HALF_LEVEL][-1])


def _body(mask: Mask) -> Mask:
    """Return the largest part of `mask`, without holes or thin appendages."""
    solid = filters.morph(mask, cv2.MORPH_CLOSE, 1)
    opened = filters.morph(np.pad(solid, 1), cv2.MORPH_OPEN, round(NECK_MM / ANATOMY_MM))
    body = filters.fill(filters.contours(opened[1:-1, 1:-1])[:1], mask.shape)
    # The opening also rounded off the nipple and the corners.
    return body | (filters.morph(body, cv2.MORPH_DILATE, 4) & solid)


def _faces_left(image: FloatImage, mask: Mask) -> bool:
    """Return whether the chest wall, where a breast is tallest and thickest, is on the right."""
    columns = (np.sqrt(image) * mask).sum(axis=0)[mask.any(axis=0)]
    quarter = len(columns) // 4
    return bool(columns[:quarter].sum() < columns[-quarter:].sum())


def _depth(mask: Mask, wall: int) -> FloatImage:
    """Return the signed distance in mm below the skin. `wall` is the chest wall's column."""
    body = mask.copy()
    back = wall + round(CHEST_WALL_MM / ANATOMY_MM)
    body[:, :back] = np.logical_or.accumulate(mask[:, :back][:, ::-1], axis=1)[:, ::-1]
    signed = filters.distance_inside(body) - filters.distance_inside(~body)
    return filters.blur(signed * ANATOMY_MM, 1.0)
