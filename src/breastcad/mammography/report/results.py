"""This module reads a mammography evaluation's tables for the report code of both branches."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from math import isnan, nan
from pathlib import Path
from typing import NamedTuple

from breastcad.cohort.paths import EvaluationPaths, MammographyPaths, ReportPaths
from breastcad.io.result_tables import read_rows
from breastcad.mammography.index.manifest import PairCohort
from breastcad.mammography.prepare.features.gains import GAIN_SOURCES
from breastcad.mammography.prepare.outcome import REGION_COLUMNS
from breastcad.mammography.report.views import TERMS, PairFinding, PairLesion, PairView, read_given
from breastcad.report.results import BranchResults, shown
from breastcad.report.words import counted, number

CONDITIONAL = (
    "A call of benign or suspicious holds only if the finding is a mass: round 2 never sees normal "
    "tissue, and gives a false finding one of the two calls as well. Go by the score first."
)


class PercentileRow(NamedTuple):
    patient: str
    percentile: float = nan


def read_results(
    paths: MammographyPaths,
    tables: EvaluationPaths,
    thresholds: Mapping[str, float] | float,
    report: ReportPaths,
    scored: bool = True,
    masses: Path | None = None,
) -> BranchResults[PairFinding]:
    """Read the findings and lesions in `tables`, for the report of a study or a prediction.

    `thresholds` is one threshold, or one for each patient. `masses` is the user's table of marks.
    If `scored` is false, all marks are ignored: a prediction is scored only against such a table,
    even if the folder of images holds marks too.
    """
    cohort = PairCohort.read(paths.cohort)
    if not (scored := scored and cohort.can_be_scored):
        unread = [pair.model_copy(update={"was_read": False}) for pair in cohort.cases]
        cohort = cohort.model_copy(update={"cases": unread, "has_marks": False})

    def views(patient: str) -> list[PairView]:
        """Return a woman's views with the right breast first, as mammograms are hung."""
        pairs = sorted(cohort.by_patient[patient], key=lambda pair: pair.laterality == "L")
        return [PairView(paths, pair) for pair in pairs]

    every = list(read_findings(tables))
    lesions = list(read_rows(tables.lesions, PairLesion)) if scored else []
    remarks = list(_remarks(cohort))
    return BranchResults(
        *(TERMS, paths, cohort, shown(every), lesions, thresholds, views, report, remarks),
        suspicions=_suspicions(every),
        percentiles=_percentiles(tables) if tables == paths.predicted else {},
        given=list(read_given(masses)),
    )


def read_findings(tables: EvaluationPaths) -> Iterator[PairFinding]:
    """Yield the rows of `findings.csv`, except the duplicates of better findings."""
    return (row for row in read_rows(tables.findings, PairFinding) if row.call != "duplicate")


def measured_features(paths: MammographyPaths, findings: Sequence[PairFinding]) -> list[str]:
    """Return the names of the features that the run measured, or none if it has no findings."""
    if not findings:
        return []
    with paths.features(findings[0].pair).open() as file:
        names = [name for name in next(csv.reader(file)) if name not in REGION_COLUMNS]
    views = ["views_mass", "views_suspicious"] if "network_mass" in names else []
    return [*names, *views, *(gain for gain, source in GAIN_SOURCES.items() if source in names)]


def _suspicions(findings: Sequence[PairFinding]) -> dict[str, float]:
    """Return each patient's highest `suspicion`."""
    scored = sorted((row.suspicion, row.patient) for row in findings if not isnan(row.suspicion))
    return {patient: suspicion for suspicion, patient in scored}


def _percentiles(tables: EvaluationPaths) -> dict[str, float]:
    rows = read_rows(tables.patient_scores, PercentileRow)
    return {patient: percentile for patient, percentile in rows if not isnan(percentile)}


def _remarks(cohort: PairCohort) -> Iterator[str]:
    scored = [pair for pair in cohort.cases if pair.was_read]
    if marked := [pair for pair in scored if pair.lesions]:
        breasts = counted(len({(pair.patient, pair.laterality) for pair in marked}), "breast")
        yield (
            "A mass has a mark in each view that shows it, and counts in each. The "
            f"{counted(sum(pair.lesions for pair in marked), 'mark')} lie in {breasts}."
        )
    if unlocated := {(pair.patient, pair.laterality) for pair in scored if not pair.is_located}:
        yield (
            f"Breasts with a lesion that no mark locates: {number(len(unlocated))}. They count by "
            "breast and by patient, but not among the marks found or the false findings."
        )
    yield CONDITIONAL
    if lacking := sum(pair.prior_kind != "earlier_visit" for pair in cohort.cases):
        yield (
            f"Images with no earlier visit: {number(lacking)} of {number(len(cohort.cases))}. For "
            "those the other breast stood in, where there was one."
        )
