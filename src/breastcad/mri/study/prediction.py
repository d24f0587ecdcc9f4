"""This module runs a saved model on new patients, and scores it if they have marks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from breastcad.cohort.cohort import write_notes
from breastcad.cohort.paths import EvaluationPaths, MriPaths
from breastcad.io.result_tables import write_frame
from breastcad.learning.hardware import ONE_CORE, Hardware
from breastcad.models.model import Model
from breastcad.mri.measure.measurements import pool_measurements
from breastcad.mri.measure.overlap import with_dice
from breastcad.mri.prepare.marks.late_marks import apply_marks
from breastcad.mri.prepare.scan import ScanCohort, read_marked_scans, read_scans, read_unread
from breastcad.mri.study.detect import detect_scans
from breastcad.mri.study.findings import ScanEvaluation, link_and_match
from breastcad.mri.study.fine_tune import mean_threshold, open_detector, saved_detectors, verified
from breastcad.mri.study.measuring import write_measured
from breastcad.mri.study.metrics import metrics
from breastcad.settings.detector import Detector
from breastcad.settings.mri import Scoring
from breastcad.settings.mri_preparation import MriInput


def predict(
    model: Path,
    paths: MriPaths,
    patients: Sequence[str],
    folder: Path,
    hardware: Hardware = ONE_CORE,
) -> None:
    """Write the model's findings to `folder`, for those of `patients` who are in the cohort."""
    cohort = ScanCohort.read(paths.cohort)
    usable = [patient for patient in patients if patient in cohort.by_patient]
    search(model, paths, usable, folder, hardware)


def search(
    model: Path, paths: MriPaths, usable: list[str], folder: Path, hardware: Hardware = ONE_CORE
) -> None:
    """Run the model's detectors on prepared patients, and write the merged findings to `folder`.

    The findings are measured too. The threshold is the mean of the detectors' thresholds.
    """
    detectors = [verified(open_detector(fold)) for fold in saved_detectors(model)]
    detections = [
        detect_scans(
            detector.folder, Detector(**detector.card.settings["detector"]), paths, usable, hardware
        )
        for detector in detectors
    ]
    scoring = Scoring(**Model.open(model).card.settings["scoring"])
    scans = list(read_scans(paths, usable))
    unmeasured = link_and_match(scans, detections, mean_threshold(model), scoring.linking)
    write_measured(unmeasured, paths, scans, EvaluationPaths(folder), scoring.extent)


def mark_cohort(model: Path, paths: MriPaths, settings: MriInput) -> None:
    """Attach the marks to the prepared scans, and refuse if the model has seen a marked patient."""
    cohort, marked = apply_marks(paths, settings), MriPaths(paths.marked)
    detectors = map(open_detector, saved_detectors(model))
    Model.open(model, {p for each in detectors for p in each.patients}).refuse_seen(cohort.cases)
    write_notes(marked.excluded, cohort.exclusions, None)
    write_notes(marked.warnings, cohort.warnings, "study")
    cohort.write(marked.cohort)


def gather_findings(
    paths: MriPaths, batches: Sequence[EvaluationPaths], threshold: float | None
) -> None:
    """Pool the batches' findings, match them to the current marks, and write the tables.

    If `threshold` is given, it replaces the model's own.
    """
    pooled = ScanEvaluation.pooled(map(ScanEvaluation.read, batches))
    if threshold is not None:
        pooled.findings["above_threshold"] = pooled.findings["score"] >= threshold
    pool_measurements(batches, paths.predicted)
    scans = read_marked_scans(paths, ScanCohort.read(paths.cohort).by_patient)
    evaluation = pooled.matched_again(scans)
    lesions = with_dice(evaluation.lesions, paths, paths.predicted)
    unread = list(read_unread(paths))
    replace(evaluation, lesions=lesions).write(paths.predicted, unread)
    write_frame(paths.predicted.patient_scores, evaluation.patients(name for name, _ in unread))


def validate(paths: MriPaths, seed: int) -> None:
    """Write the metrics and FROC curve of the marked scans, or empty files if there are none."""
    cohort = ScanCohort.read(paths.cohort_with_marks)
    if not cohort.can_be_scored:
        for path in paths.predicted.metrics, paths.predicted.froc:
            path.write_text("")
        return
    evaluation = ScanEvaluation.read(paths.predicted).marked()
    write_frame(paths.predicted.metrics, metrics(evaluation, cohort.excluded, seed))
    write_frame(paths.predicted.froc, evaluation.froc().curve())
