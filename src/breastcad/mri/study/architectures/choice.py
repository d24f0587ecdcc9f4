"""This module selects the architecture that a detector's settings name."""

from breastcad.mri.study.architectures import faster_rcnn, unet
from breastcad.mri.study.architectures.interface import Architecture
from breastcad.settings.detector import Detector


def architecture_of(detector: Detector) -> Architecture:
    return unet if detector.architecture == "unet" else faster_rcnn
