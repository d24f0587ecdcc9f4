"""The architecture that a detector's settings name."""

from breastcad.mri.study.architectures import faster_rcnn
from breastcad.mri.study.architectures.interface import Architecture
from breastcad.settings.detector import Detector


def architecture_of(detector: Detector) -> Architecture:
    return faster_rcnn
