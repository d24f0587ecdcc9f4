"""This module decodes and augments training images, a few at a time.

It does not import TensorFlow, so that it can run in the input processes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from breastcad.detector.training.augmentation import Pixels, augment
from breastcad.io.png import decode_png
from breastcad.settings.detector import Augmentation, Detector

Floats = NDArray[np.float32]


class StoredImages(NamedTuple):
    """StoredImages holds a few images as they come from the TFRecords.

    Each field but `pngs` has one row for each image.
    """

    numbers: NDArray[np.int64]
    """Each image's position in the training stream seeds its augmentation."""
    pngs: NDArray[np.uint8]
    """The bytes of the PNG files are concatenated. `lengths` gives the size of each."""
    lengths: NDArray[np.int32]
    boxes: Floats
    """The boxes are shares of the image's sides, with axes [image, box, edge], padded with NaN."""
    fields_mm: Floats
    ignored: Floats


class Windows(NamedTuple):
    """Windows holds augmented images, with their boxes and ignored regions in pixels."""

    images: Pixels
    boxes: Floats
    """The axes are [image, box, edge], and missing boxes are padded with -1."""
    ignored: Floats


@dataclass(frozen=True)
class Augmenter:
    """An Augmenter is a picklable function from stored images to windows `side` pixels wide."""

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
