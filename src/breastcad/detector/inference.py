"""This module runs a loaded detector on images. It does not need TensorFlow."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, product, tee
from math import ceil
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

BATCH_SIZE = 4
MIN_WINDOW_OVERLAP = 0.25

Pixels = NDArray[np.uint8]


class Searcher(Protocol):
    """A Searcher is a loaded detector, which runs in either TensorFlow or LiteRT."""

    @property
    def detect(self) -> Callable[[Pixels], Mapping[str, Any]]:
        """This function maps a batch of RGB images to their `boxes` and `scores`."""


class Detections(NamedTuple):
    """Detections holds the boxes on one image, from the highest score down."""

    boxes: NDArray[np.float32]
    """Each row is top, left, bottom and right, in the image's own pixels."""
    scores: NDArray[np.float32]


def detect(model: Searcher, images: Iterable[Pixels]) -> Iterator[Detections]:
    """Yield the detections on each whole image, which the network resizes to its input size."""
    remaining = iter(images)
    while batch := list(islice(remaining, BATCH_SIZE)):
        found = model.detect(np.stack(batch))
        all_boxes, all_scores = np.asarray(found["boxes"]), np.asarray(found["scores"])
        for boxes, scores in zip(all_boxes, all_scores, strict=True):
            real = (scores > 0) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
            yield Detections(boxes[real], scores[real])


def detect_in_windows(
    model: Searcher, images: Iterable[Pixels], side: int, window: int
) -> Iterator[Detections]:
    """Yield the detections on each square image, found in overlapping windows.

    An image is resized to `side` pixels and cut into windows `window` pixels wide. A box is kept
    only from the window whose centre is nearest, and is returned in the original image's pixels.
    """
    starts = _window_starts(side, window)
    corners = np.array(list(product(starts, repeat=2)))
    to_cut, to_scale = tee(images)
    found = detect(model, (part for image in to_cut for part in _cut(image, side, window, corners)))
    for image in to_scale:
        boxes, scores = [], []
        for number, (corner, part) in enumerate(zip(corners, found, strict=False)):
            placed = (part.boxes + np.tile(corner, 2)).clip(0, side)
            centres = (placed[:, :2] + placed[:, 2:]) / 2
            nearest = np.square(centres[:, None] - corners - window / 2).sum(axis=2).argmin(axis=1)
            kept = (nearest == number) & (placed[:, 2:] > placed[:, :2]).all(axis=1)
            boxes.append(placed[kept] * len(image) / side)
            scores.append(part.scores[kept])
        order = np.argsort(-np.concatenate(scores), kind="stable")
        yield Detections(np.concatenate(boxes)[order], np.concatenate(scores)[order])


def _window_starts(side: int, window: int) -> list[int]:
    spare = max(0, side - window)
    count = 1 + ceil(spare / (window * (1 - MIN_WINDOW_OVERLAP)))
    return [round(start) for start in np.linspace(0, spare, count)]


def _cut(image: Pixels, side: int, window: int, corners: NDArray[np.intp]) -> Iterator[Pixels]:
    resized = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    missing = (0, max(0, window - side))
    padded = np.pad(resized, (missing, missing, (0, 0)))
    for top, left in corners:
        yield np.asarray(padded[top : top + window, left : left + window], np.uint8)
