"""This module defines what a detector architecture provides: training, rehearsal and inference."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from breastcad.cohort.paths import MriPaths
from breastcad.detector.inference import Detections
from breastcad.learning.hardware import Hardware
from breastcad.mri.measure.tissue import ScanTissue
from breastcad.settings.detector import Detector, Training

if TYPE_CHECKING:
    from breastcad.learning.devices import Devices

ScanSearch = Callable[[ScanTissue], Iterator[Detections]]
"""A ScanSearch takes a prepared scan, and yields the boxes on each of `PreparedScan.images`."""


@dataclass(frozen=True)
class FoldTraining:
    """A FoldTraining holds the data, settings and starting weights for a fold's detector."""

    paths: MriPaths
    records: Path
    """This folder holds the training slices' TFRecords, and `images.csv`, which lists them."""
    detector: Detector
    training: Training
    seed: int
    imagenet_weights: Path | None
    earlier_model: Path | None


class Architecture(Protocol):
    """An Architecture is a module with these functions. Importing it must not import TensorFlow."""

    def train(self, fold: FoldTraining, devices: "Devices", model: Path, board: Path) -> None:
        """Write the folder `model`: `detector.tflite`, `history.csv`, and weights in `variables/`.

        Checkpoints are kept beside `model` until then, and TensorBoard's events go to `board`.
        """

    def rehearse(
        self,
        detector: Detector,
        training: Training,
        imagenet: Path | None,
        devices: "Devices",
        folder: Path,
    ) -> float:
        """Train, resume, save and detect on generated images. Return the examples per second."""

    def open_search(self, model: Path, detector: Detector, hardware: Hardware) -> ScanSearch:
        """Load the detector saved in `model`, and return a function that searches a scan with it.

        On a CPU, a detector that has a LiteRT file must load without importing TensorFlow.
        """
