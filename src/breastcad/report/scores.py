"""This module reports results against the reference marks, in the same words for both branches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import isnan, nan
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from breastcad.evaluation.evaluation import (
    BREAST_AUC,
    CANCER_AUC,
    CANCERS_MARKED,
    FALSE,
    FOUND,
    sensitivity_at,
)
from breastcad.evaluation.froc import RATES
from breastcad.evaluation.patients import roc
from breastcad.grouping import grouped
from breastcad.io.result_tables import read_frame, read_rows
from breastcad.report import charts, methods
from breastcad.report.document import Chapter
from breastcad.report.metrics.baseline import Baseline
from breastcad.report.metrics.labels import CLEARED, false_rate, metric_labels
from breastcad.report.page import (
    Block,
    Cell,
    Cells,
    Chart,
    Charts,
    Lead,
    Section,
    Table,
    Tile,
    Tiles,
    count_tile,
)
from breastcad.report.results import BranchResults
from breastcad.report.views import MetricLabel, Terms
from breastcad.report.words import Measure, counted, heading, number, percent

HEADLINE_RATES = (0.5, 1.0, 2.0)
BY_BREAST = (BREAST_AUC, CANCER_AUC, "patient_sensitivity")
"""These metrics are the headline if breasts are labelled but no lesion is marked."""
INTERVALS = "Ranges are 95 % intervals, from a bootstrap over patients (exact at 0 and 100 %)."


class MetricRow(NamedTuple):
    metric: str
    value: float
    low: float
    high: float
    patients: int
    lesions: int
    excluded: int
    note: str = ""
    method: str = ""
    prior_kind: str = "all"


class CohortRow(NamedTuple):
    characteristic: str
    group: str
    patients: int
    share: float
    diagnosis: str = ""


class ReportedMetrics(NamedTuple):
    """A ReportedMetrics holds one result's metrics by name, and formats them for the report."""

    rows: Mapping[str, MetricRow]
    terms: Terms

    @classmethod
    def of(cls, rows: Iterable[MetricRow], terms: Terms) -> Self:
        return cls({row.metric: row for row in rows}, terms)

    @property
    def labels(self) -> dict[str, MetricLabel]:
        return metric_labels(self.terms)

    @property
    def is_by_breast(self) -> bool:
        """Return whether breasts are labelled but no lesion is marked, so `BY_BREAST` applies."""
        return not self.rows[FOUND].lesions and BREAST_AUC in self.rows

    def measure(self, metric: str) -> Measure:
        """Return a metric's formatted value and interval, or a dash if the result lacks it."""
        if (row := self.rows.get(metric)) is None:
            return self.labels[metric].form(nan, nan, nan)
        return self.labels[metric].form(row.value, row.low, row.high)

    def answer(self, results: BranchResults[Any], whose: str) -> list[Block]:
        """Return the summary's lead sentence and its tiles.

        `whose` is a phrase that follows "patients", such as "whom the detector never saw".
        """
        false, counts = self.measure(FALSE).text, self.rows[FOUND]
        healthy = [r for r in results.patients.values() if r.is_scored and not r.has_lesion]
        cleared = sum(not rows.counted for rows in healthy)
        rates = HEADLINE_RATES[:-1] if CANCERS_MARKED in self.rows else HEADLINE_RATES
        marks = {
            **{sensitivity_at(rate): f"found at {self._rate(rate)}" for rate in rates},
            FOUND: f"found at the threshold, with {false} false per {self.terms.case}",
        }
        shown = {CANCERS_MARKED: "of patients with cancer have it marked", **marks}
        if self.is_by_breast:
            shown = {name: self.labels[name].text for name in BY_BREAST}
        tiles = [
            *(Tile(self.measure(name), text) for name, text in shown.items() if name in self.rows),
            Tile(
                self.measure(CLEARED),
                f"of healthy patients get no finding: {number(cleared)} of {number(len(healthy))}"
                if healthy
                else "of healthy patients get no finding: none was scored",
            ),
            count_tile(counts.patients, "patients scored"),
            count_tile(counts.excluded, "patients excluded"),
        ]
        return [Lead(self.sentence(whose)), Tiles(tiles)]

    def froc_chart(self, curves: Mapping[str, Path]) -> Chart:
        """Return a chart of named `froc.csv` files. The first must be this result's curve."""
        source = self.plot_froc({name: read_frame(path) for name, path in curves.items()})
        return Chart(source, "FROC", "Bars are 95 % intervals. The dot is the operating threshold.")

    def plot_froc(self, curves: Mapping[str, pd.DataFrame]) -> str:
        """Plot named curves with this result's intervals and operating point, as a `data:` URL."""
        at_rates = pd.DataFrame([self.rows[sensitivity_at(rate)] for rate in RATES])
        point = self.rows[FALSE].value, self.rows[FOUND].value
        return charts.froc(curves, at_rates, point, self.terms.case)

    def sentence(self, whose: str) -> str:
        """Return the lead sentence, on the sensitivity at 1 false positive per case.

        If no lesion is marked, it gives the AUC by breast where that is defined.
        """
        row, found = self.rows[sensitivity_at(1)], self.measure(sensitivity_at(1))
        patients = counted(row.patients, "patient")
        if self.is_by_breast and not isnan(self.rows[BREAST_AUC].value):
            auc = self.measure(BREAST_AUC)
            interval = f" (95 % interval {auc.interval})" if auc.interval else ""
            return f"The AUC of cancer by breast was {auc.text}{interval}, in {patients} {whose}."
        if isnan(row.value):
            reason = row.note or "undefined: no lesion is marked"
            return f"In {patients} {whose}, sensitivity is {reason}."
        interval = f" (95 % interval {found.interval})" if found.interval else ""
        return (
            f"At {self._rate(1)}, {found.text} of {counted(row.lesions, self.terms.lesion)} "
            f"were found{interval}, in {patients} {whose}."
        )

    def _rate(self, rate: float) -> str:
        return false_rate(rate, self.terms)


def scores_table(title: str, columns: Mapping[str, ReportedMetrics]) -> Table:
    """Return a table of every metric, with a column for each of several results."""
    first = next(iter(columns.values()))
    counts = [scores.rows[FOUND] for scores in columns.values()]
    cells: dict[str, list[Cell]] = {
        "Patients scored": [row.patients for row in counts],
        "Patients excluded": [row.excluded for row in counts],
        f"{first.terms.lesion.capitalize()}s": [row.lesions for row in counts],
    }
    for metric, label in first.labels.items():
        if any(metric in scores.rows for scores in columns.values()):
            cells[label.text] = [scores.measure(metric) for scores in columns.values()]
    rows = [
        {"Measure": label, **dict(zip(columns, row, strict=True))} for label, row in cells.items()
    ]
    return Table(
        title, rows, f"{INTERVALS} A dash: undefined, as one of the two classes is absent."
    )


def by_prior(rows: Iterable[MetricRow], terms: Terms, overall: str) -> dict[str, ReportedMetrics]:
    """Group metrics by the kind of prior image, under column titles. `overall` titles all cases."""
    return {
        overall if kind == "all" else f"Prior: {heading(kind).lower()}": ReportedMetrics.of(
            part, terms
        )
        for kind, part in grouped(rows, attrgetter("prior_kind")).items()
    }


def validation(results: BranchResults[Any]) -> tuple[list[Block], Section]:
    """Return the summary blocks and the section that compare a prediction with its marks."""
    tables = results.paths.predicted
    columns = by_prior(read_rows(tables.metrics, MetricRow), results.terms, "Result")
    scores = columns["Result"]
    curves = Charts([results.flow(), scores.froc_chart({"": tables.froc}), *patient_roc(results)])
    return (
        scores.answer(results, "new to the model, which was frozen with its threshold"),
        Section(
            "External validation",
            [curves, scores_table("Every metric", columns), *results.examples()],
        ),
    )


def study_chapter(
    results: BranchResults[Any],
    answer: Sequence[Block],
    evidence: Sequence[Block],
    paper: Sequence[Block],
    method: Sequence[str],
    seed: int,
) -> Chapter:
    """Write the patients' pages, and return a study's chapter.

    Args:
        results: The branch's findings in its test patients.
        answer: The summary's lead sentence, its tiles, and then any further blocks.
        evidence: The blocks of the results section.
        paper: The blocks that compare the study with the published paper.
        method: The branch's paragraphs of the methods text.
        seed: The random seed that the methods text reports.
    """
    title, baseline = results.terms.title, Baseline.read(results.paths, results.terms)
    lead, tiles, *rest = answer
    sections = [
        Section(f"{title}: results", [*evidence, baseline.table()]),
        Section(f"{title}: examples", results.examples()),
        Section(f"{title}: beside the paper", paper),
        results.write_pages(f"{title}: patients"),
    ]
    text = [methods.patients(results), *method, methods.statistics(results.terms.case, seed)]
    summary = [lead, tiles, baseline.headlines(), *rest, *results.remarks()]
    return Chapter(title, summary, sections, text, results.cohort, baseline.banner(title))


def patient_roc(results: BranchResults[Any]) -> Iterator[Chart]:
    """Yield the ROC chart of the patients' highest scores, if both classes are present."""
    scored = [rows for rows in results.patients.values() if rows.is_scored]
    curve = roc([rows.has_lesion for rows in scored], [rows.score or 0 for rows in scored])
    if len(curve):
        yield Chart(
            charts.roc({"": curve}), "ROC by patient", "Each patient has her highest score."
        )


def cohort_table(path: Path) -> Table:
    """Return the folded table of the cohort's characteristics, from its CSV file at `path`."""
    rows: list[Cells] = [
        {
            **({"Diagnosis": row.diagnosis} if row.diagnosis else {}),
            "Characteristic": row.characteristic,
            "Group": row.group,
            "Patients": row.patients,
            "Share": percent(row.share),
        }
        for row in read_rows(path, CohortRow)
    ]
    return Table("The cohort", rows, folded=True)
