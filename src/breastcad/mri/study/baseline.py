"""This module compares a study with the ready (pretrained) detector, on the study's patients."""

from pathlib import Path
from tempfile import TemporaryDirectory

from breastcad.cohort.paths import EvaluationPaths, ExperimentPaths, MriPaths
from breastcad.evaluation.baseline import remove_other_findings, write_baseline
from breastcad.evaluation.evaluation import Metrics
from breastcad.io.folder_names import folder_name
from breastcad.models.card import ModelCard
from breastcad.mri.prepare.job import prepare_patient
from breastcad.mri.prepare.scan import Prepared, ScanCohort
from breastcad.mri.study.findings import ScanEvaluation
from breastcad.mri.study.fine_tune import open_detector, saved_detectors
from breastcad.mri.study.metrics import scan_metrics
from breastcad.mri.study.prediction import search
from breastcad.settings.mri import Scoring
from breastcad.settings.mri_preparation import Preparation


def search_patient(model: Path, paths: MriPaths, name: str, prepared_by: Preparation) -> None:
    """Write the ready model's findings for the patient whose folder is named `name`.

    `prepared_by` holds the study's preparation settings. If they differ from the model's, the
    patient is prepared again in a temporary folder.
    """
    patient, found = Prepared.read(paths.record(name)).patient, paths.ready_findings(name)
    preparation = Preparation(**ModelCard.read(model).settings["preparation"])
    with TemporaryDirectory() as scratch:
        source = paths
        if preparation != prepared_by:
            source = MriPaths(Path(scratch))
            prepare_patient(paths.manifest(name), preparation, source.patient(patient))
        search(model, source, [patient], found)


def compare_with_ready(
    model: Path, paths: MriPaths, experiment: ExperimentPaths, scoring: Scoring, seed: int
) -> None:
    """Write `baseline.csv` for one experiment's test patients."""
    cohort, study = ScanCohort.read(paths.cohort), ScanEvaluation.read(experiment)
    folders = {paths.ready_findings(folder_name(patient)) for patient in cohort.by_patient}
    remove_other_findings(paths, folders)
    parts = [ScanEvaluation.read(EvaluationPaths(folder)) for folder in sorted(folders)]
    ready = ScanEvaluation.pooled([part for part in parts if len(part.cases)] or parts).marked()
    detectors = map(open_detector, saved_detectors(model))
    seen = {patient for detector in detectors for patient in detector.seen(cohort.cases)}
    folds = dict(zip(study.cases["patient"], study.cases["fold"], strict=True))
    write_baseline(paths, study, ready, seen, folds, scoring, _metrics, seed)


def _metrics(evaluation: ScanEvaluation) -> Metrics:
    return scan_metrics(evaluation) | evaluation.cancer_metrics()
