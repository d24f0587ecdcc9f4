"""This module labels lesions from their boxes, and makes augmented training windows of them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from breastcad.detector.training.augmentation import log_uniform

Plane = NDArray[Any]
"""A Plane has axes [row, column]. Its dtype is open, since OpenCV does not declare its results'."""
Planes = NDArray[Any]
"""Planes have axes [row, column, channel]."""

SIDE_PX = 64
SMOOTHING_PX = 1.0
LESION_LEVEL, UNSURE_LEVEL = 0.5, 0.33
"""These are thresholds within a lesion's box, as shares of the lesion's peak enhancement.

Tissue between them is labelled unknown, and fainter tissue is labelled normal.
"""
MIN_PART = 0.25
"""A component belongs to a lesion's outline if it has at least this share of the largest's area."""
USUAL_LESION_CELLS = 60
"""A lesion that covers this many output cells has twice normal tissue's weight."""


class LabelledWindow(NamedTuple):
    signals: Planes
    """These are the network's first four channels."""
    labels: Planes
    """The two channels are the share of a pixel that is lesion, and the share that is unknown."""


def labels_from_box(enhancement: Plane, box: Sequence[float], peak: float) -> Planes:
    """Return the labels of a `LabelledWindow` for one lesion's box on a slice.

    The main enhancing components in the box are the lesion, and its specks and rim are unknown.
    `enhancement` is the slice's, and `peak` is the lesion's peak enhancement. `box` is top,
    left, bottom and right, in pixels.
    """
    top, left, bottom, right = np.round(box).clip(0).astype(int)
    level = np.zeros_like(enhancement)
    level[top:bottom, left:right] = smoothed(enhancement)[top:bottom, left:right] / max(peak, 1e-6)
    count, parts, measures, _ = cv2.connectedComponentsWithStats(
        (level > LESION_LEVEL).view(np.uint8)
    )
    areas = measures[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
    lesion = (areas >= max(MIN_PART * areas.max(), 1))[parts.astype(int)].view(np.uint8)
    outlines, _ = cv2.findContours(lesion, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(lesion, outlines, -1, 1, cv2.FILLED)
    return np.dstack([lesion, (level > UNSURE_LEVEL) & (lesion == 0)]).astype(np.float32)


def smoothed(plane: Plane, sigma_px: float = SMOOTHING_PX) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma_px))


def smooth_noise(cells: int | np.integer, side: int, random: Generator) -> Plane:
    """Draw a square of smooth noise, `side` pixels wide, with a standard deviation near 1.

    It is interpolated from `cells` by `cells` independent values.
    """
    coarse = random.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC))


def random_window(
    source: LabelledWindow, centre: NDArray[np.float64], zoom: float, random: Generator
) -> LabelledWindow:
    """Cut a window `SIDE_PX` wide around `centre`, rotated and mirrored at random.

    `centre` is a row and a column of `source`, and `zoom` is the magnification.
    """
    angle, mirror = random.uniform(0, 2 * np.pi), random.choice([-1, 1])
    cos, sin = np.cos(angle) / zoom, np.sin(angle) / zoom
    turn = np.array([[mirror * cos, -sin], [mirror * sin, cos]])
    matrix = np.c_[turn, np.subtract(centre[::-1], turn @ (SIDE_PX / 2, SIDE_PX / 2))]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    signals, labels = (
        cv2.warpAffine(planes, matrix, (SIDE_PX, SIDE_PX), None, flags, cv2.BORDER_REFLECT)
        for planes in source
    )
    return LabelledWindow(np.asarray(signals), np.asarray(labels))


def stacked(examples: Iterable[tuple[Plane, ...]]) -> tuple[Plane, ...]:
    """Stack examples, each a tuple of arrays, into one tuple of batched arrays."""
    return tuple(map(np.stack, zip(*examples, strict=True)))


def as_example(
    window: LabelledWindow, background: float, gain: float, random: Generator
) -> tuple[Planes, Plane, Plane]:
    """Vary a window's intensity, blur and noise, and return its input, targets and loss weights.

    `background` is the level of the background enhancement, and `gain` is the factor on all
    signals. The targets and weights have half the input's resolution.
    """
    signals = (gain * window.signals).astype(np.float32)
    if random.random() < 0.5:  # Swap the slabs below and above.
        signals[..., 2:] = signals[..., :1:-1]
    if random.random() < 0.2:
        signals = smoothed(signals, random.uniform(0.4, 1))
    noise = log_uniform((0.001, 0.03), random) * random.standard_normal(signals.shape, np.float32)
    signals += noise * np.array([0.7, 1, 0.6, 0.6], np.float32)
    # The enhancement is a subtraction, so it also holds the pre-contrast phase's noise.
    signals[..., 1] -= 0.7 * noise[..., 0]
    # The prepared images saturate at white.
    signals[..., 0] = signals[..., 0].clip(0, 1)
    signals[..., 1:] = np.minimum(signals[..., 1:], 1 - signals[..., :1])
    images = np.dstack([signals, np.full(signals.shape[:2], gain * background, np.float32)])
    halved = cv2.resize(window.labels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    targets, unknown = halved[..., 0], halved[..., 1]
    # Small lesions get more weight per pixel, so that large ones do not dominate the loss.
    emphasis = np.clip(2 * np.sqrt(USUAL_LESION_CELLS / (targets.sum() + 1)), 0.7, 6)
    weights = np.where(targets >= 0.5, emphasis, unknown < 0.25)
    return images, targets, weights.astype(np.float32)
