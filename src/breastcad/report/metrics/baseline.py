"""A study against the ready model, in words for its page and for the console."""

from collections.abc import Iterator, Mapping, Sequence
from math import nan
from typing import NamedTuple, Self

from breastcad.cohort.paths import BranchPaths
from breastcad.evaluation.baseline import BaselineRow, BaselineTerms
from breastcad.evaluation.evaluation import (
    BREAST_AUC,
    CANCER_AUC,
    CANCERS_AT_RATE,
    CANCERS_MARKED,
    FALSE,
    FINDINGS_PER_PATIENT,
    sensitivity_at,
)
from breastcad.io.result_tables import read_rows
from breastcad.report.metrics.labels import metric_labels
from breastcad.report.page import Block, Caution, Cells, Lead, Table
from breastcad.report.views import MetricLabel, Terms
from breastcad.report.words import counted, difference, listed

MIN_WITH_LESION = 6
"""With fewer patients even a gain in all of them may be chance, whatever their bootstrap says."""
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
        """The main rows that depend on no threshold. In each, more is better."""
        auc = [name for name in (BREAST_AUC, CANCER_AUC, "patient_auc") if name in self.rows]
        names = CANCERS_AT_RATE, sensitivity_at(0.5), *auc[:1]
        return [self.rows[name] for name in names if name in self.rows]

    @property
    def headlines(self) -> list[BaselineRow]:
        names = CANCERS_MARKED, FALSE, FINDINGS_PER_PATIENT
        return [*self.deciding, *(self.rows[name] for name in names if name in self.rows)]

    @property
    def gains(self) -> list[BaselineRow]:
        """Those beyond chance. At the threshold, one counts only if nothing is given up for it."""
        if self.terms.with_lesion < MIN_WITH_LESION:
            return []
        gains = [row for row in self.deciding if row.low > 0]
        if (marked := self.rows.get(CANCERS_MARKED)) and (false := self.rows.get(FALSE)):
            gains += [marked] if marked.low > 0 and false.difference <= 0 else []
            gains += [false] if false.high < 0 and marked.difference >= 0 else []
        return gains

    @property
    def losses(self) -> list[BaselineRow]:
        """Those beyond chance. At the threshold, one counts unless it buys as sure a gain."""
        losses = [row for row in self.deciding if row.high < 0]
        if (marked := self.rows.get(CANCERS_MARKED)) and (false := self.rows.get(FALSE)):
            losses += [marked] if marked.high < 0 and false.high >= 0 else []
            losses += [false] if false.low > 0 and marked.low <= 0 else []
        return losses

    @property
    def is_better(self) -> bool:
        return bool(self.gains) and not self.losses

    def verdict(self) -> str:
        """Say whether the study is better, which takes an interval that excludes zero."""
        terms, gains, losses = self.terms, self._named(self.gains), self._named(self.losses)
        if not terms.patients:
            cause = "was trained on" if terms.seen >= terms.unread else "could not read"
            return f"The study is not compared with the ready model, which {cause} its patients."
        study = f"On the same {counted(terms.patients, 'test patient')}, the study is"
        if gains:
            but = f", but worse in {losses}" if losses else ""
            return f"{study} better than the ready model in {gains}{but}."
        reason = "no gain in detection is beyond chance"
        if losses:
            reason = f"it is worse in {losses}"
        elif terms.with_lesion < MIN_WITH_LESION:
            reason = "too few of them have a lesion to show a gain"
        return f"{study} no better than the ready model: {reason}."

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
            ours, theirs = (label.form(value, nan, nan).text for value in row[1:3])
            change = difference(label.form, row.difference, row.low, row.high)
            interval = f" ({change.interval})" if change.interval else ""
            line = f"  {label.text}: {ours} against {theirs}, {change.text}{interval}"
            yield line.replace("\N{NO-BREAK SPACE}%", "%").replace("\N{NO-BREAK SPACE}", " ")

    def _named(self, rows: Sequence[BaselineRow]) -> str:
        texts = [self.labels[row.metric].text for row in rows]
        lowered = [text if text.startswith("AUC") else text[0].lower() + text[1:] for text in texts]
        return listed(lowered) if rows else ""

    def _cells(self, rows: Sequence[BaselineRow]) -> list[Cells]:
        return [
            {
                "Measure": (label := self.labels[row.metric]).text,
                "This study": label.form(row.value, nan, nan),
                "Ready model": label.form(row.ready, nan, nan),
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
        return f"{NOTE} {threshold}" + (f" Left out: {listed(left_out)}." if left_out else "")
