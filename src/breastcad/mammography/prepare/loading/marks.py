"""This module turns a radiologist's circles, boxes, masks and outlines into areas of an image."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.errors import UnusableError
from breastcad.mammography.index.manifest import (
    BoxMark,
    CircleMark,
    ImageSource,
    Label,
    MaskMark,
    OutlineMark,
    Pair,
)
from breastcad.mammography.prepare.cropped_mask import CroppedMask, fill_polygon
from breastcad.mammography.prepare.filters import Mask
from breastcad.mammography.prepare.loading.images import DisplayPixels, is_dicom, read_pixels

SPECK = 0.003
"""A piece of a mask is noise unless it exceeds this share of the long side (about 1 mm)."""
MAX_MASS_NUMBER = 32
"""A mask with no higher value is a label map, which numbers its masses from 1."""
MAX_GREY = 0.02
"""This share of a mask's pixels may be neither dark nor bright, since JPEG blurs edges."""
JPEG_ECHOES = np.ones((17, 17), np.uint8)
"""JPEG works in blocks of 8 pixels, so a bright pixel leaves faint echoes within this square."""
EVEN_PATCH = np.ones((5, 5), np.uint8)
"""A faint area is a mass if its grey varies by at most a quarter over a patch of this shape."""
MAX_STRETCH = 0.02
"""An overlay's aspect ratio may differ from its image's by this share."""


@dataclass(frozen=True)
class Mark(CroppedMask):
    """A Mark is one marked mass, in pixels of the recent image as delivered."""

    label: Label
    x: float
    y: float
    diameter_px: float
    """This is the diameter of the circle, or of a circle with the same area.

    For a box, the area is that of the inscribed ellipse.
    """

    def mask(self, shape: tuple[int, ...]) -> Mask:
        """Return the mark as a full-size mask. `shape` must be the one that it was read for."""
        mask = np.zeros(shape, bool)
        self.crop(mask)[:] = self.inside
        return mask

    @property
    def outline(self) -> list[tuple[float, float]]:
        """Return the `boundary` with its origin at the first pixel's corner, not at its centre."""
        return [(x, y) for x, y in (self.boundary + 0.5).tolist()]

    def iou(self, other: "Mark") -> float:
        """Return the intersection over union of the two marks' pixels."""
        corners = [np.array([mark.top, mark.left]) for mark in (self, other)]
        start = np.maximum(*corners)
        size = (
            np.minimum(corners[0] + self.inside.shape, corners[1] + other.inside.shape) - start
        ).clip(0)
        first, second = (
            mark.inside[row : row + size[0], column : column + size[1]]
            for mark, (row, column) in zip((self, other), start - corners, strict=True)
        )
        shared = np.count_nonzero(first & second) if size.all() else 0
        return float(shared / (self.inside.sum() + other.inside.sum() - shared))


def mark_at(marks: Sequence[Mark], x: float, y: float) -> int | None:
    """Return the index of the nearest mark that contains the point, or None if none does."""
    holding = [index for index, mark in enumerate(marks) if mark.contains(x, y)]
    return min(holding, key=lambda i: math.hypot(marks[i].x - x, marks[i].y - y), default=None)


def read_marks(pair: Pair, shape: tuple[int, ...]) -> list[Mark]:
    """Return the pair's marks on a recent image whose `shape` is (rows, columns).

    Raise UnusableError if any mark does not fit the image.
    """
    marks = []
    for drawn in pair.marks:
        match drawn:
            case CircleMark():
                marks.append(_from_circle(drawn, shape, pair.recent.name))
            case BoxMark():
                marks.append(_from_box(drawn, shape, pair.recent.name))
            case MaskMark():
                marks.extend(_from_mask(drawn, shape, pair.recent))
            case OutlineMark():
                marks.append(_from_outline(drawn, shape, pair.recent.name))
    return marks


def _from_circle(circle: CircleMark, shape: tuple[int, ...], image: str) -> Mark:
    x, y, radius = circle.x, circle.y, circle.radius
    _refuse_outside(circle.label, x, y, shape, image)
    top, left = (max(0, math.floor(centre - radius)) for centre in (y, x))
    rows = np.arange(top, min(shape[0], math.ceil(y + radius) + 1))
    columns = np.arange(left, min(shape[1], math.ceil(x + radius) + 1))
    inside = (rows[:, None] - y) ** 2 <= radius**2 - (columns - x) ** 2
    return Mark(top, left, inside, circle.label, x, y, 2 * radius)


def _from_box(box: BoxMark, shape: tuple[int, ...], image: str) -> Mark:
    _refuse_outside(
        box.label, (box.x_min + box.x_max) / 2, (box.y_min + box.y_max) / 2, shape, image
    )
    left, right = np.rint([box.x_min, box.x_max]).clip(0, shape[1] - 1)
    top, bottom = np.rint([box.y_min, box.y_max]).clip(0, shape[0] - 1)
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    mark = _from_polygon(box.label, np.array(corners, np.int32))
    # The mass is the ellipse inside the box, and so smaller than the box's area suggests.
    return replace(mark, diameter_px=math.sqrt(mark.inside.size))


def _refuse_outside(label: Label, x: float, y: float, shape: tuple[int, ...], image: str) -> None:
    if not (0 <= round(y) < shape[0] and 0 <= round(x) < shape[1]):
        raise UnusableError(
            f"The {label} mark at x {x:g}, y {y:g} lies outside {image}, which is "
            f"{_size(shape)}. Count pixels from 0 at the top left."
        )


def _mask_pixels(mask: MaskMark, image: ImageSource) -> DisplayPixels:
    if is_dicom(mask.source):
        from breastcad.mammography.prepare.loading import segmentations  # pydicom loads slowly.

        if segmentations.is_segmentation(mask.source):
            return segmentations.read_segment(mask, image if is_dicom(image) else None)
    return read_pixels(mask.source)[0]


def _from_mask(mask: MaskMark, shape: tuple[int, ...], image: ImageSource) -> Iterator[Mark]:
    """Return one mark for each separate piece of a mask."""
    name, pixels = mask.source.name, _mask_pixels(mask, image)
    if pixels.shape != shape:
        raise UnusableError(
            f"The mask {name} is {_size(pixels.shape)}, but {image.name} is {_size(shape)}. "
            "Save the mask at its image's size."
        )
    white = int(pixels.max())
    dark, bright = (0, 0) if white <= MAX_MASS_NUMBER else (white // 4, white * 3 // 4)
    marked = pixels > dark
    if marked.mean() > 0.5:
        raise UnusableError(f"{name} is not a mask. Draw the mass in white on black.")
    if np.count_nonzero(pixels) > np.count_nonzero(marked):
        marked = _with_faint_masses(pixels, marked)
    if (marked & (pixels <= bright)).mean() > MAX_GREY:
        raise UnusableError(
            f"{name} is not a mask: more than {MAX_GREY:.0%} of it is grey. "
            "Draw each mass in white on black."
        )
    contours, _ = cv2.findContours(
        marked.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    pieces = [piece for piece in contours if max(cv2.boundingRect(piece)[2:]) > SPECK * max(shape)]
    if not pieces:
        raise UnusableError(f"The mask {name} is empty. Draw the mass in white on black.")
    return (_from_polygon(mask.label, np.asarray(piece, np.int32)) for piece in reversed(pieces))


def _with_faint_masses(pixels: DisplayPixels, marked: Mask) -> Mask:
    """Add to `marked` each evenly grey area that is brighter than the background.

    The soft edge of a brighter mass, its JPEG echoes and noise are all uneven, and are left out.
    """
    background = int(np.median(pixels[::8, ::8]))
    grey = np.maximum(pixels, background) - background
    low, high = cv2.erode(grey, EVEN_PATCH), cv2.dilate(grey, EVEN_PATCH)
    even = (low > 0) & (high - low <= high // 4)
    # The rim of a faint mass may overshoot into `marked`, and must not hide the rest of it.
    near_bright = cv2.dilate(grey, JPEG_ECHOES) > grey.max() // 2
    found = marked & near_bright
    # The brightest masses are taken first, and each ends where its grey is down to half.
    while (even := even & (cv2.dilate(found.view(np.uint8), JPEG_ECHOES) == 0)).any():
        within = ~found & (grey > grey[even].max() // 2)
        pieces = cv2.connectedComponents(within.view(np.uint8))[1]
        found = found | np.isin(pieces, np.unique(pieces[even & within]))
    return np.asarray(marked | found)


def _from_outline(outline: OutlineMark, shape: tuple[int, ...], image: str) -> Mark:
    scale = np.divide(shape, outline.shape)[::-1]
    if abs(scale[0] / scale[1] - 1) > MAX_STRETCH:
        raise UnusableError(
            f"The overlay {outline.overlay} is {_size(outline.shape)}, which is not in proportion "
            f"to {image}, {_size(shape)}. Crop it to the image, or give a table of masses."
        )
    points = np.rint((np.array(outline.points) + 0.5) * scale - 0.5)
    return _from_polygon(outline.label, points.astype(np.int32))


def _from_polygon(label: Label, points: NDArray[np.int32]) -> Mark:
    top, left, inside = fill_polygon(points)
    moments = cv2.moments(inside.view(np.uint8), binaryImage=True)
    area = moments["m00"]
    x, y = left + moments["m10"] / area, top + moments["m01"] / area
    return Mark(top, left, inside, label, x, y, 2 * math.sqrt(area / math.pi))


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]} pixels wide and {shape[0]} high"
