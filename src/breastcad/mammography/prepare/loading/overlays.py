"""This module finds the outlines that a radiologist drew in colour on a screenshot.

It ignores the viewer's scale bars and text. Coloured pixels are called ink, and the argument
`least` is the least width of a mass in pixels.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.settings.mammography_input import Colour

COLOURS: tuple[Colour, ...] = get_args(Colour)
"""The colours are in the order of their hues, which are 60° apart."""
MIN_CHROMA = 20
"""An annotation pixel has at least this chroma (0 to 255).

JPEG compression tints grey pixels by less, and leaves more in a line that is one pixel wide.
"""
MIN_WIDTH = 0.012
"""A mass is at least this wide, as a share of the image's long side.

That is about 3.5 mm, which is wider than a dot that marks a calcification.
"""
MIN_WIDTH_PX = 8
MAX_ELONGATION = 5
MIN_CLOSURE = 0.8
"""An open line counts as an outline if it covers this share of its convex hull's perimeter."""
MIN_HOLLOW = 0.3
"""At least this share of an outline's area is free of ink. A bold letter has less."""
MAX_PAINT_SPREAD = 10
"""The grey levels of a mass that is painted solid have at most this SD. Blurred text has more."""

Raster = NDArray[Any]


class Drawing(NamedTuple):
    """A Drawing is everything that is drawn in one colour."""

    outlines: list[list[tuple[int, int]]]
    """Each outline is a polygon of (x, y) pixels along the middle of the drawn line."""
    has_scribble: bool
    """This is true if some stroke is as large as a mass, but is not an outline."""


class _Shape(NamedTuple):
    contour: Raster
    is_loop: bool


def find_drawings(rgb: Raster) -> dict[Colour, Drawing]:
    """Return the drawing in each colour that occurs in an 8-bit (rows, columns, RGB) image."""
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))
    chroma = cv2.multiply(saturation, value, scale=1 / 255)
    # JPEG smears colour, so a line ends where its colour is down to half.
    inked = (chroma >= MIN_CHROMA) & (chroma >= cv2.dilate(chroma, _disc(5)) // 2)
    nearest = (hue + 15) // 30 % len(COLOURS)  # OpenCV's hues run from 0 to 179.
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    least = max(MIN_WIDTH * max(grey.shape), MIN_WIDTH_PX)
    drawings = {}
    for number, colour in enumerate(COLOURS):
        ink = inked & (nearest == number)
        if np.count_nonzero(ink & (chroma >= 2 * MIN_CHROMA)) > least:
            # A line goes on beneath another colour that crosses it.
            joined = (
                np.asarray(cv2.dilate(ink.astype(np.uint8), _disc(least / 2)), np.uint8) & inked
            )
            drawings[colour] = _drawing(joined, grey, least)
    return drawings


def _drawing(ink: Raster, grey: Raster, least: float) -> Drawing:
    shapes = [shape for stroke in _contours(ink) for shape in _shapes(stroke, ink, grey, least)]
    letters = _remains(ink, [shape.contour for shape in shapes if shape.is_loop], least)
    boxes = [cv2.boundingRect(letter) for letter in letters]
    masses = [area for area, _ in shapes if not any(_in_line(area, box) for box in boxes)]
    return Drawing(
        [[(x, y) for x, y in area.reshape(-1, 2).tolist()] for area in reversed(masses)],
        any(min(cv2.minAreaRect(rest)[1]) > 2 * least for rest in _remains(ink, masses, least)),
    )


def _remains(ink: Raster, contours: Sequence[Raster], least: float) -> list[Raster]:
    """Return the contours of the strokes that remain when `contours` are erased from the ink."""
    rest = ink.copy()
    for thickness in (cv2.FILLED, round(least)):
        cv2.drawContours(rest, contours, -1, 0, thickness)
    return _contours(rest)


def _shapes(stroke: Raster, ink: Raster, grey: Raster, least: float) -> Iterator[_Shape]:
    """Yield the areas that one stroke encloses or paints. The image's edge may close a stroke."""
    left, top, width, height = cv2.boundingRect(stroke)
    if min(width, height) < least:
        return
    inked = _filled(stroke, ink.shape) & ink
    for edge in (inked[0], inked[-1], inked[:, 0], inked[:, -1]):
        if (touches := np.flatnonzero(edge)).size:
            edge[touches[0] : touches[-1]] = 1
    box = np.s_[top : top + height, left : left + width]
    for contour, is_loop in _enclosed(np.pad(inked[box], 1), np.pad(grey[box], 1), least):
        yield _Shape(contour + np.array([left - 1, top - 1], np.int32), is_loop)


def _enclosed(stroke: Raster, grey: Raster, least: float) -> Iterator[_Shape]:
    (outer,) = _contours(stroke)
    filled = _filled(outer, stroke.shape)
    is_open = _width(filled) < least
    if is_open and _nearly_closed(outer, stroke, least):
        filled = _filled(cv2.convexHull(outer), stroke.shape)
    # Opening takes away a tail, or a scale bar that the outline touches.
    for contour in _contours(cv2.morphologyEx(filled, cv2.MORPH_OPEN, _disc(least / 2))):
        area = _filled(contour, stroke.shape)
        width, hollow = _width(area), area & ~stroke
        if width < max(least, max(cv2.minAreaRect(contour)[1]) / MAX_ELONGATION):
            continue
        if _width(hollow) >= width / 2 and hollow.sum() >= MIN_HOLLOW * area.sum():
            line_width = (area & stroke).sum() / cv2.arcLength(contour, closed=True)
            middle = max(_contours(cv2.erode(area, _disc(line_width))), key=cv2.contourArea)
            yield _Shape(middle, not is_open)
        elif width >= 1.5 * least and _is_even(grey, cv2.erode(area, _disc(least / 2))):
            yield _Shape(contour, False)


def _is_even(grey: Raster, area: Raster) -> bool:
    return bool(grey[area > 0].std() <= MAX_PAINT_SPREAD)


def _nearly_closed(contour: Raster, stroke: Raster, least: float) -> bool:
    """Return whether a stroke is a loop but for a gap, left by the hand or by a viewer's text."""
    way_round = np.zeros_like(stroke)
    cv2.drawContours(way_round, [cv2.convexHull(contour)], 0, 1)
    return bool(cv2.dilate(stroke, _disc(least / 2))[way_round > 0].mean() >= MIN_CLOSURE)


def _in_line(area: Raster, other: cv2.typing.Rect) -> bool:
    """Return whether a loop stands beside another stroke, as a letter O or a zero does in text."""
    left, top, width, height = cv2.boundingRect(area)
    other_left, other_top, other_width, other_height = other
    gap = max(other_left - left - width, left - other_left - other_width)
    return (
        abs(other_top + other_height - top - height) <= height / 3
        and height / 2 <= other_height <= 2 * height
        and -min(width, other_width) / 2 < gap <= 2 * height
    )


def _contours(mask: Raster) -> list[Raster]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _filled(contour: Raster, shape: tuple[int, ...]) -> Raster:
    return cv2.drawContours(np.zeros(shape, np.uint8), [contour], 0, 1, cv2.FILLED)


def _width(mask: Raster) -> float:
    """Return the diameter of the largest disc that fits inside `mask`."""
    return 2 * float(cv2.distanceTransform(mask, cv2.DIST_L2, 3).max())


def _disc(diameter: float) -> Raster:
    side = int(diameter) // 2 * 2 + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
