"""Training windows for the lesion network: random views of slices whose lesions are outlined."""

from collections.abc import Iterable, Sequence
from math import exp, log
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Plane = NDArray[Any]
"""[row, column]. OpenCV's functions do not state the type of their results."""
Planes = NDArray[Any]
"""[row, column, channel]."""

SIDE_PX = 64
SMOOTHING_PX = 1.0
LESION_LEVEL, UNSURE_LEVEL = 0.5, 0.33
"""In a lesion's box, as shares of its peak enhancement. Fainter tissue counts as normal."""
MIN_PART = 0.25
"""A separate part belongs to a lesion's outline if it has this share of the main part's area."""
USUAL_LESION_CELLS = 60


class LabelledWindow(NamedTuple):
    signals: Planes
    """The network's first four channels."""
    labels: Planes
    """The share of each pixel that is a lesion, and the share of which that is not known."""


def outlined(gain: Plane, box: Sequence[float], peak: float) -> Planes:
    """Label the bulk of what enhances in a box as the lesion, and its specks and rim as unknown."""
    top, left, bottom, right = np.round(box).clip(0).astype(int)
    level = np.zeros_like(gain)
    level[top:bottom, left:right] = smoothed(gain)[top:bottom, left:right] / max(peak, 1e-6)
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


def factor(limits: tuple[float, float], random: Generator) -> float:
    """Draw a number whose logarithm is uniform between the limits'."""
    return exp(random.uniform(log(limits[0]), log(limits[1])))


def smooth_noise(cells: int | np.integer, side: int, random: Generator) -> Plane:
    """Draw a square of noise with an SD near 1, which varies `cells` times across it."""
    coarse = random.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC))


def view(
    source: LabelledWindow, centre: NDArray[np.float64], zoom: float, random: Generator
) -> LabelledWindow:
    """Cut a window around a row and column, turned at random and perhaps mirrored."""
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
    return tuple(map(np.stack, zip(*examples, strict=True)))


def as_example(
    window: LabelledWindow, background: float, gain: float, random: Generator
) -> tuple[Planes, Plane, Plane]:
    """Give a window another scanner's gain and noise. Return the input, targets and weights."""
    signals = (gain * window.signals).astype(np.float32)
    if random.random() < 0.5:
        signals[..., 2:] = signals[..., :1:-1]
    if random.random() < 0.2:
        signals = smoothed(signals, random.uniform(0.4, 1))
    noise = factor((0.001, 0.03), random) * random.standard_normal(signals.shape, np.float32)
    signals += noise * np.array([0.7, 1, 0.6, 0.6], np.float32)
    signals[..., 1] -= 0.7 * noise[..., 0]
    # The prepared images saturate at white.
    signals[..., 0] = signals[..., 0].clip(0, 1)
    signals[..., 1:] = np.minimum(signals[..., 1:], 1 - signals[..., :1])
    images = np.dstack([signals, np.full(signals.shape[:2], gain * background, np.float32)])
    halved = cv2.resize(window.labels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    targets, unknown = halved[..., 0], halved[..., 1]
    # A small lesion matters as much as a large one.
    emphasis = np.clip(2 * np.sqrt(USUAL_LESION_CELLS / (targets.sum() + 1)), 0.7, 6)
    weights = np.where(targets >= 0.5, emphasis, unknown < 0.25)
    return images, targets, weights.astype(np.float32)
