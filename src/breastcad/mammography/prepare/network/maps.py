"""This module computes the detector's score maps of a breast, and finds the detections in them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from math import hypot
from typing import NamedTuple, Self

import cv2
import numpy as np

from breastcad.mammography.prepare.filters import FloatImage, Points
from breastcad.mammography.prepare.network.channels import CHANNEL_MM, Channels, network_input

STRIDE = 8
"""Cell (i, j) of a detector's output lies on pixel (8i, 8j) of its input."""
SIDE_MULTIPLE = 32
MARGIN_CELLS = 2
"""The image is padded with this many cells of air above it and to its left."""
UNIT_RADIUS_PX = 8.0 / 0.55
MIN_LOGIT = -6.0
"""Logits are clipped to this floor, since lower values carry no more information."""
SUPPRESSED_RADII = 1.2
MIRRORED_AXES = ((), (0, 1))
"""Each pass of test-time augmentation mirrors the image along one of these sets of axes."""


class Map(IntEnum):
    """A Map is one of the detector's outputs for each cell. All but `SIZE` are logits."""

    MASS = 0
    """A mass is centred here."""
    SUSPICIOUS = 1
    """That mass is malignant."""
    SIZE = 2
    """This is ln(the mass's radius / `UNIT_RADIUS_PX`), in the detector's input pixels."""
    CANCER = 3
    """This is the clearest part of a cancer of any shape. Format 2 lacks this map and the next."""
    LESION = 4
    """This cell lies inside a lesion's outline."""


class Detection(NamedTuple):
    """A Detection has a centre and a radius, in mm from the image's corner, and two logits."""

    x: float
    y: float
    radius: float
    logit: float
    """This is the logit of a mass or of a cancer, according to the map that was searched."""
    suspicious: float
    """This is the logit that the mass is malignant."""


@dataclass(frozen=True)
class ScoreMaps:
    """ScoreMaps are the detector's outputs for one image at one scale."""

    values: FloatImage
    """The axes are (rows, columns, `Map`)."""
    pixel_mm: float
    """The detector's input pixels have this size. A cell is `STRIDE` pixels wide."""
    searched: Map = Map.MASS
    """The local maxima of this map are the detections."""

    @classmethod
    def of(
        cls,
        detect: Callable[[FloatImage], FloatImage],
        channels: Channels,
        pixel_mm: float,
        searched: Map = Map.MASS,
        passes: int = len(MIRRORED_AXES),
    ) -> Self:
        """Run `detect` on mirror images of the channels at `pixel_mm`, and average its maps.

        Each of the `passes` is given to `detect` as a batch of one image.
        """
        zoom, margin = CHANNEL_MM / pixel_mm, MARGIN_CELLS * STRIDE
        shift = margin + (zoom - 1) / 2
        height, width = (
            int(np.ceil((side * zoom + margin + STRIDE) / SIDE_MULTIPLE)) * SIDE_MULTIPLE
            for side in channels.shape[:2]
        )
        affine = np.array([[zoom, 0, shift], [0, zoom, shift]])
        image, maps = network_input(channels, affine, (height, width)), []
        for axes in MIRRORED_AXES[:passes]:
            # The roll puts the mirrored cells on the same pixels as the original ones.
            mirrored = np.roll(np.flip(image, axes), [1 - STRIDE] * len(axes), axes)
            maps.append(np.flip(np.asarray(detect(mirrored[None]))[0], axes))
        return cls(np.mean(maps, axis=0), pixel_mm, searched)

    def detections(self, most: int | None = None) -> list[Detection]:
        """Return the local maxima that survive non-maximum suppression, the highest first."""
        logits = np.ascontiguousarray(self.values[..., self.searched])
        peaks = np.argwhere((logits == cv2.dilate(logits, np.ones((3, 3)))) & (logits > MIN_LOGIT))
        kept: list[Detection] = []
        for peak in peaks[np.argsort(-logits[tuple(peaks.T)], kind="stable")]:
            found = self._about(*peak)
            if all(
                hypot(found.x - other.x, found.y - other.y) > SUPPRESSED_RADII * other.radius
                for other in kept
            ):
                kept.append(found)
            if len(kept) == most:
                break
        return kept

    def best_near(self, place_mm: Points, reach_mm: float) -> Detection:
        """Return the detection at the highest cell within reach of (x, y), or else the nearest."""
        rows, columns = np.ogrid[: self.values.shape[0], : self.values.shape[1]]
        away = np.hypot(self._mm(columns) - place_mm[0], self._mm(rows) - place_mm[1])
        is_near = away <= max(reach_mm, away.min())
        near = np.where(is_near, self.values[..., self.searched], -np.inf)
        return self._about(*divmod(int(near.argmax()), near.shape[1]))

    def resampled(self, which: Map, shape: tuple[int, ...], pixel_mm: float) -> FloatImage:
        """Interpolate one map on a grid that starts at the corner of the image."""
        zoom = pixel_mm / self.pixel_mm / STRIDE
        shift = MARGIN_CELLS + (zoom - 1 / STRIDE) / 2
        affine = np.array([[zoom, 0, shift], [0, zoom, shift]])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        plane = np.ascontiguousarray(self.values[..., which])
        fine = cv2.warpAffine(plane, affine, shape[1::-1], None, flags, cv2.BORDER_REPLICATE)
        return np.asarray(fine, np.float32)

    def _about(self, row: int, column: int) -> Detection:
        """Take a cell's own logit, and average the rest over its neighbours by their softmax."""
        top, left = max(row - 1, 0), max(column - 1, 0)
        cells = self.values[top : row + 2, left : column + 2]
        weights = np.exp(cells[..., self.searched] - cells[..., self.searched].max())
        planes = np.dstack([*np.indices(weights.shape), cells[..., [Map.SUSPICIOUS, Map.SIZE]]])
        y, x, suspicious, size = np.tensordot(weights / weights.sum(), planes).tolist()
        logit = max(float(self.values[row, column, self.searched]), MIN_LOGIT)
        x, y = self._mm(np.array([left + x, top + y])).tolist()
        radius = UNIT_RADIUS_PX * self.pixel_mm * float(np.exp(size))
        return Detection(x, y, radius, logit, suspicious)

    def _mm(self, cells: Points) -> Points:
        return np.asarray(((cells - MARGIN_CELLS) * STRIDE + 0.5) * self.pixel_mm)
