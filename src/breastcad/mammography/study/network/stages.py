"""This module describes the mass network's three stages, as training needs to know them."""

from dataclasses import dataclass

from breastcad.mammography.prepare.network.scoring import CLASSIFIER, COARSE_DETECTOR, DETECTOR
from breastcad.mammography.study.network.backbones import Backbone, efficientnet, resnet


@dataclass(frozen=True)
class NetworkStage:
    """A NetworkStage is one ensemble in the network's file."""

    key: str
    """This is the name of the stage's input in the file."""
    name: str
    """This names the stage in logs, checkpoints and training histories."""
    backbone: Backbone
    rate: float
    """The stage trains at this fraction of the learning rate in the settings."""


@dataclass(frozen=True)
class DetectorStage(NetworkStage):
    """A DetectorStage maps a whole breast, and trains on windows of it."""

    pixel_mm: float
    window_sides: tuple[int, ...]
    """These are the sides of the windows in each phase of training, in pixels. Small windows show
    more lesions for the same cost. The last are large, because most cells of a whole image lie far
    from any padding."""
    wide_share: float = 0
    """This fraction of the windows is zoomed out, which teaches the look of large cancers."""


FINE = DetectorStage(DETECTOR, "detector", efficientnet, 1, 0.55, (96, 96, 112, 144), 0.45)
COARSE = DetectorStage(COARSE_DETECTOR, "coarse-detector", resnet, 0.5, 0.8, (112, 112, 112, 160))
"""With another backbone and larger pixels, the coarse detector sees a large cancer whole, and its
errors differ from the fine detector's."""
CROPS = NetworkStage(CLASSIFIER, "classifier", efficientnet, 1)
