"""This module turns one branch's findings, from a study or a prediction, into pages."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isnan
from operator import attrgetter
from typing import Any, Generic

from breastcad.cohort.case import Case
from breastcad.cohort.cohort import Cohort
from breastcad.cohort.paths import BranchPaths, ReportPaths
from breastcad.grouping import grouped
from breastcad.models.card import ModelCard
from breastcad.report.flow import patient_flow
from breastcad.report.notes import EXCLUDED, WARNINGS, notes_table
from breastcad.report.page import Block, Caution, Chart, Gallery, Link, Linked, Section
from breastcad.report.pictures import Picture, embedded
from breastcad.report.review.patient import PatientPages, PatientRows
from breastcad.report.views import (
    BranchFinding,
    CaseView,
    LesionRow,
    MarkCells,
    ScoredRow,
    Terms,
    false_findings,
)
from breastcad.report.words import counted, listed, number

MAX_EXAMPLES = 8
MAX_NAMED = 5
CANDIDATES_SHOWN = 3
"""A case's first candidates are shown even if they are below the threshold."""


def shown(findings: Iterable[BranchFinding]) -> list[BranchFinding]:
    """Return the findings that the pages show.

    These are the findings above the threshold, each case's top candidates, and each lesion's best
    hit. Each case's rows must be sorted from the highest score down, as in `findings.csv`.
    """
    kept, hit = [], set()
    places: Counter[tuple[str, str]] = Counter()
    for row in findings:
        case = row.patient, row.case
        places[case] += 1
        best_hit = row.mark_index is not None and (case, row.mark_index) not in hit
        hit.add((case, row.mark_index))
        if row.above_threshold or places[case] <= CANDIDATES_SHOWN or best_hit:
            kept.append(row)
    return kept


@dataclass(frozen=True)
class BranchResults(Generic[BranchFinding]):
    """A BranchResults holds all that the shared report code needs from a branch."""

    terms: Terms
    paths: BranchPaths
    cohort: Cohort[Any]
    findings: Sequence[BranchFinding]
    """These are the findings that `shown` selects."""
    lesions: Sequence[LesionRow]
    thresholds: Mapping[str, float] | float
    """This is the operating threshold of each patient who was tested, or one threshold for all."""
    views: Callable[[str], Sequence[CaseView[BranchFinding]]]
    """This opens one patient's cases, by her ID. A whole cohort's cases would fill the memory."""
    report: ReportPaths
    caveats: Sequence[str] = ()
    """The summary shows these sentences, which are needed to interpret its figures."""
    suspicions: Mapping[str, float] = field(default_factory=dict)
    """This holds each patient's highest suspicion (malignancy score), if the model gives one."""
    percentiles: Mapping[str, float] = field(default_factory=dict)
    given: Sequence[MarkCells] = ()
    """These are the rows of the user's table of marks, which a reader's saved table keeps."""

    @cached_property
    def patients(self) -> dict[str, PatientRows[BranchFinding]]:
        """Return every patient with a usable case, sorted by falling suspicion and then score."""
        by_patient = attrgetter("patient")
        findings, lesions = grouped(self.findings, by_patient), grouped(self.lesions, by_patient)
        warnings = grouped(self.cohort.warnings, by_patient)
        exclusions = grouped(self.cohort.exclusions, by_patient)
        thresholds = self.thresholds
        unread = Counter(note.patient for note in self.cohort.unsearched)
        everyone = [
            PatientRows(
                patient,
                cases,
                findings.get(patient, []),
                lesions.get(patient, []),
                [*exclusions.get(patient, []), *warnings.get(patient, [])],
                thresholds.get(patient) if isinstance(thresholds, Mapping) else thresholds,
                self.suspicions.get(patient),
                self.percentiles.get(patient),
                unread[patient],
            )
            for patient, cases in self.cohort.by_patient.items()
        ]
        everyone.sort(key=lambda rows: inf if rows.score is None else -rows.score)
        everyone.sort(key=lambda rows: inf if rows.suspicion is None else -rows.suspicion)
        return {rows.patient: rows for rows in everyone}

    @cached_property
    def pages(self) -> PatientPages:
        return PatientPages(self.report, self.paths.modality, self.terms)

    @cached_property
    def counted_findings(self) -> list[BranchFinding]:
        """Return the findings that reach the threshold, from the highest score down."""
        above = (row for row in self.findings if row.above_threshold)
        return sorted(above, key=attrgetter("score"), reverse=True)

    def write_pages(self, title: str, card: ModelCard | None = None) -> Section:
        """Write each patient's page, and return the section that links to them.

        A prediction passes the `card` of its model.
        """
        worklist = self.pages.write(list(self.patients.values()), self.views, card, self.given)
        links = {patient: self.pages.link(patient) for patient in self.patients}
        tables = [
            notes_table(name, notes, self.terms, links)._replace(anchor=self._anchor(name))
            for name, notes in (
                (EXCLUDED, self.cohort.exclusions),
                (WARNINGS, self.cohort.warnings),
            )
        ]
        return Section(title, [worklist, *tables] if self.patients else tables)

    def remarks(self) -> Iterator[Block]:
        """Yield the summary's linked lines on exclusions and warnings, and then the caveats."""
        excluded = sorted(self.cohort.found - self.cohort.used)
        partly = sorted(self.cohort.partly_used)
        flagged = sorted({note.patient for note in self.cohort.warnings} - {""})
        for patients, words, table in (
            (excluded, "excluded", EXCLUDED),
            (partly, f"with an excluded {self.terms.case} or file", EXCLUDED),
            (flagged, "with a warning", WARNINGS),
        ):
            if patients:
                rest = len(patients) - MAX_NAMED
                names = patients[:MAX_NAMED] + ([f"{number(rest)} more"] if rest > 0 else [])
                text = f"{counted(len(patients), 'patient')} {words}: {listed(names)}."
                yield Linked(text, Link("See why", f"#{self._anchor(table)}"))
        yield from (Caution(note.reason) for note in self.cohort.warnings if not note.patient)
        yield from self.caveats

    def flow(self) -> Chart:
        index = Cohort[Case].read(self.paths.index)
        return patient_flow(index, self.cohort, self.patients.values())

    def examples(self) -> list[Block]:
        """Return galleries of missed lesions, false positives and detected lesions."""
        worst_first = sorted(self.lesions, key=lambda row: -inf if isnan(row.score) else row.score)
        missed = [row for row in worst_first if not row.found]
        found = [row for row in reversed(worst_first) if row.found]
        false = false_findings(self.counted_findings, self.cohort.cases)
        count = min(len(found), MAX_EXAMPLES)
        spread = [found[round(n * (len(found) - 1) / max(count - 1, 1))] for n in range(count)]
        return [
            f"At the threshold, {number(len(found))} of "
            f"{counted(len(worst_first), self.terms.lesion)} were found and {number(len(missed))} "
            f"missed, with {counted(len(false), 'false finding')}.",
            Gallery("The worst misses", [self._show_lesion(row) for row in missed[:MAX_EXAMPLES]]),
            Gallery("The strongest false findings", list(map(self.show, false[:MAX_EXAMPLES]))),
            Gallery(
                "Lesions found",
                [self._show_lesion(row) for row in spread],
                "Taken at even steps from the highest score to the lowest.",
            ),
        ]

    def show(self, row: BranchFinding) -> Picture:
        """Return an embedded close-up of a finding, which links to it on the patient's page."""
        view, findings = self._open(row)
        picture = view.close_up(view.annotate(row), list(map(view.annotate, findings)), embedded)
        return picture._replace(
            note=f"Finding {row.rank}, score {number(row.score)}. {picture.note}",
            href=self.pages.link(row.patient, view.anchor("finding", row.rank)).href,
        )

    def _show_lesion(self, row: LesionRow) -> Picture:
        view, findings = self._open(row)
        mark = view.marks[row.mark_index or 0]
        picture = view.close_up(mark, list(map(view.annotate, findings)), embedded)
        fate = "No candidate" if isnan(row.score) else f"Score {number(row.score)}"
        return picture._replace(
            note=f"{fate}. {picture.note}",
            href=self.pages.link(row.patient, view.anchor("mark", mark.number)).href,
        )

    def _open(self, row: ScoredRow) -> tuple[CaseView[BranchFinding], list[BranchFinding]]:
        """Return the view of a row's case, and its findings that count or hit a mark."""
        view = next(view for view in self.views(row.patient) if view.case.name == row.case)
        findings = self.patients[row.patient].findings
        return view, [
            finding
            for finding in findings
            if finding.case == row.case
            and (finding.above_threshold or finding.mark_index is not None)
        ]

    def _anchor(self, title: str) -> str:
        return f"{self.paths.modality}-{title.lower()}"
