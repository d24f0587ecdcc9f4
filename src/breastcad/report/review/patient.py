"""This module writes a page for each patient, and builds the worklist that links to them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import floor, isnan
from typing import Any, Generic

from breastcad.cohort.case import Case, Note, fingerprint
from breastcad.cohort.paths import Modality, ReportPaths
from breastcad.grouping import grouped
from breastcad.io.folder_names import folder_name
from breastcad.models.card import ModelCard
from breastcad.report.page import Cells, Link, Worklist, WorklistEntry, render, write_page
from breastcad.report.pictures import Album
from breastcad.report.review.cards import cards_of
from breastcad.report.review.given import given_rows
from breastcad.report.views import (
    BranchFinding,
    CaseView,
    LesionRow,
    MarkCells,
    Terms,
    false_findings,
)
from breastcad.report.words import PERCENT, counted, number

STORE = "store.html"
SCRIPTS = "reading table store shapes pane viewer cards patient".split()
ASSETS = ("style.css", "viewer.css", STORE, *(f"{name}.js" for name in SCRIPTS))
LISTED = ("cells", "image", "shape", "date")
"""The worklist needs these fields of a case's layout."""
SCORE = "A score, from 0 to 1, ranks findings by how much they look like a lesion, benign or not."
RANKS = {
    "suspicion": "Suspicion ranks them by how likely they are a cancer. Neither is her true risk.",
    "percentile": "A woman's percentile is the share of the model's reference women without cancer "
    "whose suspicion is lower than hers.",
}


@dataclass(frozen=True)
class PatientRows(Generic[BranchFinding]):
    """A PatientRows holds one patient's cases, findings, lesions and notes."""

    patient: str
    cases: Sequence[Case]
    findings: Sequence[BranchFinding]
    lesions: Sequence[LesionRow]
    notes: Sequence[Note]
    threshold: float | None
    """This is her operating threshold, or None if the detector was not run on her."""
    suspicion: float | None = None
    """This is her malignancy score, if the branch gives one. The worklist is then sorted by it."""
    percentile: float | None = None
    """This is the percentile of her suspicion among the model's reference women without cancer."""
    unread: int = 0
    """This many of her images, scans or files could not be read."""

    @property
    def counted(self) -> list[BranchFinding]:
        """Return her findings that reach the threshold."""
        return [row for row in self.findings if row.above_threshold]

    @property
    def score(self) -> float | None:
        """Return her highest score, even below the threshold, or None if she was not scored."""
        if self.threshold is None or any(isnan(row.score) for row in self.findings):
            return None
        return max((row.score for row in self.findings), default=0.0)

    @property
    def missed(self) -> int:
        return sum(not row.found for row in self.lesions)

    @property
    def is_scored(self) -> bool:
        """Return whether she has both a score and a radiologist's reading to compare it with."""
        return self.score is not None and any(case.was_read for case in self.cases)

    @property
    def has_lesion(self) -> bool:
        return any(case.has_lesion for case in self.cases)

    @property
    def false(self) -> int | None:
        """Count her false positives. Return None if she has no score, or no fully marked case."""
        if self.score is None or not any(case.is_located for case in self.cases):
            return None
        return len(false_findings(self.findings, self.cases))

    @property
    def answer(self) -> str:
        """Return her result in words, which say so if she was not scored or only partly read."""
        if self.threshold is None:
            return "In no test set, so not searched"
        if self.score is None:
            return "Not scored: the training patients had one class"
        kinds = [row.kind for row in self.counted]
        found = counted(len(kinds), "finding") if kinds else "Nothing found"
        if kinds and "finding" not in kinds:
            found += f", {kinds.count('suspicious') or 'none'} called suspicious"
        return f"Only partly read. {found} in the rest" if self.unread else found


@dataclass(frozen=True)
class PatientPages:
    """A PatientPages writes one branch's pages, in `report/<modality>` beside `report.html`."""

    paths: ReportPaths
    modality: Modality
    terms: Terms

    def link(self, patient: str, anchor: str = "") -> Link:
        """Return a link to a patient's page, relative to `report.html`."""
        path = self.paths.patient_page(self.modality, patient).relative_to(self.paths.folder)
        return Link(patient, f"{path.as_posix()}#{anchor}" if anchor else path.as_posix())

    def write(
        self,
        patients: Sequence[PatientRows[Any]],
        views: Callable[[str], Sequence[CaseView[Any]]],
        card: ModelCard | None,
        given: Sequence[MarkCells] = (),
    ) -> Worklist:
        """Write each patient's page, and return the worklist.

        `views` opens a patient's cases by her ID. `card` describes a prediction's model. `given`
        holds the rows of the user's table of marks, if there is one.
        """
        self.paths.patients.mkdir(exist_ok=True)
        for name in ASSETS:
            (self.paths.patients / name).write_text(render(name), "utf-8")
        keys = [_key(rows) for rows in patients]
        run = fingerprint(" ".join(sorted(keys)).encode())
        tables = grouped(given, lambda row: row["patient"])
        marked = any(case.was_read for rows in patients for case in rows.cases)
        ranks = [name for name in RANKS if any(getattr(r, name) is not None for r in patients)]
        meanings = [RANKS[name] for name in ranks] or ["It is not a probability."]
        note = " ".join([self.terms.searched, SCORE, *meanings])
        entries = []
        for place, (rows, key) in enumerate(zip(patients, keys, strict=True)):
            opened = views(rows.patient)
            entry = WorklistEntry(
                folder_name(rows.patient),
                key,
                [{name: getattr(view.layout, name) for name in LISTED} for view in opened],
                list(given_rows(opened, tables.pop(rows.patient, []), self.terms.marks)),
                self._cells(rows, marked, ranks),
                _tags(rows),
            )
            near = [
                folder_name(patients[at].patient) if 0 <= at < len(patients) else None
                for at in (place - 1, place + 1)
            ]
            data = {"run": run, "key": key, "neighbours": near, "rows": entry.given}
            self._write_page(rows, opened, card, note, data)
            entries.append(entry)
        others = [row for table in tables.values() for row in table]
        store = f"{self.paths.patients.name}/{STORE}"
        return Worklist(self.modality, run, self.terms.marks, entries, others, note, store)

    def _cells(self, rows: PatientRows[Any], marked: bool, ranks: Sequence[str]) -> Cells:
        percentile = None if rows.percentile is None else floor(rows.percentile)
        values = {"suspicion": rows.suspicion, "percentile": percentile}
        cells: Cells = {
            "Patient": self.link(rows.patient),
            **{name.capitalize(): values[name] for name in ranks},
            "Score": rows.score,
            "Answer": rows.answer,
        }
        if marked:
            scored = rows.false is not None
            cells["Marks"] = len(rows.lesions) if scored else None
            cells["Missed"] = rows.missed if scored else None
            cells["False findings"] = rows.false
        return cells | {"Warnings": len(rows.notes)}

    def _write_page(
        self,
        rows: PatientRows[Any],
        views: Sequence[CaseView[Any]],
        card: ModelCard | None,
        explanation: str,
        data: dict[str, Any],
    ) -> None:
        path = self.paths.patient_page(self.modality, rows.patient)
        album, cards = Album(path.with_suffix("")), cards_of(views, rows.findings, rows.lesions)
        headline = f"{rows.answer}."
        if rows.lesions:
            headline += f" {rows.missed} of {counted(len(rows.lesions), 'mark')} missed."
        if rows.percentile is not None:
            share = f"{floor(rows.percentile)}{PERCENT}"
            headline += f" More suspicious than {share} of the reference women without cancer."
        threshold = number(rows.threshold)
        if card and card.suspicion_threshold is not None:
            threshold += f", or a suspicion of {number(card.suspicion_threshold)}"
        write_page(
            path,
            "patient.html",
            title=rows.patient,
            phantoms=any(case.phantom for case in rows.cases),
            headline=headline,
            threshold=threshold,
            explanation=explanation,
            scripts=SCRIPTS,
            cautions=card.cautions if card else [],
            notes=[(self.terms.case_of(note), note.reason) for note in rows.notes],
            cards=cards,
            facts={view.layout.title: view.facts() for view in views},
            worklist=f"../../{self.paths.page.name}#{self.modality}/{path.stem}",
            data=data
            | {
                "name": path.stem,
                "format": self.terms.marks,
                "cases": [vars(view.layout) | {"panes": view.panes(album)} for view in views],
                "hangings": views[0].hangings([view.layout for view in views]),
                "items": [card.item for card in cards],
            },
        )


def _key(rows: PatientRows[Any]) -> str:
    """Return the key under which browsers store a reader's work on the patient.

    A change to how it is computed would hide the work that readers have stored.
    """
    images = [rows.patient, *(case.fingerprints for case in rows.cases)]
    return fingerprint(json.dumps(images).encode())


def _tags(rows: PatientRows[Any]) -> list[str]:
    """Return the names of the worklist's filters that the patient passes."""
    tests = {
        "With findings": rows.counted,
        "Nothing found": rows.score is not None and not (rows.counted or rows.unread),
        "Partly read": rows.unread,
        "Called suspicious": any(row.kind == "suspicious" for row in rows.counted),
        "With a missed mark": rows.missed,
        "With a false finding": rows.false,
        "With a warning": rows.notes,
    }
    return [name for name, passes in tests.items() if passes]
