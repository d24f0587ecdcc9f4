"""This module defines the reference standard: the cases to be scored, with their marks."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import pandas as pd

from breastcad.cohort.case import Note
from breastcad.cohort.cohort import Cohort
from breastcad.errors import InputError
from breastcad.evaluation.evaluation import Evaluation, Metrics
from breastcad.evaluation.matching import HitRule
from breastcad.external.frames import PlacedFindings, frame_warnings
from breastcad.io.spreadsheets import Limits
from breastcad.io.user_tables import TableRow, read_table, refuse_altered_ids
from breastcad.report.pictures import Picture
from breastcad.report.views import Terms

FINDINGS_LIMITS = Limits(megabytes=150, rows=1_000_000, cells=25_000_000)
YES, NO = ("true", "1", "1.0", "yes"), ("false", "0", "0.0", "no")

BranchEvaluation = TypeVar("BranchEvaluation", bound=Evaluation)
EvaluationRow = Mapping[Hashable, Any]
"""This is one row of an evaluation's table of lesions or of findings."""


class Reference(ABC, Generic[BranchEvaluation]):
    """A Reference scores tables of findings against a cohort's marks. Each branch subclasses it."""

    terms: ClassVar[Terms]
    required: ClassVar[Sequence[str]]
    """A table of findings must have these columns."""
    optional: ClassVar[Sequence[str]]
    score: ClassVar[str]
    """This names the column by which findings are ranked."""

    cohort: Cohort[Any]
    """Only the cases of this cohort that a radiologist read are scored."""

    @abstractmethod
    def case_of(self, row: TableRow) -> str:
        """Return the name of the case that a finding lies on, which may not be in the cohort."""

    @abstractmethod
    def parse_finding(self, row: TableRow, rule: HitRule) -> dict[str, Any]:
        """Parse a finding's position, size and any other values that are specific to the branch."""

    @abstractmethod
    def match_findings(self, findings: pd.DataFrame, rule: HitRule) -> BranchEvaluation:
        """Match the findings to the marks by `rule`, and return the evaluation.

        `findings` are sorted by falling score, and their column `case` names a case that is scored.
        """

    @abstractmethod
    def placed_findings(self, evaluation: BranchEvaluation) -> Iterator[PlacedFindings]:
        """Return each case's findings with its image's size, to check their coordinate system."""

    @abstractmethod
    def metrics(self, evaluation: BranchEvaluation) -> Metrics:
        """Return those metrics of `breastcad predict` that the table's scores allow."""

    @abstractmethod
    def metrics_table(
        self, evaluation: BranchEvaluation, metrics: Metrics, seed: int
    ) -> pd.DataFrame:
        """Return `metrics` as the rows of `metrics.csv`."""

    @abstractmethod
    def picture(self, evaluation: BranchEvaluation, subject: EvaluationRow) -> Picture:
        """Draw a close-up of a lesion or a finding, with its case's marks and findings."""

    def evaluate(
        self, path: Path, rule: HitRule, threshold: float | None
    ) -> tuple[BranchEvaluation, list[Note]]:
        """Read the table of findings at `path`, and return its evaluation and warnings.

        The warnings cover skipped rows, rows of cases that are not scored, and doubtful
        coordinates. `threshold`, if given, overrides the table's column `above_threshold`.
        """
        skipped: list[str] = []
        optional = [*self.optional, "above_threshold"]
        rows = read_table(path, self.required, optional, skipped.append, FINDINGS_LIMITS)
        refuse_altered_ids(rows, self.cohort.found)
        scored_cases = {(case.patient, case.name) for case in self.cohort.cases if case.was_read}
        findings: list[dict[str, Any]] = []
        unscored: dict[tuple[str, str], list[TableRow]] = {}
        for row in rows:
            patient, case = key = row.text("patient"), self.case_of(row)
            if key not in scored_cases:
                unscored.setdefault(key, []).append(row)
                continue
            score = row.number(self.score)
            known = {"patient": patient, "case": case, self.score: score}
            known["above_threshold"] = _is_above_threshold(row, score, threshold)
            findings.append(known | self.parse_finding(row, rule))
        if rows and not findings:
            raise InputError(
                f"No row of {path.name} is for a {self.terms.case} that has images and was read. "
                f"Its first patient is {rows[0]['patient']}, and theirs is {min(scored_cases)[0]}."
            )
        columns = ["patient", "case", self.score, "above_threshold"]
        table = pd.DataFrame(findings) if findings else pd.DataFrame(columns=columns)
        table = table.astype({self.score: float, "above_threshold": bool})
        table = table.sort_values(self.score, ascending=False, kind="stable", ignore_index=True)
        evaluation = self.match_findings(table, rule)
        doubts = frame_warnings(path.name, self.placed_findings(evaluation))
        notes = [Note("", reason) for reason in (*doubts, *skipped)]
        return evaluation, [*notes, *self._not_scored(unscored.items())]

    def _not_scored(self, unscored: Iterable[tuple[tuple[str, str], list[TableRow]]]) -> list[Note]:
        left_out = {(note.patient, note.case) for note in self.cohort.exclusions}
        notes = []
        for (patient, case), (first, *others) in unscored:
            is_known = not left_out.isdisjoint([(patient, case), (patient, "")])
            cause = "is excluded" if is_known else "is not among the images"
            rows = f"{first} and {len(others):,} more are" if others else f"{first} is"
            reason = f"{rows} not scored: this {self.terms.case} of {patient} {cause}."
            notes.append(Note(patient, reason, case))
        return notes


def _is_above_threshold(row: TableRow, score: float, threshold: float | None) -> bool:
    """Return whether a finding counts: by `threshold`, or else by its cell `above_threshold`.

    With neither a threshold nor that column, every finding counts.
    """
    if threshold is not None:
        return score >= threshold
    if "above_threshold" not in row.headings:
        return True
    stated = row["above_threshold"].lower()
    if stated in YES + NO:
        return stated in YES
    return row.choice("above_threshold", ("true", "false")) == "true"
