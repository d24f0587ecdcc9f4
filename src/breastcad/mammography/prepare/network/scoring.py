"""This module runs the mass network's detectors and classifier on a whole breast, with LiteRT."""

from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from breastcad.learning.lite import LiteNetwork
from breastcad.mammography.prepare.filters import FloatImage, Points
from breastcad.mammography.prepare.network.card import (
    NETWORK_WEIGHTS,
    NetworkCard,
    read_network_card,
)
from breastcad.mammography.prepare.network.channels import CHANNEL_MM, Channels, crop
from breastcad.mammography.prepare.network.maps import MIN_LOGIT, Detection, Map, ScoreMaps

DETECTOR, COARSE_DETECTOR, CLASSIFIER = "images", "coarse_images", "crops"
"""Each stage in the file is known by the name of its input."""
CROP_TURNS = (np.eye(2), np.array([[0, -1], [-1, 0]]))
"""For test-time augmentation, the classifier sees each crop in these orientations."""
MIN_CLASSIFIED_LOGIT = -1.25
"""A detection with a lower logit than this is not classified, which saves half the time."""
WEAK_MASS_LOGIT = -3.5
"""This stands in for the classifier's mass logit of a detection below `MIN_CLASSIFIED_LOGIT`.

It is about what the classifier usually gives such a detection.
"""


class MassNetwork:
    """A MassNetwork is a detector, a coarse detector of cancers and a classifier of detections.

    It has no classifier if it had no marked masses to learn from. It has a coarse detector only if
    it is the pretrained network, or was fine-tuned from that.
    """

    def __init__(self, network: LiteNetwork, card: NetworkCard) -> None:
        self._network, self._card = network, card
        self._stages = {inputs[0]: name for name, inputs in network.signatures.items()}

    def score(self, channels: Channels) -> ScoreMaps:
        """Return the detector's maps, in which the detections are masses."""
        return ScoreMaps.of(partial(self._run, DETECTOR), channels, self._card.pixel_mm)

    def score_coarsely(self, channels: Channels) -> ScoreMaps | None:
        """Return the coarse detector's maps, in which the detections are cancers, or None."""
        if (pixel_mm := self._card.coarse_pixel_mm) is None:
            return None
        return ScoreMaps.of(partial(self._run, COARSE_DETECTOR), channels, pixel_mm, Map.CANCER)

    def classified(self, channels: Channels, found: Detection) -> Detection:
        """Return `found` with each logit averaged between the detector and the classifier."""
        if CLASSIFIER not in self._stages:
            return found
        mass, suspicious = min(found.logit, WEAK_MASS_LOGIT), found.suspicious
        if found.logit >= MIN_CLASSIFIED_LOGIT:
            centre, radius = np.array(found[:2]) / CHANNEL_MM - 0.5, found.radius / CHANNEL_MM
            crops = np.stack([crop(channels, centre, radius, turn) for turn in CROP_TURNS])
            mass, suspicious = self._run(CLASSIFIER, crops).mean(axis=0).tolist()
        return found._replace(
            logit=max((found.logit + mass) / 2, MIN_LOGIT),
            suspicious=(found.suspicious + suspicious) / 2,
        )

    def _run(self, stage: str, batch: FloatImage) -> FloatImage:
        [output] = self._network.run(self._stages[stage], **{stage: batch}).values()
        return output


class ScoredImage:
    """A ScoredImage holds the detector's maps of an image, and scores a mass at any place in it."""

    def __init__(self, network: MassNetwork, channels: Channels) -> None:
        self._network, self._channels = network, channels
        self.masses = network.score(channels)
        self._classified = cache(partial(network.classified, channels))

    @cached_property
    def cancers(self) -> list[ScoreMaps]:
        """Return the fine and then the coarse maps of cancer, as far as the network has them."""
        if self.masses.values.shape[-1] < len(Map):
            return []
        fine = replace(self.masses, searched=Map.CANCER)
        coarse = self._network.score_coarsely(self._channels)
        return [fine, coarse] if coarse else [fine]

    def mass_near(self, place_mm: Points, reach_mm: float) -> Detection:
        """Return the detector's best mass within reach of an (x, y) place, once classified."""
        return self._classified(self.masses.best_near(place_mm, reach_mm))


def load_network(folder: Path) -> MassNetwork:
    card = read_network_card(folder)
    return MassNetwork(open_network(folder / NETWORK_WEIGHTS, card.weights_sha256), card)


@lru_cache(maxsize=4)
def open_network(path: Path, sha256: str) -> LiteNetwork:
    """Open a network, which stays open for the next pair that needs the same weights."""
    return LiteNetwork.open(path, sha256)
