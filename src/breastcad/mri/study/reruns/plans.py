"""What decides a fold's detector and its detections, by content."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from breastcad.cohort.folds import read_splits
from breastcad.cohort.paths import ExperimentPaths, FoldPaths, MriPaths
from breastcad.detector.records import Records
from breastcad.io.files import content_digest, digest_of
from breastcad.models.kept import Kept, Plan
from breastcad.mri.prepare.scan import read_scans
from breastcad.mri.study.training_data import FoldPatients
from breastcad.settings.mri import Experiment

IMAGES, PATIENTS, WEIGHTS = "training images", "training patients", "starting weights"

SearchedScan = tuple[str, str, Sequence[tuple[str, int, str]]]
"""A patient, her study, and the name, series number and pixels' digest of each of its images."""


def training_settings(experiment: Experiment) -> dict[str, Any]:
    return {"detector": experiment.detector.plain(), "training": experiment.training.method()}


def training_plan(
    fold: FoldPaths, settings: Mapping[str, Any], seed: int, imagenet: Path | None
) -> Plan:
    summary, patients = Records.read(fold.records).summary, FoldPatients.read(fold.patients)
    data = {IMAGES: summary.digest, WEIGHTS: starting_weights(patients.start_from, imagenet)}
    if settings["detector"]["pixel_mm"]:
        data["training images' sizes"] = summary.fields_digest
    if settings["detector"]["architecture"] == "unet":
        # It also sees the slices around those of the records, and the breasts' background.
        scans = read_scans(MriPaths(fold.folder.parents[2]), patients.train)
        data["training scans"] = digest_of(
            [(s.voxel_mm, s.nipples, [image.digest for image in s.images]) for s in scans]
        )
    earlier = Kept(fold.kept_model).made_from()
    if earlier and IMAGES not in earlier.data:
        data[PATIENTS] = digest_of(patients.train)
    return Plan(modality="mri", settings=dict(settings), seed=seed, data=data)


def detection_plan(paths: MriPaths, fold: FoldPaths, settings: Mapping[str, Any]) -> Plan:
    scans = [
        (scan.patient, scan.study, [(i.name, i.series_number, i.digest) for i in scan.images])
        for scan in read_scans(paths, FoldPatients.read(fold.patients).detect)
    ]
    data = detection_data(fold, scans)
    return Plan(modality="mri", settings=dict(settings), seed=None, data=data)


def detection_data(fold: FoldPaths, scans: Iterable[SearchedScan]) -> dict[str, str]:
    return {"detector": _weights(fold.model), "test images": digest_of(list(scans))}


def starting_weights(start_from: str | None, imagenet: Path | None) -> str:
    if start_from:
        return _weights(Path(start_from))
    return content_digest(imagenet) if imagenet else ""


def verdict(fold: FoldPaths, changes: Sequence[str] | None) -> str:
    """Whether a fold trains, and why. `changes` is None if it has no model."""
    name = f"{fold.folder.parent.name}/{fold.folder.name}"
    if changes is None:
        return f"{name} trains: it has no model yet."
    if changes:
        return f"{name} trains again: {'; '.join(changes)}."
    return f"{name} keeps its model."


def remove_other_folds(experiment: ExperimentPaths) -> None:
    """Those of an earlier number of folds, once the present ones are complete."""
    current = {experiment.fold(number).folder for number in read_splits(experiment.splits)}
    for folder in set(experiment.folder.glob("fold-*")) - current:
        shutil.rmtree(folder)


def _weights(model: Path) -> str:
    return content_digest(model / "variables")
