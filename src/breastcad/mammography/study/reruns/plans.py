"""This module digests the inputs that determine a classification job's held-out scores."""

import csv
import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from breastcad.cohort.paths import CachePaths, MammographyPaths
from breastcad.io.files import content_digest, digest_of
from breastcad.mammography.index.manifest import PairCohort
from breastcad.mammography.prepare.outcome import REGION_COLUMNS
from breastcad.mammography.study.model import ROUNDS_FILE
from breastcad.models.cache import Plan
from breastcad.settings.mammography import Mammography

FEATURES = "features or marks"


def classification_plan(
    paths: MammographyPaths,
    settings: Mammography,
    seed: int,
    start: Path | None,
    searched: Sequence[Path],
) -> Plan:
    """Return the settings and the digests of the data on which the held-out scores depend.

    `start` is the folder of the model whose rounds are adapted. If the folds train networks,
    `searched` has a folder for each, with the regions that it found.
    """
    cases = [case for case in PairCohort.read(paths.cohort).cases if case.was_read]
    data = {
        FEATURES: pairs_digest(paths, [(case.name, case.patient) for case in cases]),
        "table of splits": content_digest(settings.split.table) if settings.split.table else "",
    }
    if labels := {case.name: case.breast_label for case in cases if case.breast_label}:
        data[FEATURES] = digest_of([data[FEATURES], labels])
    if searched:
        tables = [table for fold in searched for table in sorted(fold.glob("*/features*.csv"))]
        data[FEATURES] = digest_of([data[FEATURES], *map(_regions_digest, tables)])
    if settings.classification.adapts:
        data["starting rounds"] = content_digest(start / ROUNDS_FILE) if start else ""
    method = settings.plain("folds", "subtraction", "classification")
    method["split"] = settings.split.plain("holdout")
    return Plan(modality="mammography", settings=method, seed=seed, data=data)


def remove_other_scores(paths: MammographyPaths, jobs: int) -> None:
    """Delete scores left by a run with another number of jobs, once this run's are complete."""
    for folder in paths.folds.glob("*-of-*"):
        if not folder.name.endswith(f"-of-{jobs}"):
            shutil.rmtree(folder, ignore_errors=True)
            CachePaths(folder).stamp_file.unlink(missing_ok=True)


def pairs_digest(paths: MammographyPaths, pairs: Iterable[tuple[str, str]]) -> str:
    """Return a digest of the patient, pixels, marks and regions of each (pair name, patient)."""
    described = []
    for name, patient in pairs:
        outcome = json.loads(paths.record(name).read_bytes())
        labels = [mark["label"] for mark in outcome["marks"]]
        tables = map(_regions_digest, sorted((paths.prepared / name).glob("features*.csv")))
        described.append((name, patient, labels, outcome["fingerprints"], *tables))
    return digest_of(described)


def _regions_digest(table: Path) -> str:
    """Return a digest of a table of regions, with features rounded to three significant digits.

    The later digits differ between processors and libraries.
    """
    with table.open(newline="", encoding="utf-8") as file:
        return digest_of(
            [
                [row["x"], row["y"], row["mark"], row["label"]]
                + [f"{float(row[name]) + 0:.3g}" for name in row if name not in REGION_COLUMNS]
                for row in csv.DictReader(file)
            ]
        )
