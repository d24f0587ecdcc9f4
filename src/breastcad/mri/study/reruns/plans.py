"""This module builds the plans of a fold's training and detection.

A plan holds the settings, the seed and digests of the input's content. A cached result is made
again only if its plan changes.
"""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from breastcad.cohort.folds import read_splits
from breastcad.cohort.paths import ExperimentPaths, FoldPaths, MriPaths
from breastcad.detector.records import Records
from breastcad.io.files import content_digest, digest_of
from breastcad.models.cache import CachedResult, Plan
from breastcad.mri.prepare.scan import read_scans
from breastcad.mri.study.training_data import FoldPatients
from breastcad.settings.mri import Experiment

IMAGES, PATIENTS, WEIGHTS = "training images", "training patients", "starting weights"

SearchedScan = tuple[str, str, Sequence[tuple[str, int, str]]]
"""A SearchedScan is a patient's ID, a study's ID and a description of each image of the scan.

An image is described by its name, its series number and the digest of its pixels.
"""


def training_settings(experiment: Experiment) -> dict[str, Any]:
    """Return the part of an experiment's settings that a training plan records."""
    return {"detector": experiment.detector.plain(), "training": experiment.training.method()}


def training_plan(
    fold: FoldPaths, settings: Mapping[str, Any], seed: int, imagenet: Path | None
) -> Plan:
    """Return the plan for training a fold's detector.

    `settings` comes from `training_settings`. `imagenet` is the file of the backbone's pretrained
    weights, if training starts from those.
    """
    summary, patients = Records.read(fold.records).summary, FoldPatients.read(fold.patients)
    data = {IMAGES: summary.digest, WEIGHTS: starting_weights(patients.start_from, imagenet)}
    if settings["detector"]["pixel_mm"]:
        data["training images' sizes"] = summary.fields_digest
    if settings["detector"]["architecture"] == "unet":
        # The U-Net also sees adjacent slices and background enhancement, which the records lack.
        scans = read_scans(MriPaths(fold.folder.parents[2]), patients.train)
        data["training scans"] = digest_of(
            [(s.voxel_mm, s.nipples, [image.digest for image in s.images]) for s in scans]
        )
    earlier = CachedResult(fold.cached_model).made_from()
    if earlier and IMAGES not in earlier.data:
        data[PATIENTS] = digest_of(patients.train)
    return Plan(modality="mri", settings=dict(settings), seed=seed, data=data)


def detection_plan(paths: MriPaths, fold: FoldPaths, settings: Mapping[str, Any]) -> Plan:
    """Return the plan for running a fold's detector on its test and tuning patients."""
    scans = [
        (scan.patient, scan.study, [(i.name, i.series_number, i.digest) for i in scan.images])
        for scan in read_scans(paths, FoldPatients.read(fold.patients).detect)
    ]
    data = detection_data(fold, scans)
    return Plan(modality="mri", settings=dict(settings), seed=None, data=data)


def detection_data(fold: FoldPaths, scans: Iterable[SearchedScan]) -> dict[str, str]:
    """Return the digests of a fold's trained weights and of the scans that it searches."""
    return {"detector": _weights(fold.model), "test images": digest_of(list(scans))}


def starting_weights(start_from: str | None, imagenet: Path | None) -> str:
    """Return the digest of the weights that training starts from, or "" if they are random."""
    if start_from:
        return _weights(Path(start_from))
    return content_digest(imagenet) if imagenet else ""


def verdict(fold: FoldPaths, changes: Sequence[str] | None) -> str:
    """Return a sentence on whether a fold is trained, and why.

    `changes` lists what differs from the plan of the fold's model. It is None if there is no model.
    """
    name = f"{fold.folder.parent.name}/{fold.folder.name}"
    if changes is None:
        return f"{name} trains: it has no model yet."
    if changes:
        return f"{name} trains again: {'; '.join(changes)}."
    return f"{name} keeps its model."


def remove_other_folds(experiment: ExperimentPaths) -> None:
    """Delete the folders of folds that are not in the experiment's splits.

    A run with more folds leaves them behind. Call this once the current folds are complete.
    """
    current = {experiment.fold(number).folder for number in read_splits(experiment.splits)}
    for folder in set(experiment.folder.glob("fold-*")) - current:
        shutil.rmtree(folder)


def _weights(model: Path) -> str:
    return content_digest(model / "variables")
