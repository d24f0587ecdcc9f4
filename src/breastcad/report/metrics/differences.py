"""This module says which of two results on the same patients is better, and by how much."""

from collections.abc import Iterator, Mapping, Sequence
from math import nan
from typing import NamedTuple

from breastcad.evaluation.evaluation import (
    BREAST_AUC,
    CANCER_AUC,
    CANCERS_AT_RATE,
    CANCERS_MARKED,
    FALSE,
    FINDINGS_PER_PATIENT,
    FOUND,
    sensitivity_at,
)
from breastcad.report.page import Cells
from breastcad.report.views import MetricLabel
from breastcad.report.words import Measure, difference, listed

MIN_WITH_LESION = 6
"""No difference is called significant with fewer patients with a lesion than this. Even a gain in
all of them may then be chance, whatever the bootstrap says."""


class Difference(NamedTuple):
    """A Difference is one metric's `value` minus the `other` result's, with its 95 % interval."""

    metric: str
    value: float
    other: float
    difference: float
    low: float
    high: float


class Differences(NamedTuple):
    """A Differences holds the paired differences between two results on the same patients."""

    rows: Mapping[str, Difference]
    """This maps the name of each metric that both results define to its difference."""
    labels: Mapping[str, MetricLabel]
    with_lesion: int
    """This many of the patients have a lesion."""

    @property
    def deciding(self) -> list[Difference]:
        """Return the main rows that depend on no threshold. In each, a higher value is better."""
        auc = [name for name in (BREAST_AUC, CANCER_AUC, "patient_auc") if name in self.rows]
        names = CANCERS_AT_RATE, sensitivity_at(0.5), *auc[:1]
        return [self.rows[name] for name in names if name in self.rows]

    @property
    def headlines(self) -> list[Difference]:
        """Return the `deciding` rows, and then the main rows at the operating threshold."""
        costs = map(self.rows.get, (FALSE, FINDINGS_PER_PATIENT))
        return [*self.deciding, *filter(None, [self._marked, *costs])]

    @property
    def gains(self) -> list[Difference]:
        """Return the improvements whose 95 % intervals exclude zero.

        At the threshold, a gain in sensitivity or in false positives counts only if the other of
        the two is no worse.
        """
        if self.with_lesion < MIN_WITH_LESION:
            return []
        gains = [row for row in self.deciding if row.low > 0]
        if (marked := self._marked) and (false := self.rows.get(FALSE)):
            gains += [marked] if marked.low > 0 and false.difference <= 0 else []
            gains += [false] if false.high < 0 and marked.difference >= 0 else []
        return gains

    @property
    def losses(self) -> list[Difference]:
        """Return the deteriorations whose 95 % intervals exclude zero.

        At the threshold, a loss in sensitivity or in false positives does not count if the other of
        the two is significantly better.
        """
        if self.with_lesion < MIN_WITH_LESION:
            return []
        losses = [row for row in self.deciding if row.high < 0]
        if (marked := self._marked) and (false := self.rows.get(FALSE)):
            losses += [marked] if marked.high < 0 and false.high >= 0 else []
            losses += [false] if false.low > 0 and marked.low <= 0 else []
        return losses

    @property
    def doubt(self) -> str:
        """Say why neither result is called better, if there are no gains and no losses."""
        if not self.headlines:
            return "no measure of detection is defined for both"
        if self.with_lesion < MIN_WITH_LESION:
            return "too few of the patients have a lesion to show a difference"
        at_threshold = [row for row in (self._marked, self.rows.get(FALSE)) if row]
        if len(at_threshold) == 2 and any(row.low > 0 or row.high < 0 for row in at_threshold):
            return "at the thresholds, the one that finds more also has more false findings"
        return "no difference in detection is beyond chance"

    def named(self, rows: Sequence[Difference]) -> str:
        """Return the rows' labels, for the middle of a sentence."""
        texts = [self.labels[row.metric].text for row in rows]
        lowered = [text if text.startswith("AUC") else text[0].lower() + text[1:] for text in texts]
        return listed(lowered) if rows else ""

    def cells(self, row: Difference, headings: tuple[str, str]) -> Cells:
        """Return a row of a table, in which `headings` name the two results."""
        ours, theirs, change = self._measures(row)
        label = self.labels[row.metric].text
        return {"Measure": label, headings[0]: ours, headings[1]: theirs, "Difference": change}

    def lines(self) -> Iterator[str]:
        """Yield the headlines for the console."""
        for row in self.headlines:
            ours, theirs, change = self._measures(row)
            interval = f" ({change.interval})" if change.interval else ""
            figures = f"{ours.text} against {theirs.text}, {change.text}{interval}"
            plain = figures.replace("\N{NO-BREAK SPACE}%", "%").replace("\N{NO-BREAK SPACE}", " ")
            yield f"  {self.labels[row.metric].text}: {plain}"

    @property
    def _marked(self) -> Difference | None:
        """Return the row of sensitivity at the threshold: by cancer patient, or else by lesion."""
        return self.rows.get(CANCERS_MARKED) or self.rows.get(FOUND)

    def _measures(self, row: Difference) -> tuple[Measure, Measure, Measure]:
        form = self.labels[row.metric].form
        return form(row.value, nan, nan), form(row.other, nan, nan), difference(form, *row[3:])
