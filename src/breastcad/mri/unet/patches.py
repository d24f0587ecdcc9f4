"""This module cuts patches from a study's training slices, and samples windows from them.

A patch is cut once and stored. A window is a smaller, randomly augmented view of a patch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from breastcad.detector.training.augmentation import log_uniform
from breastcad.geometry.grids import Box
from breastcad.geometry.resampling import Volume
from breastcad.mri.unet.inputs import CHANNELS
from breastcad.mri.unet.windows import (
    LabelledWindow,
    Plane,
    Planes,
    as_example,
    labels_from_box,
    random_window,
    smoothed,
    stacked,
)

PATCH_PX = 96
PATCH_SHAPE = (PATCH_PX, PATCH_PX, len(CHANNELS) + 2)
"""A patch has the network's `CHANNELS`, followed by the two labels of a `LabelledWindow`."""
PATCHES_PER_SLICE = 2
PEAK_PERCENTILE = 98
SHIFT_PX = 20
ZOOM, GAIN = (0.75, 1.3), (0.6, 1.5)


class ChosenSlice(NamedTuple):
    """A ChosenSlice is a training slice, with coordinates on the grid of the network's input."""

    number: int
    lesions: Sequence[Box]
    ignored: slice
    """In these columns, tissue outside the lesions is not known to be normal."""


def cut_patches(
    signals: Volume, searched: NDArray[np.bool_], chosen: ChosenSlice, random: Generator
) -> Iterator[Planes]:
    """Yield `PATCHES_PER_SLICE` patches of `PATCH_SHAPE` from one slice of the network's input.

    They are centred on the slice's lesions. If it has none, they are centred at random within the
    mask `searched`, most often on normal tissue that enhances strongly.
    """
    planes, enhancement = signals[chosen.number], signals[chosen.number, ..., 1]
    lesion, unknown = np.zeros((2, *enhancement.shape), np.float32)
    unknown[:, chosen.ignored] = 1
    for box in chosen.lesions:
        peak = float(np.percentile(signals[..., 1][box.voxels], PEAK_PERCENTILE))
        labels = labels_from_box(enhancement, box.rectangle, peak)
        unknown[box.voxels[1:]] = labels[..., 1][box.voxels[1:]]
        np.maximum(lesion, labels[..., 0], out=lesion)
    normal = smoothed(enhancement).clip(0) ** 2 * searched[chosen.number] * (1 - unknown)
    chances = normal.ravel() + 1e-12
    whole = np.pad(np.dstack([planes, lesion, unknown]), [(PATCH_PX // 2,) * 2] * 2 + [(0, 0)])
    for count in range(PATCHES_PER_SLICE):
        if chosen.lesions:
            row, column = map(int, chosen.lesions[count % len(chosen.lesions)].centre[1:])
        else:
            index = random.choice(chances.size, p=chances / chances.sum())
            row, column = divmod(int(index), enhancement.shape[1])
        yield whole[row : row + PATCH_PX, column : column + PATCH_PX]


@dataclass(frozen=True)
class Patches:
    """Patches samples windows from a NumPy file of patches, which may be larger than memory."""

    file: Path

    def batch(self, size: int, random: Generator) -> tuple[Plane, ...]:
        """Draw `size` augmented windows, and return their inputs, targets and loss weights."""
        patches = np.load(self.file, mmap_mode="r")
        return stacked(
            _draw(patches[at], random) for at in random.integers(len(patches), size=size)
        )


def _draw(patch: NDArray[np.float16], random: Generator) -> tuple[Planes, Plane, Plane]:
    signals, background, labels = np.split(patch.astype(np.float32), [4, 5], axis=-1)
    centre = PATCH_PX / 2 + random.uniform(-SHIFT_PX, SHIFT_PX, 2)
    window = random_window(
        LabelledWindow(signals, labels), centre, log_uniform(ZOOM, random), random
    )
    level = float(background[PATCH_PX // 2, PATCH_PX // 2, 0])
    return as_example(window, level, log_uniform(GAIN, random), random)
