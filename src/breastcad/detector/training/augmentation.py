"""This module randomly augments a training image, and transforms its boxes to match."""

from math import ceil, exp, log

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from breastcad.settings.detector import Augmentation

WHITE = 255
PATCHES = 48
"""The mottle has this many patches across a slice, which makes each about 7 mm wide."""
UNIT_GAIN = 64
"""The mottle's gains are stored as bytes, in which this value stands for 1."""
MIN_VISIBLE = 0.25
"""A box is kept if its visible part exceeds this share of its area, or of the window's if less."""

Pixels = NDArray[np.uint8]
Values = NDArray[np.float64]
NOWHERE = np.zeros(4)


def augment(
    image: Pixels,
    boxes: Values,
    side: int,
    whole: float,
    settings: Augmentation,
    random: Generator,
    ignored: Values = NOWHERE,
) -> tuple[Pixels, Values, Values]:
    """Cut a randomly augmented window from a slice. Return it, its boxes and its ignored region.

    The boxes and the region are top, left, bottom and right. They are given as shares of the
    slice's height and width, and are returned in the window's pixels.

    Args:
        image: The slice, with axes [row, column, channel].
        boxes: The lesions' boxes, one to a row.
        side: The side of the square window, in pixels.
        whole: The side that the whole slice has at a zoom of 1, in the window's pixels.
        settings: The limits of the random changes.
        random: The source of randomness.
        ignored: The region in which tissue outside the boxes is not known to be healthy.
    """
    span = side / whole / log_uniform(settings.zoom, random)
    centre = _window_corner(boxes, span, random) + span / 2
    linear = _turn_and_flip(settings, random) * side / span
    shift = side / 2 - linear @ centre
    window = _warp(image, linear / image.shape[:2], shift, side)
    if settings.mottle:
        window = _mottle(window, ceil(PATCHES * span), settings.mottle * random.random(), random)
    corners = boxes.reshape(-1, 2, 2) @ linear.T + shift
    region = np.sort(ignored.reshape(2, 2) @ linear.T + shift, axis=0).ravel()
    return _recolour(window, cv2.mean(image)[:3], settings, random), _visible(corners, side), region


def log_uniform(limits: tuple[float, float], random: Generator) -> float:
    """Draw a log-uniform factor between the limits, so that halving is as likely as doubling."""
    return exp(random.uniform(log(limits[0]), log(limits[1])))


def _window_corner(boxes: Values, span: float, random: Generator) -> Values:
    """Draw the top left corner of a window on one of the lesions, or anywhere if there is none.

    The corner and the window's side, `span`, are shares of the slice's side. The window is drawn
    freely and then moved inside the slice, so that the edges are not sampled less than the middle.
    """
    corner = random.random(2) - span / 2
    if len(boxes):
        box = random.choice(boxes)
        corner = box[:2] + random.random(2) * (box[2:] - box[:2] - span)
    return np.asarray(corner.clip(min(0, 1 - span), max(0, 1 - span)))


def _turn_and_flip(settings: Augmentation, random: Generator) -> Values:
    flipped = random.random(2) < (settings.flip_vertical, settings.flip_horizontal)
    turn = [[0, -1], [1, 0]] if random.random() < settings.rotate_90 else np.eye(2)
    return np.asarray(turn @ np.diag(np.where(flipped, -1.0, 1.0)))


def _warp(image: Pixels, linear: Values, shift: Values, side: int) -> Pixels:
    """Apply an affine map of (row, column) coordinates, which are measured from pixel corners.

    OpenCV puts columns before rows and measures from pixel centres, so the map is converted.
    """
    shift = shift + linear.sum(axis=1) / 2 - 0.5
    matrix = np.column_stack([linear[::-1, ::-1], shift[::-1]])
    return np.asarray(cv2.warpAffine(image, matrix, (side, side)), np.uint8)


def _mottle(image: Pixels, patches: int, spread: float, random: Generator) -> Pixels:
    """Apply a smooth random gain field, which gives solid lesions heterogeneous enhancement."""
    gains = UNIT_GAIN * random.lognormal(0, spread, (patches, patches, 1)).repeat(3, axis=2)
    field = cv2.resize(gains.clip(max=WHITE).astype(np.uint8), image.shape[:2])
    return np.asarray(cv2.multiply(image, field, scale=1 / UNIT_GAIN), np.uint8)


def _recolour(
    image: Pixels, means: tuple[float, ...], settings: Augmentation, random: Generator
) -> Pixels:
    contrast = log_uniform(settings.contrast, random)
    gains = np.array([log_uniform(settings.channel_gain, random) for _ in means])
    brightness = WHITE * random.uniform(-settings.brightness, settings.brightness)
    offsets = gains * (1 - contrast) * means + brightness
    matrix = np.column_stack([np.diag(gains * contrast), offsets])
    return np.asarray(cv2.transform(image, matrix), np.uint8)


def _visible(corners: Values, side: int) -> Values:
    whole = np.sort(corners, axis=1)
    seen = whole.clip(0, side)
    area, seen_area = (np.ptp(box, axis=1).prod(axis=1) for box in (whole, seen))
    return np.asarray(seen[seen_area > MIN_VISIBLE * np.minimum(area, side**2)].reshape(-1, 4))
