"""This module writes the `report.html` of `breastcad evaluate`."""

from collections.abc import Iterator
from contextlib import suppress
from math import isnan
from pathlib import Path
from typing import Any

import pandas as pd

from breastcad.errors import UnusableError
from breastcad.evaluation.evaluation import AVERAGE_PRECISION, FOUND, Evaluation, sensitivity_at
from breastcad.evaluation.patients import roc
from breastcad.external.comparison import compared
from breastcad.external.scoring import ScoredTables
from breastcad.report import charts, methods
from breastcad.report.notes import EXCLUDED, WARNINGS, notes_table
from breastcad.report.page import (
    Block,
    Caution,
    Chart,
    Charts,
    Gallery,
    Heading,
    Lead,
    Page,
    Section,
    Tile,
    Tiles,
    count_tile,
)
from breastcad.report.pictures import Picture
from breastcad.report.scores import BY_BREAST, MetricRow, ReportedMetrics, scores_table
from breastcad.report.words import counted, number

MISSES_SHOWN, FALSE_SHOWN = 8, 4
MAX_NOTES = 200


def write_evaluation_page(scored: ScoredTables, seed: int, path: Path) -> None:
    """Write the page at `path`. Its methods text reports `seed` as the seed of the bootstrap."""
    terms, scores = scored.reference.terms, reported(scored)
    notes = {EXCLUDED: scored.exclusions, WARNINGS: scored.warnings}
    listed = [
        notes_table(title, rows[:MAX_NOTES], terms)._replace(
            note=f"{title.lower()}.csv has all {len(rows):,}." if len(rows) > MAX_NOTES else ""
        )
        for title, rows in notes.items()
        if rows
    ]
    method = (
        f"A finding hits a {terms.lesion} if {scored.rule}. "
        f"Every {terms.case} that was read counts, with or without findings. "
        "Average precision is the area under the precision-recall curve of the findings, without "
        "interpolation."
    )
    sections = [
        Section("Summary", list(_summary(scored, scores))),
        Section("Results", [_curves(scored, scores), scores_table("Every metric", scores)]),
        Section("Comparison", [pair.figures(every=True) for pair in compared(scored)]),
        Section("Examples", list(_examples(scored))),
        Section("Not scored", listed),
        Section("Methods", [method, methods.statistics(terms.case, seed)]),
    ]
    filled = [section for section in sections if section.blocks]
    Page("Evaluation of findings", filled, scored.reference.cohort.phantoms).write(path)


def reported(scored: ScoredTables) -> dict[str, ReportedMetrics]:
    """Return each table's metrics, worded for a report, by the name of the table."""
    columns = [name for name in MetricRow._fields if name in scored.metrics]
    return {
        str(name): ReportedMetrics.of(
            (MetricRow(**row) for row in _records(rows[columns])), scored.reference.terms
        )
        for name, rows in scored.metrics.groupby("table", sort=False)
    }


def _records(table: pd.DataFrame) -> list[Any]:
    return table.to_dict("records")


def _summary(scored: ScoredTables, scores: dict[str, ReportedMetrics]) -> Iterator[Block]:
    for pair in compared(scored):
        yield Lead(pair.verdict())
        yield pair.figures(every=False)
    for name, each in scores.items():
        yield Heading(name)
        yield Lead(each.sentence("with a reading"))
        shown = (sensitivity_at(0.5), sensitivity_at(2), AVERAGE_PRECISION, "patient_auc")
        if each.is_by_breast:
            shown = (*BY_BREAST, "patient_auc")
        tiles = [Tile(each.measure(metric), each.labels[metric].text) for metric in shown]
        yield Tiles([*tiles, count_tile(each.rows[FOUND].excluded, "patients excluded")])
    if scored.warnings:
        yield Caution(f"{counted(len(scored.warnings), 'warning')}: {scored.warnings[0].reason}")


def _curves(scored: ScoredTables, scores: dict[str, ReportedMetrics]) -> Charts:
    first = next(iter(scores.values()))
    frocs = {name: scored.froc[scored.froc["table"] == name] for name in scores}
    note = f"Bars are the 95 % intervals of {next(iter(scores))}, and the dot is its threshold."
    curves = [Chart(first.plot_froc(frocs), "FROC", note)]
    rocs = {name: _roc(evaluation) for name, evaluation in scored.evaluations.items()}
    if all(map(len, rocs.values())):
        curves.append(Chart(charts.roc(rocs), "ROC by patient", "By her highest score."))
    return Charts(curves)


def _roc(evaluation: Evaluation) -> pd.DataFrame:
    patients = evaluation.patient_rows()
    return roc(patients["diseased"] > 0, patients["score"])


def _examples(scored: ScoredTables) -> Iterator[Gallery]:
    for name, evaluation in scored.evaluations.items():
        best = evaluation.BEST_SCORE
        missed = evaluation.lesions[~evaluation.lesions["found"].astype(bool)]
        missed = missed.sort_values(best, na_position="first", kind="stable")[:MISSES_SHOWN]
        false = evaluation.false_findings[:FALSE_SHOWN]
        for title, rows, score in (
            ("The worst misses", missed, best),
            ("The strongest false findings", false, evaluation.SCORE),
        ):
            if pictures := list(_pictures(scored, evaluation, rows, score)):
                yield Gallery(f"{title} of {name}", pictures)


def _pictures(
    scored: ScoredTables, evaluation: Evaluation, rows: pd.DataFrame, score: str
) -> Iterator[Picture]:
    for row in _records(rows):
        fate = "No finding." if isnan(row[score]) else f"Score {number(row[score])}."
        with suppress(UnusableError):  # Scoring needs no pixels, so damaged ones cost a picture.
            picture = scored.reference.picture(evaluation, row)
            yield picture._replace(note=f"{fate} {picture.note}")
