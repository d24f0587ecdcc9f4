"""A page for each patient, and the worklist that leads to them."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any, Generic

from breastcad.cohort.case import Case, Note, fingerprint
from breastcad.cohort.paths import Modality, ReportPaths
from breastcad.io.folder_names import folder_name
from breastcad.models.card import ModelCard
from breastcad.report.page import Cells, Link, Worklist, WorklistEntry, render, write_page
from breastcad.report.pictures import Album
from breastcad.report.review.cards import cards_of
from breastcad.report.views import BranchFinding, CaseView, LesionRow, Terms
from breastcad.report.words import counted, number

STORE = "store.html"
ASSETS = ("style.css", "viewer.css", "readings.js", "viewer.js", "patient.js", STORE)
RANKS = ("suspicion", "percentile")


@dataclass(frozen=True)
class PatientRows(Generic[BranchFinding]):
    patient: str
    cases: Sequence[Case]
    findings: Sequence[BranchFinding]
    lesions: Sequence[LesionRow]
    notes: Sequence[Note]
    threshold: float | None
    """None if she was not searched."""
    suspicion: float | None = None
    """How likely she has a cancer, where the branch says so. It then ranks the worklist."""
    percentile: float | None = None
    """Of her suspicion, among the model's reference women without cancer."""

    @property
    def counted(self) -> list[BranchFinding]:
        return [row for row in self.findings if row.above_threshold]

    @property
    def score(self) -> float | None:
        """Her highest, whether it reaches the threshold or not."""
        if self.threshold is None or any(isnan(row.score) for row in self.findings):
            return None
        return max((row.score for row in self.findings), default=0.0)

    @property
    def missed(self) -> int:
        return sum(not row.found for row in self.lesions)

    @property
    def is_scored(self) -> bool:
        """Whether she was both searched and read."""
        return self.score is not None and any(case.was_read for case in self.cases)

    @property
    def has_lesion(self) -> bool:
        return any(case.has_lesion for case in self.cases)

    @property
    def false(self) -> int | None:
        read = {case.name for case in self.cases if case.is_located}
        if not read or self.score is None:
            return None
        return sum(row.mark_index is None and row.case in read for row in self.counted)

    @property
    def answer(self) -> str:
        """It claims no more than was scored."""
        kinds = [row.kind for row in self.counted]
        if self.threshold is None:
            return "In no test set, so not searched"
        if self.score is None:
            return "Not scored: the training patients had one class"
        if not kinds:
            return "Nothing found"
        if "finding" in kinds:
            return counted(len(kinds), "finding")
        suspicious = kinds.count("suspicious") or "none"
        return f"{counted(len(kinds), 'finding')}, {suspicious} called suspicious"


@dataclass(frozen=True)
class PatientPages:
    """One branch's pages, in `report/<modality>` beside `report.html`."""

    paths: ReportPaths
    modality: Modality
    terms: Terms

    def link(self, patient: str, anchor: str = "") -> Link:
        """From `report.html`."""
        path = self.paths.patient_page(self.modality, patient).relative_to(self.paths.folder)
        return Link(patient, f"{path.as_posix()}#{anchor}" if anchor else path.as_posix())

    def write(
        self,
        patients: Sequence[PatientRows[Any]],
        views: Callable[[str], Sequence[CaseView[Any]]],
        card: ModelCard | None,
    ) -> Worklist:
        """The browser keeps a reader's work by folder, by model and by her images."""
        self.paths.patients.mkdir(exist_ok=True)
        for name in ASSETS:
            (self.paths.patients / name).write_text(render(name), "utf-8")
        model, cautions = (card.model_dump_json(), card.cautions) if card else ("", [])
        run = fingerprint(os.fsencode(f"{self.paths.folder.resolve()} {self.modality} {model}"))
        marked = any(case.was_read for rows in patients for case in rows.cases)
        ranks = [name for name in RANKS if any(getattr(r, name) is not None for r in patients)]
        entries = []
        for place, rows in enumerate(patients):
            opened = views(rows.patient)
            images = [rows.patient, *(case.fingerprints for case in rows.cases)]
            entry = WorklistEntry(
                folder_name(rows.patient),
                fingerprint(json.dumps(images).encode()),
                [view.layout.cells for view in opened],
                self._cells(rows, marked, ranks),
                _tags(rows),
            )
            near = [
                folder_name(patients[at].patient) if 0 <= at < len(patients) else None
                for at in (place - 1, place + 1)
            ]
            keys = {"run": run, "key": entry.key, "neighbours": near}
            self._write_page(rows, opened, cautions, keys)
            entries.append(entry)
        return Worklist(
            self.modality, run, self.terms.marks, entries, f"{self.paths.patients.name}/{STORE}"
        )

    def _cells(self, rows: PatientRows[Any], marked: bool, ranks: Sequence[str]) -> Cells:
        cells: Cells = {
            "Patient": self.link(rows.patient),
            **{name.capitalize(): getattr(rows, name) for name in ranks},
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
        cautions: Sequence[str],
        keys: dict[str, Any],
    ) -> None:
        path = self.paths.patient_page(self.modality, rows.patient)
        album, cards = Album(path.with_suffix("")), cards_of(views, rows.findings, rows.lesions)
        headline = f"{rows.answer}."
        if rows.lesions:
            headline += f" {rows.missed} of {counted(len(rows.lesions), 'mark')} missed."
        write_page(
            path,
            "patient.html",
            title=rows.patient,
            phantoms=any(case.phantom for case in rows.cases),
            headline=headline,
            threshold=number(rows.threshold),
            cautions=cautions,
            notes=[(self.terms.case_of(note), note.reason) for note in rows.notes],
            cards=cards,
            facts={view.layout.title: view.facts() for view in views},
            worklist=f"../../{self.paths.page.name}#{self.modality}/{path.stem}",
            data=keys
            | {
                "name": path.stem,
                "format": self.terms.marks,
                "cases": [vars(view.layout) | {"panes": view.panes(album)} for view in views],
                "items": [card.item for card in cards],
            },
        )


def _tags(rows: PatientRows[Any]) -> list[str]:
    """The worklist's filters that she passes."""
    tests = {
        "With findings": rows.counted,
        "Nothing found": rows.score is not None and not rows.counted,
        "Called suspicious": any(row.kind == "suspicious" for row in rows.counted),
        "With a missed mark": rows.missed,
        "With a false finding": rows.false,
        "With a warning": rows.notes,
    }
    return [name for name, passes in tests.items() if passes]
