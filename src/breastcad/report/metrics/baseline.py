"""This module words a study's comparison with the ready model, for the report and the console."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, Self

from breastcad.cohort.paths import BranchPaths
from breastcad.evaluation.baseline import BaselineConditions, BaselineRow
from breastcad.io.result_tables import read_rows
from breastcad.report.metrics.differences import Difference, Differences
from breastcad.report.metrics.labels import metric_labels
from breastcad.report.page import Block, Caution, Cells, Table
from breastcad.report.views import Terms
from breastcad.report.words import counted, listed

NOTE = (
    "A difference is the study's value minus the ready model's, paired by patient, with its 95 % "
    "interval."
)


class Baseline(NamedTuple):
    """A Baseline is a study's comparison with the ready model, as `write_baseline` saved it."""

    differences: Differences
    conditions: BaselineConditions

    @classmethod
    def read(cls, paths: BranchPaths, terms: Terms) -> Self:
        """Read a branch's comparison, and label its metrics in the branch's `terms`."""
        rows = {row.metric: Difference(*row) for row in read_rows(paths.baseline, BaselineRow)}
        conditions = BaselineConditions.read(paths.baseline_terms)
        return cls(Differences(rows, metric_labels(terms), conditions.with_lesion), conditions)

    def verdict(self) -> str:
        """Say whether the study is better. That requires an interval that excludes zero."""
        conditions, differences = self.conditions, self.differences
        if not conditions.patients:
            cause = "was trained on" if conditions.seen >= conditions.unread else "could not read"
            return f"The study is not compared with the ready model, which {cause} its patients."
        study = f"On the same {counted(conditions.patients, 'test patient')}, the study is"
        gains, losses = map(differences.named, (differences.gains, differences.losses))
        if gains:
            but = f", but worse in {losses}" if losses else ""
            return f"{study} better than the ready model in {gains}{but}."
        reason = f"it is worse in {losses}" if losses else differences.doubt
        return f"{study} no better than the ready model: {reason}."

    def banner(self, title: str) -> Block:
        """Return the verdict and its first figure, for the top of the page."""
        differences = self.differences
        figure = "".join(f" {line.strip()}." for line in islice(differences.lines(), 1))
        text = f"{title}. {self.verdict()}{figure}"
        is_better = differences.gains and not differences.losses
        return text if is_better or not self.conditions.patients else Caution(text)

    def headlines(self) -> Table:
        cells = self._cells(self.differences.headlines)
        return Table("Against the ready model", cells, self._note())

    def table(self) -> Table:
        cells = self._cells(self.differences.rows.values())
        return Table("Every metric against the ready model", cells, NOTE, folded=True)

    def lines(self) -> Iterator[str]:
        """Yield the verdict and the headline figures, as lines for the console."""
        yield self.verdict()
        yield from self.differences.lines()

    def _cells(self, rows: Iterable[Difference]) -> list[Cells]:
        return [self.differences.cells(row, ("This study", "Ready model")) for row in rows]

    def _note(self) -> str:
        conditions = self.conditions
        threshold = (
            "The ready model is at its own threshold."
            if conditions.own_threshold
            else "The study's rule set the ready model's threshold too, without the test patients."
        )
        left_out = [
            f"{counted(count, 'test patient')} whom it {cause}"
            for count, cause in (
                (conditions.seen, "was trained on"),
                (conditions.unread, "could not read"),
            )
            if count
        ]
        return f"{NOTE} {threshold}" + (f" Left out: {listed(left_out)}." if left_out else "")
