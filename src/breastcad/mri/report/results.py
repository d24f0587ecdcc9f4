"""This module reads an MRI evaluation for the report builders that both modalities share."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from breastcad.cohort.paths import EvaluationPaths, MriPaths, ReportPaths
from breastcad.io.result_tables import read_rows
from breastcad.mri.prepare.scan import ScanCohort
from breastcad.mri.report.views import (
    TERMS,
    Background,
    ScanFinding,
    ScanLesion,
    read_given,
    scan_views,
)
from breastcad.report.results import BranchResults, shown


def read_results(
    paths: MriPaths,
    tables: EvaluationPaths,
    thresholds: Mapping[str, float] | float,
    report: ReportPaths,
    boxes: Path | None = None,
) -> BranchResults[ScanFinding]:
    """Read the findings and lesions in `tables`, with a function that opens a patient's scans.

    `thresholds` is one threshold for all, or one for each patient. `boxes` is the user's table of
    boxes, if there is one.
    """
    backgrounds = {
        (row.patient, row.study): row.words for row in read_rows(tables.cases, Background)
    }
    return BranchResults(
        TERMS,
        paths,
        ScanCohort.read(paths.cohort_with_marks),
        shown(read_rows(tables.findings, ScanFinding)),
        list(read_rows(tables.lesions, ScanLesion)),
        thresholds,
        partial(scan_views, paths, measured=tables, backgrounds=backgrounds),
        report,
        given=list(read_given(boxes)),
    )
