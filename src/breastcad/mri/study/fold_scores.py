"""This module scores one fold, and writes its findings and its `metrics.json`."""

from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import AfterValidator

from breastcad.cohort.paths import FoldPaths, MriPaths
from breastcad.detector.records import Records
from breastcad.evaluation.operating_point import Thresholds, choose_thresholds
from breastcad.io.records import Record
from breastcad.io.result_tables import read_frame
from breastcad.models.card import ModelCard
from breastcad.mri.prepare.scan import read_scans
from breastcad.mri.study.findings import link_and_match
from breastcad.mri.study.measuring import write_measured
from breastcad.mri.study.metrics import mean_sensitivity, metrics
from breastcad.mri.study.paper.metrics import paper_metrics, top_boxes
from breastcad.mri.study.training_data import FoldPatients, TuningSet
from breastcad.settings.mri import Scoring

SECONDS_AN_HOUR = 3600

MetricValue = Annotated[
    float | None, AfterValidator(lambda value: None if pd.isna(value) else value)
]
"""An undefined metric, such as sensitivity without a lesion, is None, because JSON has no NaN."""


class FoldScores(Record, frozen=True):
    """FoldScores holds a fold's threshold and results, and is stored as its `metrics.json`."""

    fold: int
    threshold: float
    threshold_note: str = ""
    """If the threshold could not be set by the rule in the settings, this says why."""
    tuned_on: TuningSet
    tuning_patients: int
    tuning_sensitivity: MetricValue
    """This is the tuning patients' mean FROC sensitivity, by which a sweep's winner is chosen."""
    training_patients: int
    test_patients: int
    excluded: int
    test: dict[str, MetricValue]
    """These metrics are measured on the whole scans of the test patients."""
    paper: dict[str, MetricValue]
    """These metrics follow the paper's slice-wise protocol."""


def score_fold(paths: MriPaths, fold: FoldPaths, number: int, scoring: Scoring, seed: int) -> None:
    """Set the threshold on the tuning patients, then score the test patients and write results."""
    patients = FoldPatients.read(fold.patients)
    detections = read_frame(fold.detections)
    tuning = link_and_match(read_scans(paths, patients.tuning), [detections], 0, scoring.linking)
    threshold, _, note = choose_thresholds(tuning, scoring, _starting_threshold(patients))

    scans = list(read_scans(paths, patients.test))
    unmeasured = link_and_match(scans, [detections], threshold, scoring.linking).in_fold(number)
    evaluation = write_measured(unmeasured, paths, scans, fold, scoring.extent)
    results = metrics(evaluation, patients.excluded, seed)
    FoldScores(
        fold=number,
        threshold=threshold,
        threshold_note=note,
        tuned_on=patients.tuned_on,
        tuning_patients=len(patients.tuning),
        tuning_sensitivity=mean_sensitivity(tuning.froc()),
        training_patients=len(patients.train),
        test_patients=len(patients.test),
        excluded=patients.excluded,
        test=dict(zip(results["metric"], results["value"], strict=True)),
        paper=paper_metrics(top_boxes(scans, detections, scoring.slice_score))
        | _effort(fold, len(patients.train)),
    ).write(fold.scores)


def _starting_threshold(patients: FoldPatients) -> Thresholds | None:
    """Return the threshold of the detector that was fine-tuned, if the default rule set it."""
    if not patients.start_from:
        return None
    card = ModelCard.read(Path(patients.start_from))
    return Thresholds(card.threshold) if Scoring(**card.settings["scoring"]).is_default else None


def _effort(fold: FoldPaths, training_patients: int) -> dict[str, float]:
    """Return the paper's measures of the training set's size and of the training time."""
    images = Records.read(fold.records).summary.images
    seconds = pd.read_csv(fold.history)["seconds"].max()
    return {
        "training_images": images,
        "images_per_patient": images / training_patients,
        "training_hours": seconds / SECONDS_AN_HOUR,
    }
