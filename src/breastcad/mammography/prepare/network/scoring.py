"""Running the network over a whole breast, with LiteRT."""

import hashlib
from dataclasses import dataclass
from functools import cache, partial
from math import hypot
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from breastcad.errors import InputError
from breastcad.mammography.prepare.filters import FloatImage, Points
from breastcad.mammography.prepare.network.card import NETWORK_WEIGHTS, read_network_card
from breastcad.mammography.prepare.network.channels import CHANNEL_MM, Channels, crop, network_input

STRIDE = 8
"""Cell (i, j) of the network's output lies on pixel (8i, 8j) of its input."""
SIDE_MULTIPLE = 32
MARGIN_CELLS = 2
"""Of air around the image."""
UNIT_RADIUS_MM = 8.0
MIN_LOGIT = -6.0
"""Lower values of the mass map mean no more than this one."""
SUPPRESSED_RADII = 1.2
FLIPS = ((), (0, 1))
"""The axes along which the image is mirrored, for each pass."""
TURNS = (np.eye(2), np.array([[0, -1], [-1, 0]]))
"""The classifier sees each crop in these ways."""
MIN_CLASSIFIED_LOGIT = -1.25
WEAK_MASS_LOGIT = -3.5
"""A weaker detection is not classified, which saves half the time. This is their usual result."""


class Detection(NamedTuple):
    """In millimetres from the corner of the image."""

    x: float
    y: float
    radius: float
    mass: float
    suspicious: float


@dataclass(frozen=True)
class ScoreMaps:
    values: FloatImage
    """For each cell: the logits of mass and of malignancy, and ln(radius / `UNIT_RADIUS_MM`)."""
    pixel_mm: float

    def detections(self, most: int | None = None) -> list[Detection]:
        """The local maxima of the mass map after non-maximum suppression, the highest first."""
        mass = np.ascontiguousarray(self.values[..., 0])
        peaks = np.argwhere((mass == cv2.dilate(mass, np.ones((3, 3)))) & (mass > MIN_LOGIT))
        kept: list[Detection] = []
        for peak in peaks[np.argsort(-mass[tuple(peaks.T)], kind="stable")]:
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
        """The highest cell within reach of a place, or else the nearest."""
        rows, columns = np.ogrid[: self.values.shape[0], : self.values.shape[1]]
        away = np.hypot(self._mm(columns) - place_mm[0], self._mm(rows) - place_mm[1])
        near = np.where(away <= max(reach_mm, away.min()), self.values[..., 0], -np.inf)
        return self._about(*divmod(int(near.argmax()), near.shape[1]))

    def _about(self, row: int, column: int) -> Detection:
        """A cell's mass logit, and the rest averaged over its neighbours by their softmax."""
        top, left = max(row - 1, 0), max(column - 1, 0)
        cells = self.values[top : row + 2, left : column + 2]
        weights = np.exp(cells[..., 0] - cells[..., 0].max())
        planes = np.dstack([*np.indices(weights.shape), cells])
        y, x, _, suspicious, size = np.tensordot(weights / weights.sum(), planes).tolist()
        mass = max(float(self.values[row, column, 0]), MIN_LOGIT)
        x, y = self._mm(np.array([left + x, top + y])).tolist()
        return Detection(x, y, UNIT_RADIUS_MM * float(np.exp(size)), mass, suspicious)

    def _mm(self, cells: Points) -> Points:
        return np.asarray(((cells - MARGIN_CELLS) * STRIDE + 0.5) * self.pixel_mm)


class MassNetwork:
    def __init__(self, weights: bytes, pixel_mm: float) -> None:
        from ai_edge_litert.interpreter import Interpreter  # paper.yaml need not load it.

        self.pixel_mm = pixel_mm
        model = Interpreter(model_content=weights, num_threads=1)
        self._stage_for = {
            signature["inputs"][0]: model.get_signature_runner(name)
            for name, signature in model.get_signature_list().items()
        }

    def score(self, channels: Channels, passes: int = len(FLIPS)) -> ScoreMaps:
        """The detector's maps, averaged over mirror images."""
        zoom, margin = CHANNEL_MM / self.pixel_mm, MARGIN_CELLS * STRIDE
        shift = margin + (zoom - 1) / 2
        height, width = (
            int(np.ceil((side * zoom + margin + STRIDE) / SIDE_MULTIPLE)) * SIDE_MULTIPLE
            for side in channels.shape[:2]
        )
        image = network_input(
            channels, np.array([[zoom, 0, shift], [0, zoom, shift]]), (height, width)
        )
        maps = []
        for axes in FLIPS[:passes]:
            # The roll puts the mirrored cells on the same pixels as the original ones.
            mirrored = np.roll(np.flip(image, axes), [1 - STRIDE] * len(axes), axes)
            maps.append(np.flip(self._stage_for["images"](images=mirrored[None])["maps"][0], axes))
        return ScoreMaps(np.mean(maps, axis=0), self.pixel_mm)

    def classified(self, channels: Channels, found: Detection) -> Detection:
        """The detection with the means of the detector's logits and the classifier's."""
        mass, suspicious = min(found.mass, WEAK_MASS_LOGIT), found.suspicious
        if found.mass >= MIN_CLASSIFIED_LOGIT:
            centre, radius = np.array(found[:2]) / CHANNEL_MM - 0.5, found.radius / CHANNEL_MM
            crops = np.stack([crop(channels, centre, radius, turn) for turn in TURNS])
            mass, suspicious = self._stage_for["crops"](crops=crops)["scores"].mean(axis=0).tolist()
        return found._replace(
            mass=max((found.mass + mass) / 2, MIN_LOGIT),
            suspicious=(found.suspicious + suspicious) / 2,
        )


class ScoredImage:
    """The detector's maps of an image, and both stages' scores at any place in it."""

    def __init__(self, network: MassNetwork, channels: Channels) -> None:
        self.maps = network.score(channels)
        self._classified = cache(partial(network.classified, channels))

    def best_near(self, place_mm: Points, reach_mm: float) -> Detection:
        return self._classified(self.maps.best_near(place_mm, reach_mm))


@cache
def load_network(folder: Path) -> MassNetwork:
    card, path = read_network_card(folder), folder / NETWORK_WEIGHTS
    weights = path.read_bytes() if path.exists() else b""
    if hashlib.sha256(weights).hexdigest() != card.weights_sha256:
        raise InputError(f"{path} is missing or damaged. Copy it again.")
    return MassNetwork(weights, card.pixel_mm)
