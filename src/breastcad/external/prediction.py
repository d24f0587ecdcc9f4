"""This module runs a prediction's steps in the caller's process, and writes no report."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from breastcad.cohort.paths import BranchPaths, EvaluationPaths, MammographyPaths, MriPaths
from breastcad.external.request import PredictionRequest
from breastcad.io.folder_names import folder_name
from breastcad.io.result_tables import read_frame
from breastcad.settings.run import Settings, check

NOTES = ["reason", "warnings"]
"""These columns may quote a file's path."""


class Prediction(NamedTuple):
    """A Prediction holds the tables of `breastcad predict`, with the same columns."""

    findings: pd.DataFrame
    """This has a row for every candidate. `above_threshold` marks those that count."""
    patients: pd.DataFrame
    """This has each patient's highest scores."""
    cases: pd.DataFrame
    """This has a row for each scan or image. An unreadable one has no number of findings."""
    exclusions: pd.DataFrame
    """This lists what could not be read, and why."""
    warnings: pd.DataFrame
    """This lists whatever looks wrong in the input."""


def predict_in(scratch: Path, request: PredictionRequest) -> Prediction:
    """Carry out `request` with its working files in the folder `scratch`."""
    modality, settings = request.settings()
    run, folder = check(settings), scratch / modality
    assert run.predict_with, "a request always names a model"
    search = _search_scans if modality == "mri" else _search_mammograms
    paths = search(run, run.predict_with, folder)
    tables = paths.predicted
    files = tables.findings, tables.patient_scores, tables.cases, paths.excluded, paths.warnings
    return Prediction(*(_read(file, scratch) for file in files))


def _search_mammograms(run: Settings, model: Path, folder: Path) -> BranchPaths:
    from breastcad.mammography.index.build import write_index
    from breastcad.mammography.index.manifest import Pair
    from breastcad.mammography.prepare.cohort import write_cohort, write_tables
    from breastcad.mammography.prepare.job import search_pair
    from breastcad.mammography.study.prediction import write_prediction

    paths, subtraction = MammographyPaths(folder), run.mammography.subtraction
    for case in write_index(run.mammography, paths, marks_apart=True).cases:
        search_pair(Pair.read(paths.manifest(case.name)), subtraction, paths.prepared / case.name)
    write_tables(paths)
    write_cohort(paths, subtraction.plain(), predicting=True)
    write_prediction(paths, model, run.predict_threshold)
    return paths


def _search_scans(run: Settings, model: Path, folder: Path) -> BranchPaths:
    from breastcad.mri.index.build import index_archive
    from breastcad.mri.index.manifest import PatientIndex
    from breastcad.mri.prepare.cohort import write_cohort, write_tables
    from breastcad.mri.prepare.job import prepare_patient
    from breastcad.mri.study.prediction import gather_findings, predict

    paths, batch = MriPaths(folder), EvaluationPaths(folder / "batch")
    index_archive(run.mri.without_marks(), paths)
    patients = sorted(PatientIndex.read(paths.index).found)
    for patient in patients:
        manifest = paths.manifest(folder_name(patient))
        prepare_patient(manifest, run.mri.preparation, paths.patient(patient))
    write_tables(paths)
    write_cohort(paths, predicting=True)
    predict(model, paths, patients, batch.folder)
    gather_findings(paths, [batch], run.predict_threshold)
    return paths


def _read(file: Path, scratch: Path) -> pd.DataFrame:
    table = read_frame(file)
    for column in table.columns.intersection(NOTES):
        if table[column].dtype == "str":
            table[column] = table[column].str.replace(f"{scratch}/images/", "")
    return table
