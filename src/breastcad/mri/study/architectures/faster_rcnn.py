"""This module implements `Architecture` with Faster R-CNN, which sees one slice at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from breastcad.cohort.paths import LITE_DETECTOR
from breastcad.detector.inference import Detections, Pixels, Searcher, detect, detect_in_windows
from breastcad.detector.lite import LiteDetector
from breastcad.detector.records import Records
from breastcad.io.png import decode_png
from breastcad.learning.hardware import Hardware
from breastcad.learning.lite import LiteNetwork
from breastcad.mri.measure.tissue import ScanTissue
from breastcad.mri.prepare.render import without_enhancement
from breastcad.mri.prepare.scan import image_path
from breastcad.mri.study.architectures.interface import FoldTraining, ScanSearch
from breastcad.settings.detector import Detector, Training

if TYPE_CHECKING:
    from breastcad.learning.devices import Devices

MAX_SHRINKING = 1.1
"""A slice up to this many times as wide as the network's input is shrunk to fit, and not tiled."""


def train(fold: FoldTraining, devices: "Devices", model: Path, board: Path) -> None:
    """Train Faster R-CNN on the fold's TFRecords. See `Architecture.train`."""
    from breastcad.detector.training import loop

    records, start = Records.read(fold.records), (fold.imagenet_weights, fold.earlier_model)
    plan = loop.TrainingPlan(records, fold.detector, fold.training, fold.seed, *start)
    loop.train(plan, devices, model, board)


def rehearse(
    detector: Detector, training: Training, imagenet: Path | None, devices: "Devices", folder: Path
) -> float:
    from breastcad.detector.training import rehearsal

    return rehearsal.rehearse(detector, training, imagenet, devices, folder)


def open_search(model: Path, detector: Detector, hardware: Hardware) -> ScanSearch:
    """Load a saved detector, and return a function that searches a scan with it.

    It runs in LiteRT on a CPU. TensorFlow is used on a GPU, and for a detector of format 1 or 2
    that has no LiteRT file.
    """
    if hardware.gpu or not (model / LITE_DETECTOR).exists():
        from breastcad.detector.loading import load

        return partial(_search, load(model), detector)
    network = LiteNetwork.open(model / LITE_DETECTOR, None, hardware.threads)
    return partial(_search, LiteDetector(network), detector)


def _search(model: Searcher, detector: Detector, tissue: ScanTissue) -> Iterator[Detections]:
    images = _images(tissue)
    if detector.pixel_mm is None:
        return detect(model, images)
    side, window = round(tissue.scan.field_mm / detector.pixel_mm), detector.input_px
    if side <= MAX_SHRINKING * window:
        side = min(side, window)
    return detect_in_windows(model, images, side, window)


def _images(tissue: ScanTissue) -> Iterator[Pixels]:
    """Yield the scan's images, with the enhancement outside the breast mask removed.

    The heart would otherwise take some of a slice's limited number of proposals.
    """
    scan = tissue.scan
    for image in scan.images:
        pixels = decode_png(image_path(tissue.paths, scan, image).read_bytes())
        yield without_enhancement(pixels, tissue.labels[image.slice] == 0) if scan.mask else pixels
