"""This module migrates the folds of a format-1 study, which recorded no plans.

A plan is the record of the settings, seed and data from which a cached result was made.
"""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from breastcad.cohort.paths import ExperimentPaths, FoldPaths, MriPaths
from breastcad.detector.records import stored_digest
from breastcad.io.files import content_digest, digest_of
from breastcad.io.folder_names import folder_name
from breastcad.models.cache import CachedResult, Plan
from breastcad.models.card import CARD
from breastcad.models.study_record import StudyRecord
from breastcad.mri.study.reruns import plans
from breastcad.runtime.format_1 import format_1_params


def take_over(paths: MriPaths) -> None:
    """Reconstruct each finished fold's plan from its files, and record the study as format 1.

    Call this before preparation replaces any of those files.
    """
    digest_of_png = cache(_pixels_digest)
    trained_on: set[str] = set()
    for fold in paths.folds():
        experiment = ExperimentPaths(fold.folder.parent)
        if (plan := settings_of(paths, fold)) is None or not fold.patients.exists():
            continue
        patients = _raw(fold.patients)
        imagenet = experiment.weights if _pretrained(plan) and experiment.weights.exists() else None
        data = {plans.WEIGHTS: plans.starting_weights(patients["start_from"], imagenet)}
        if any(fold.records.glob("*.tfrecord")):
            data[plans.IMAGES] = stored_digest(fold.records)
        else:
            data[plans.PATIENTS] = digest_of(patients["train"])
        CachedResult(fold.cached_model).adopt(plan.model_copy(update={"data": data}))
        _take_over_detections(paths, fold, patients["detect"], digest_of_png)
        trained_on.update(patients["train"], patients["detect"])
    StudyRecord(format=1, patients=sorted(trained_on)).write(paths.study)


def settings_of(paths: MriPaths, fold: FoldPaths) -> Plan | None:
    """Return a finished fold's plan without its data digests, or None if it is not finished.

    The settings come from Snakemake's metadata, or else from the card of the saved model if that
    has the same weights. If neither has them, the plan's settings are None.
    """
    if not fold.history.exists():
        return None
    settings, seed, saved = None, None, paths.model / fold.folder.name
    if params := format_1_params(paths.metadata, fold.model):
        seed, detector, training = params
        settings = {"detector": detector, "training": training}
    elif content_digest(saved / "variables") == content_digest(fold.model / "variables"):
        card = _raw(saved / CARD)["settings"]
        settings = {"detector": card["detector"], "training": card["training"]}
    return Plan(format=1, modality="mri", settings=settings, seed=seed)


def _take_over_detections(
    paths: MriPaths, fold: FoldPaths, patients: list[str], digest_of_png: Callable[[Path], str]
) -> None:
    """Keep a fold's detections as a cached result, if they are still valid.

    They are not kept if they are older than the cohort or the model, or if the images are gone.
    """
    earlier = fold.folder / fold.detections.name
    try:
        if earlier.stat().st_mtime < max(
            paths.cohort.stat().st_mtime, fold.history.stat().st_mtime
        ):
            return
        data = plans.detection_data(fold, _scans(paths, patients, digest_of_png))
    except FileNotFoundError:
        return
    fold.detections.parent.mkdir(exist_ok=True)
    shutil.copy(earlier, fold.detections)
    CachedResult(fold.cached_detections).adopt(
        Plan(format=1, modality="mri", settings=None, seed=None, data=data)
    )
    earlier.unlink()


def _scans(
    paths: MriPaths, patients: list[str], digest_of_png: Callable[[Path], str]
) -> Iterator[plans.SearchedScan]:
    for patient in patients:
        folder = paths.patient(patient) / "images"
        for scan in _raw(paths.record(folder_name(patient)))["scans"]:
            images = [(name, n, digest_of_png(folder / name)) for name, n, *_ in scan["images"]]
            yield patient, scan["study"], images


def _pretrained(plan: Plan) -> bool:
    return plan.settings is None or plan.settings["training"]["pretrained"]


def _pixels_digest(path: Path) -> str:
    from breastcad.io.png import stored_pixels_digest

    return stored_pixels_digest(path.read_bytes())


def _raw(path: Path) -> Any:
    return json.loads(path.read_bytes())
