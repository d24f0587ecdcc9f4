"""This module scores tables of findings against one reference standard, and writes the results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from breastcad.cohort.case import Note
from breastcad.cohort.cohort import write_notes
from breastcad.cohort.paths import ExternalPaths, Modality
from breastcad.errors import InputError
from breastcad.evaluation.comparison import paired_comparison
from breastcad.evaluation.evaluation import AVERAGE_PRECISION, Evaluation, Metrics
from breastcad.evaluation.intervals import Metric
from breastcad.evaluation.matching import HitRule
from breastcad.external.reference import Reference
from breastcad.io.result_tables import write_frame
from breastcad.settings.run import Settings


@dataclass(frozen=True)
class ScoredTables:
    """ScoredTables holds the results of one or more tables of findings.

    Each data frame has a column `table`, which names the table of findings that a row is about.
    """

    reference: Reference[Any]
    rule: HitRule
    evaluations: Mapping[str, Evaluation]
    metrics: pd.DataFrame
    froc: pd.DataFrame
    comparison: pd.DataFrame | None
    warnings: Sequence[Note]

    @property
    def cases(self) -> pd.DataFrame:
        return _stacked({name: each.cases for name, each in self.evaluations.items()})

    @property
    def lesions(self) -> pd.DataFrame:
        return _stacked({name: each.lesions for name, each in self.evaluations.items()})

    @property
    def findings(self) -> pd.DataFrame:
        return _stacked({name: each.findings for name, each in self.evaluations.items()})

    @property
    def exclusions(self) -> Sequence[Note]:
        return self.reference.cohort.exclusions

    def write(self, paths: ExternalPaths) -> None:
        """Write the metrics, FROC curves, lesions, notes and any comparison as CSV files."""
        write_frame(paths.metrics, self.metrics)
        write_frame(paths.froc, self.froc)
        write_frame(paths.lesions, self.lesions)
        write_notes(paths.excluded, self.exclusions, "case")
        write_notes(paths.warnings, self.warnings, "case")
        if self.comparison is not None:
            write_frame(paths.comparison, self.comparison)


def open_reference(
    modality: Modality, settings: Settings, cache: Path, progress: TextIO | None
) -> Reference[Any]:
    """Index the images and marks in the folder `cache`. Refuse them if no case can be scored."""
    reference: Reference[Any]
    if modality == "mri":
        from breastcad.external.mri import MriReference

        reference = MriReference(settings.mri, cache, progress)
    else:
        from breastcad.external.mammography import MammographyReference

        reference = MammographyReference(settings.mammography, cache, progress)
    cohort = reference.cohort
    if not cohort.can_be_scored:
        notes = [*cohort.warnings, *cohort.exclusions][:3]
        causes = "".join(f"\n  {note.patient}: {note.reason}" for note in notes)
        raise InputError(
            f"No {reference.terms.case} has both usable images and a row among the marks.{causes}"
        )
    return reference


def score_tables(
    reference: Reference[Any],
    tables: Mapping[str, Path],
    rule: HitRule,
    threshold: float | None,
    seed: int,
) -> ScoredTables:
    """Score each of the named `tables` and, if there are several, compare them in pairs.

    `threshold`, if given, overrides each table's column `above_threshold`. `seed` is for the
    bootstrap.
    """
    evaluations, warnings = {}, list(reference.cohort.warnings)
    for name, path in tables.items():
        evaluations[name], notes = reference.evaluate(path, rule, threshold)
        warnings += notes
    metrics = {name: _metrics(reference, each) for name, each in evaluations.items()}
    rows = {
        name: reference.metrics_table(evaluations[name], metrics[name], seed) for name in tables
    }
    return ScoredTables(
        reference,
        rule,
        evaluations,
        _stacked(rows),
        _stacked({name: each.froc().curve() for name, each in evaluations.items()}),
        paired_comparison(metrics, seed) if len(evaluations) > 1 else None,
        warnings,
    )


def _metrics(reference: Reference[Any], evaluation: Evaluation) -> Metrics:
    froc = evaluation.froc()
    precision = Metric(froc.average_precision, froc.patients)
    return reference.metrics(evaluation) | {AVERAGE_PRECISION: precision}


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([each.assign(table=name) for name, each in tables.items()], ignore_index=True)
