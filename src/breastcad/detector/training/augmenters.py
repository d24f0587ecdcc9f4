"""Decodes and augments a few images at a time. An input process can, without TensorFlow."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from breastcad.detector.training.augmentation import Pixels, augment
from breastcad.io.png import decode_png
from breastcad.settings.detector import Augmentation, Detector

Floats = NDArray[np.float32]


class StoredImages(NamedTuple):
    """A row for each image."""

    numbers: NDArray[np.int64]
    pngs: NDArray[np.uint8]
    """Their bytes, one after another."""
    lengths: NDArray[np.int32]
    boxes: Floats
    """Padded with NaN."""
    fields_mm: Floats
    ignored: Floats


class Windows(NamedTuple):
    images: Pixels
    boxes: Floats
    """Padded with -1."""
    ignored: Floats


@dataclass(frozen=True)
class Augmenter:
    detector: Detector
    settings: Augmentation
    side: int
    most_boxes: int
    seed: int

    def __call__(self, stored: StoredImages) -> Windows:
        count, pixel_mm = len(stored.numbers), self.detector.pixel_mm
        windows = Windows(
            np.empty((count, self.side, self.side, 3), np.uint8),
            np.full((count, self.most_boxes, 4), -1, np.float32),
            np.empty((count, 4), np.float32),
        )
        for at, png in enumerate(np.split(stored.pngs, stored.lengths.cumsum()[:-1])):
            windows.images[at], boxes, windows.ignored[at] = augment(
                decode_png(png.tobytes()),
                stored.boxes[at][~np.isnan(stored.boxes[at, :, 0])],
                self.side,
                stored.fields_mm[at] / pixel_mm if pixel_mm else self.detector.input_px,
                self.settings,
                np.random.default_rng([self.seed, stored.numbers[at]]),
                stored.ignored[at],
            )
            windows.boxes[at, : len(boxes)] = boxes
        return windows
