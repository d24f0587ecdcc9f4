"""This module reads a study's or a prediction's tables and words their headline figures."""

from collections.abc import Iterator
from math import isnan, nan
from pathlib import Path
from typing import Any

import pandas as pd

from breastcad.cohort.cohort import Cohort
from breastcad.cohort.paths import BRANCHES, MAMMOGRAPHY, MRI, BranchPaths, Modality
from breastcad.io.result_tables import read_frame
from breastcad.models.card import ModelCard
from breastcad.report.words import counted
from breastcad.settings.run import Settings

HEADLINES = {
    "sensitivity_at_1": ("Sensitivity at 1 false finding per {case}", ".0%"),
    "sensitivity_at_threshold": ("Sensitivity at the threshold", ".0%"),
    "false_per_case_at_threshold": ("False findings per {case} at the threshold", ".2f"),
    "cancers_marked": ("Patients whose cancer is marked", ".0%"),
    "breast_auc_suspicious": ("AUC of cancer, by breast", ".2f"),
    "patient_specificity": ("Healthy patients with no finding", ".0%"),
}


def study_lines(modality: Modality, settings: Settings, case: str) -> Iterator[str]:
    """Yield the headline test metrics of each MRI experiment or mammography method.

    `case` is the word for one case, such as "scan".
    """
    if modality == "mri":
        names = settings.mri.experiment_names
        tables = {name: read_frame(MRI.experiment(name).metrics) for name in names}
    else:
        summary = read_frame(MAMMOGRAPHY.table("summary"))
        tables = {str(name): rows for name, rows in summary.groupby("method", sort=False)}
    for name, metrics in tables.items():
        yield from _metrics(f"Test patients{f', {name}' if len(tables) > 1 else ''}", metrics, case)


def baseline_lines(modality: Modality) -> Iterator[str]:
    """Return the lines that compare the study with its baseline, the ready model."""
    # A prediction's summary need not wait for these to load.
    from breastcad.mammography.report.views import TERMS as PAIR_TERMS
    from breastcad.mri.report.views import TERMS as SCAN_TERMS
    from breastcad.report.metrics.baseline import Baseline

    terms = SCAN_TERMS if modality == "mri" else PAIR_TERMS
    return Baseline.read(BRANCHES[modality], terms).lines()


def prediction_lines(
    paths: BranchPaths, cohort: Cohort[Any], model: Path, case: str
) -> Iterator[str]:
    """Yield the number of findings above the threshold, and any metrics against the marks.

    The current folder must be the prediction's. `case` is the word for one case, such as "scan".
    """
    if not cohort.cases:
        return
    findings = read_frame(paths.predicted.findings)
    above = findings[findings["above_threshold"].astype(bool)]
    yield (
        f"{counted(len(above), 'finding')} above the threshold, in {above['patient'].nunique()} of "
        f"{counted(len(cohort.by_patient), 'patient')}: {Path(paths.findings.name).absolute()}"
    )
    if ModelCard.read(model).phantoms:
        yield "The model was trained on phantoms, and is not fit for real images."
    if (validation := Path(paths.metrics.name)).exists():
        yield from _metrics("Against the marks", read_frame(validation), case)


def _metrics(heading: str, table: pd.DataFrame, case: str) -> Iterator[str]:
    """Yield the headline metrics. The first row of each covers all cases, so that one is used."""
    rows = table.drop_duplicates("metric").set_index("metric").to_dict("index")
    yield f"{heading}, with 95% intervals:"
    for metric, (label, form) in HEADLINES.items():
        row = rows.get(metric, {})
        value, low, high = (row.get(column, nan) for column in ("value", "low", "high"))
        if not isnan(value):
            interval = "" if isnan(low) else f" ({low:{form}} to {high:{form}})"
            yield f"  {label.format(case=case)}: {value:{form}}{interval}"
