"""A study against the ready model, in words for its page and for the console."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from typing import NamedTuple, Self

from breastcad.cohort.paths import BranchPaths
from breastcad.evaluation.baseline import BaselineRow, BaselineTerms
from breastcad.evaluation.evaluation import (
    BREAST_AUC,
    CANCER_AUC,
    CANCERS_AT_RATE,
    CANCERS_MARKED,
    FINDINGS_PER_PATIENT,
    sensitivity_at,
)
from breastcad.io.result_tables import read_rows
from breastcad.report.metric_labels import metric_labels
from breastcad.report.page import Block, Caution, Cells, Lead, Table
from breastcad.report.views import MetricLabel, Terms
from breastcad.report.words import counted, difference, listed

NOTE = (
    "A difference is the study's value minus the ready model's, paired by patient, with its 95 % "
    "interval."
)


class Baseline(NamedTuple):
    rows: Mapping[str, BaselineRow]
    terms: BaselineTerms
    labels: Mapping[str, MetricLabel]

    @classmethod
    def read(cls, paths: BranchPaths, terms: Terms) -> Self:
        rows = {row.metric: row for row in read_rows(paths.baseline, BaselineRow)}
        return cls(rows, BaselineTerms.read(paths.baseline_terms), metric_labels(terms))

    @property
    def deciding(self) -> list[BaselineRow]:
        """The rows that give the verdict. None depends on a threshold, and more is better."""
        auc = [name for name in (BREAST_AUC, CANCER_AUC, "patient_auc") if name in self.rows]
        names = CANCERS_AT_RATE, sensitivity_at(0.5), *auc[:1]
        return [self.rows[name] for name in names if name in self.rows]

    @property
    def headlines(self) -> list[BaselineRow]:
        costs = (name for name in (CANCERS_MARKED, FINDINGS_PER_PATIENT) if name in self.rows)
        return [*self.deciding, *map(self.rows.__getitem__, costs)]

    @property
    def is_better(self) -> bool:
        rows = self.deciding
        return any(row.low > 0 for row in rows) and not any(row.high < 0 for row in rows)

    def verdict(self) -> str:
        """Say whether the study is better, which takes an interval that excludes zero."""
        terms = self.terms
        if not terms.patients:
            cause = "was trained on" if terms.seen >= terms.unread else "could not read"
            return f"The study is not compared with the ready model, which {cause} its patients."
        whom = f"On the same {counted(terms.patients, 'test patient')}, the study"
        if all(isnan(row.low) for row in self.deciding):
            return f"{whom} cannot be shown to be better than the ready model: they are too few."
        gains = self._named([row for row in self.deciding if row.low > 0])
        losses = self._named([row for row in self.deciding if row.high < 0])
        if self.is_better:
            return f"{whom} is better than the ready model in {gains}."
        if losses:
            but = f", though better in {gains}" if gains else ""
            return f"{whom} is no better than the ready model: it is worse in {losses}{but}."
        return f"{whom} is no better than the ready model: no difference is beyond chance."

    def blocks(self) -> Iterator[Block]:
        """Yield the verdict and its figures, for the first screen."""
        if not self.terms.patients:
            yield self.verdict()
            return
        yield Lead(self.verdict()) if self.is_better else Caution(self.verdict())
        yield Table("Against the ready model", self._cells(self.headlines), self._note())

    def table(self) -> Table:
        cells = self._cells(list(self.rows.values()))
        return Table("Every metric against the ready model", cells, NOTE, folded=True)

    def lines(self) -> Iterator[str]:
        """Yield the same for the console."""
        yield self.verdict()
        for row in self.headlines:
            label = self.labels[row.metric]
            ours, theirs = (label.form(value, *[float("nan")] * 2).text for value in row[1:3])
            change = difference(label.form, row.difference, row.low, row.high)
            interval = f" ({change.interval})" if change.interval else ""
            yield f"  {label.text}: {ours} against {theirs}, {change.text}{interval}"

    def _named(self, rows: Sequence[BaselineRow]) -> str:
        texts = [self.labels[row.metric].text for row in rows]
        lowered = [text if text.startswith("AUC") else text[0].lower() + text[1:] for text in texts]
        return listed(lowered) if rows else ""

    def _cells(self, rows: Sequence[BaselineRow]) -> list[Cells]:
        none = float("nan"), float("nan")
        return [
            {
                "Measure": (label := self.labels[row.metric]).text,
                "This study": label.form(row.value, *none),
                "Ready model": label.form(row.ready, *none),
                "Difference": difference(label.form, row.difference, row.low, row.high),
            }
            for row in rows
        ]

    def _note(self) -> str:
        terms = self.terms
        threshold = (
            "The ready model is at its own threshold."
            if terms.own_threshold
            else "The study's rule set the ready model's threshold too, without the test patients."
        )
        left_out = [
            f"{counted(count, 'test patient')} whom it {cause}"
            for count, cause in ((terms.seen, "was trained on"), (terms.unread, "could not read"))
            if count
        ]
        return " ".join([NOTE, threshold, *([f"Left out: {listed(left_out)}."] * bool(left_out))])
