"""This module builds the mammography chapter of a study's report."""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from breastcad.cohort.paths import MammographyPaths, ReportPaths
from breastcad.grouping import grouped
from breastcad.io.result_tables import read_frame, read_rows
from breastcad.mammography.report import methods
from breastcad.mammography.report.methods import CLASSIFIERS, METHODS
from breastcad.mammography.report.paper import (
    QUESTIONS,
    RoundRow,
    beside_the_paper,
    conditions,
    notes,
)
from breastcad.mammography.report.results import measured_features, read_results
from breastcad.mammography.report.views import TERMS
from breastcad.mammography.study.folds.sources import with_networks
from breastcad.report import charts
from breastcad.report.document import Chapter
from breastcad.report.page import Block, Caution, Cells, Chart, Charts, Table
from breastcad.report.scores import (
    INTERVALS,
    MetricRow,
    by_prior,
    cohort_table,
    patient_roc,
    scores_table,
    study_chapter,
)
from breastcad.report.words import decimal, heading, probability
from breastcad.settings.mammography import Mammography
from breastcad.settings.run import Settings

COMPARED = {
    "sensitivity_at_1": "Sensitivity at 1 false finding per image",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
}


class ThresholdRow(NamedTuple):
    """A ThresholdRow is a row of `thresholds.csv`: the threshold of a woman's test fold."""

    patient: str
    threshold: float
    note: str = ""
    """If the settings' rule could not set the threshold, this says why."""


class MethodRow(NamedTuple):
    """A MethodRow is a row of `comparisons.csv`: a metric of subtraction minus another method's."""

    against: str
    round: int
    classifier: str
    metric: str
    difference: float
    low: float
    high: float
    p: float


def chapter(paths: MammographyPaths, run: Settings, report: ReportPaths) -> Chapter:
    """Return the chapter of a finished study, from the tables that it wrote."""
    settings = run.mammography
    by_fold = list(read_rows(paths.table("thresholds"), ThresholdRow))
    thresholds = {row.patient: row.threshold for row in by_fold}
    results = read_results(paths, paths, thresholds, report, masses=settings.masses)
    summary = grouped(read_rows(paths.table("summary"), MetricRow), attrgetter("method"))
    columns = by_prior(summary.pop("subtraction"), TERMS, heading(METHODS["subtraction"]))
    scores = next(iter(columns.values()))
    for method, rows in summary.items():
        title = heading(METHODS[method])
        columns[title] = by_prior(rows, TERMS, title)[title]
    curves = [scores.froc_chart({"": paths.froc}), *patient_roc(results), *_roc_charts(paths)]
    evidence: list[Block] = [
        Charts([results.flow(), *curves]),
        scores_table("Both rounds together", columns),
        *_rounds(paths, settings),
        *(_comparisons(paths, settings) if summary else []),
        cohort_table(paths.table("cohort")),
    ]
    return study_chapter(
        results,
        [
            *scores.answer(results, "whom the classifiers never saw"),
            methods.threshold(settings.classification),
            *map(Caution, dict.fromkeys(row.note for row in by_fold if row.note)),
        ],
        evidence,
        list(beside_the_paper(paths, settings)),
        methods.study(
            with_networks(settings, paths, latest=False), measured_features(paths, results.findings)
        ),
        run.seed,
    )


def _roc_charts(paths: MammographyPaths) -> Iterator[Chart]:
    points = read_frame(paths.table("roc"))
    for round_, question in QUESTIONS.items():
        by_method = points[points["round"] == round_].groupby("method", sort=False)
        if curves := {heading(METHODS[str(method)]): curve for method, curve in by_method}:
            yield Chart(charts.roc(curves), f"ROC of round {round_}", f"{heading(question)}.")


def _rounds(paths: MammographyPaths, settings: Mammography) -> Iterator[Table]:
    every = list(read_rows(paths.metrics, RoundRow))
    chosen = [row for row in every if row.classifier == settings.classification.classifier]
    first = [rows[0] for rows in grouped(chosen, attrgetter("round")).values()]
    rows: list[Cells] = [
        {
            "Round": f"{row.round}: {QUESTIONS[row.round]}",
            "Positives": row.positives,
            "Negatives": row.negatives,
            **row.measures,
        }
        for row in first
    ]
    yield Table("Each round, on the regions that reach it", rows, notes(first))
    if len(every) > len(first):
        rows = [conditions(row) | row.measures for row in every]
        yield Table("Every classifier, method and validation", rows, notes(every), folded=True)


def _comparisons(paths: MammographyPaths, settings: Mammography) -> Iterator[Table]:
    tables: dict[bool, list[Cells]] = {True: [], False: []}
    for row in read_rows(paths.table("comparisons"), MethodRow):
        tables[row.classifier == settings.classification.classifier].append(
            {
                "Against": heading(METHODS[row.against]),
                "Round": str(row.round),
                "Classifier": CLASSIFIERS[row.classifier],
                "Measure": COMPARED[row.metric],
                "Difference": decimal(row.difference, row.low, row.high),
                "p": probability(row.p),
            }
        )
    note = f"Above 0, subtraction did better, on the same folds. {INTERVALS}"
    yield Table("Temporal subtraction against the other methods", tables[True], note)
    yield Table("The same for the other classifiers", tables[False], folded=True)
