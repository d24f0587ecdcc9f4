"""This module implements `Architecture` with the U-Net.

The U-Net sees each slice together with its neighbours, and its lesions are 3D from the start.
"""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from breastcad.cohort.paths import LITE_DETECTOR
from breastcad.detector.inference import Detections
from breastcad.geometry.grids import Box, point
from breastcad.geometry.morphology import Mask
from breastcad.geometry.resampling import Volume
from breastcad.grouping import grouped
from breastcad.io.files import content_digest, digest_of
from breastcad.learning.hardware import Hardware
from breastcad.learning.lite import LiteNetwork
from breastcad.mri.measure.tissue import ScanTissue
from breastcad.mri.prepare.scan import PreparedScan, read_scans
from breastcad.mri.study.architectures.interface import FoldTraining, ScanSearch
from breastcad.mri.study.training_data import TrainingImage, read_training_images
from breastcad.mri.tissue.sites import resized_labels
from breastcad.mri.unet.inputs import PIXEL_MM, network_input
from breastcad.mri.unet.patches import (
    PATCH_SHAPE,
    PATCHES_PER_SLICE,
    ChosenSlice,
    Patches,
    cut_patches,
)
from breastcad.mri.unet.search import find_lesions
from breastcad.settings.detector import Detector, Training

if TYPE_CHECKING:
    from breastcad.learning.devices import Devices

TAPER = 0.001
"""A box's score falls by this fraction for each slice from the middle of its lesion.

This makes the middle slice the lesion's best one.
"""


def train(fold: FoldTraining, devices: "Devices", model: Path, board: Path) -> None:
    """Train the U-Net on patches of the fold's training slices. See `Architecture.train`."""
    from breastcad.learning.trainer import Task
    from breastcad.mri.unet.network import lesion_loss
    from breastcad.mri.unet.training import save_detector, starting_network, trained

    chosen = read_training_images(fold.records)
    patches, checkpoints = model.with_name("patches.npy"), model.with_name("checkpoints")
    _write_patches(fold, chosen, patches, max(devices.input_processes, 1))
    start = fold.earlier_model and content_digest(fold.earlier_model / "variables")
    task = Task(
        build=partial(starting_network, fold.earlier_model),
        loss=lesion_loss,
        settings=fold.training,
        steps=fold.training.total_steps(len(chosen)),
        seed=fold.seed,
        key=digest_of([content_digest(patches), start]),
        optimizer=fold.training.optimizer,
    )
    save_detector(trained(task, Patches(patches), devices, checkpoints, board), model)
    patches.unlink()
    shutil.rmtree(checkpoints, ignore_errors=True)


def rehearse(
    detector: Detector, training: Training, imagenet: Path | None, devices: "Devices", folder: Path
) -> float:
    from breastcad.mri.unet import rehearsal

    return rehearsal.rehearse(training, devices, folder)


def open_search(model: Path, detector: Detector, hardware: Hardware) -> ScanSearch:
    """Load a saved detector, and return a function that searches a scan with it.

    A scan takes about two seconds on one core, so no GPU is used.
    """
    return partial(
        _search, LiteNetwork.open(model / LITE_DETECTOR, None, hardware.threads), detector
    )


def _search(network: LiteNetwork, detector: Detector, tissue: ScanTissue) -> Iterator[Detections]:
    """Yield the boxes on each image of a scan. A lesion has the same box on all of its slices."""
    signals, searched = _input(tissue, detector)
    scan = tissue.scan
    scale = np.divide(scan.grid.shape, searched.shape)
    voxel_mm = point(scale * scan.voxel_mm)
    found = find_lesions(network, signals, searched, voxel_mm, tissue.background_uptake)
    lesions = [(_scaled(box, scale), score) for box, score in found]
    for image in scan.images:
        here = [(box, score) for box, score in lesions if image.slice in box.slices]
        scores = [s * (1 - TAPER * abs(image.slice + 0.5 - box.centre[0])) for box, s in here]
        boxes = np.reshape([box.rectangle for box, _ in here], (-1, 4))
        yield Detections(boxes.astype(np.float32), np.array(scores, np.float32))


def _input(tissue: ScanTissue, detector: Detector) -> tuple[Volume, Mask]:
    """Return the network's input for a scan, and the mask to search on the same grid."""
    pixel_mm = detector.pixel_mm or PIXEL_MM
    signals = network_input(tissue.phases, tissue.background, tissue.scan.voxel_mm, pixel_mm)
    return signals, resized_labels(tissue.labels, signals.shape[:3]) > 0


def _scaled(box: Box, scale: Volume) -> Box:
    return Box(*map(point, np.multiply(box, scale)))


def _write_patches(
    fold: FoldTraining, chosen: Sequence[TrainingImage], file: Path, threads: int
) -> None:
    """Write training patches to a NumPy file, for each slice in `chosen` and in that order."""
    file.parent.mkdir(parents=True, exist_ok=True)
    shape = (len(chosen) * PATCHES_PER_SLICE, *PATCH_SHAPE)
    patches = np.lib.format.open_memmap(file, "w+", np.float16, shape)
    indices_of = grouped(range(len(chosen)), lambda at: chosen[at].patient)

    def cut(scan: PreparedScan) -> None:
        slices = {image.name: image.slice for image in scan.images}
        signals, searched = _input(ScanTissue(fold.paths, scan), fold.detector)
        scale = np.divide(searched.shape, scan.grid.shape)
        for at in indices_of[scan.patient]:
            _, name, ignored = chosen[at]
            if name not in slices:  # The image is of another of the patient's scans.
                continue
            _, left, _, right = ignored or (0, 0, 0, 0)
            one = ChosenSlice(
                int((slices[name] + 0.5) * scale[0]),
                [_scaled(box, scale) for box in scan.lesions_on(slices[name])],
                slice(round(left * scale[2]), round(right * scale[2])),
            )
            cuts = cut_patches(signals, searched, one, np.random.default_rng([fold.seed, at]))
            patches[at * PATCHES_PER_SLICE : (at + 1) * PATCHES_PER_SLICE] = list(cuts)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(cut, read_scans(fold.paths, indices_of)))
    patches.flush()
