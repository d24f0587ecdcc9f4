"""What the rules ask of a detector's architecture: to train and save it, and to search with it."""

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
"""From a prepared scan to the boxes on each of `Scan.images`."""


@dataclass(frozen=True)
class FoldTraining:
    """All that a fold's detector learns from."""

    paths: MriPaths
    records: Path
    """The folder of the chosen slices, which its `images.csv` lists by patient."""
    detector: Detector
    training: Training
    seed: int
    imagenet_weights: Path | None
    earlier_model: Path | None


class Architecture(Protocol):
    """A module with these functions. Importing it must not import TensorFlow."""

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
        """Train, resume, save and detect on generated images. Return the examples a second."""

    def open_search(self, model: Path, detector: Detector, hardware: Hardware) -> ScanSearch:
        """Load the saved detector. On a CPU it must not import TensorFlow."""
