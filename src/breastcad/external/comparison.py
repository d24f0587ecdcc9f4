"""This module words the pairwise comparisons of tables of findings, for the page and console."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from breastcad.external.scoring import ScoredTables
from breastcad.report.metrics.differences import Difference, Differences
from breastcad.report.metrics.labels import metric_labels
from breastcad.report.page import Table
from breastcad.report.words import probability


class ComparedTables(NamedTuple):
    """ComparedTables holds the metrics of `table` minus those of the earlier table `against`."""

    table: str
    against: str
    differences: Differences
    p: Mapping[str, float]

    def verdict(self) -> str:
        """Say which table is better, counting only differences whose interval excludes zero."""
        differences = self.differences
        sides = (
            (self.table, self.against, differences.gains),
            (self.against, self.table, differences.losses),
        )
        leads = [
            f"{first} is better than {second} in {differences.named(rows)}."
            for first, second, rows in sides
            if rows
        ]
        neither = f"Neither {self.table} nor {self.against} is shown to be better"
        return " ".join(leads) or f"{neither}: {differences.doubt}."

    def figures(self, every: bool) -> Table:
        """Return a table of the headline metrics or, if `every`, of all that both tables define."""
        differences, headings = self.differences, (f"Of {self.table}", f"Of {self.against}")
        rows = [
            differences.cells(row, headings) | {"p": probability(self.p[row.metric])}
            for row in (differences.rows.values() if every else differences.headlines)
        ]
        note = (
            "Paired by patient, with 95 % intervals. The p-values are not corrected for multiple "
            "comparisons."
        )
        return Table(f"{self.table} minus {self.against}", rows, note)

    def lines(self) -> Iterator[str]:
        """Yield the verdict and the headline differences, as lines for the console."""
        yield self.verdict()
        yield f"{self.table} against {self.against}, with the 95% interval of each difference:"
        yield from self.differences.lines()


def compared(scored: ScoredTables) -> Iterator[ComparedTables]:
    """Yield the comparison of each pair of tables, or nothing if only one table was scored."""
    if scored.comparison is None:
        return
    patients = next(iter(scored.evaluations.values())).patient_rows()
    labels, with_lesion = metric_labels(scored.reference.terms), sum(patients["diseased"] > 0)
    for (table, against), same in scored.comparison.groupby(["table", "against"], sort=False):
        defined = same.dropna(subset="difference")
        cells = defined.rename(columns={"against_value": "other"})[list(Difference._fields)]
        rows = {row[0]: Difference(*row) for row in cells.itertuples(index=False)}
        p = dict(zip(defined["metric"], defined["p"], strict=True))
        yield ComparedTables(str(table), str(against), Differences(rows, labels, with_lesion), p)
