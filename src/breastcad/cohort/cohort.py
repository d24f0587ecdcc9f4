"""This module defines the cohort: the usable cases, with every exclusion and warning."""

import shutil
from collections.abc import Collection, Iterable
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Generic, TypeVar

from breastcad.cohort.case import Case, Note
from breastcad.cohort.paths import BranchPaths
from breastcad.errors import InputError
from breastcad.grouping import grouped
from breastcad.io.records import Record
from breastcad.io.result_tables import write_rows

REASONS_SHOWN = 3

BranchCase = TypeVar("BranchCase", bound=Case)


class Cohort(Record, Generic[BranchCase], frozen=True):
    """A Cohort lists one branch's usable cases, its exclusions and its warnings.

    `index.json` holds one that is based on headers and tables alone. `cohort.json` holds one that
    is made after the pixels have been read.
    """

    cases: list[BranchCase]
    exclusions: list[Note] = []
    warnings: list[Note] = []
    mark_warnings: list[Note] = []
    """These are the `warnings` that concern the marks rather than the images."""
    digest: str = ""
    """This digest changes with any manifest, and with the preparation's settings."""
    has_marks: bool = False
    """This says whether marks were given. If so, a patient with no read case counts as excluded."""

    @cached_property
    def by_patient(self) -> dict[str, list[BranchCase]]:
        return grouped(self.cases, attrgetter("patient"))

    @cached_property
    def _warnings_by_patient(self) -> dict[str, list[Note]]:
        return grouped(self.warnings, attrgetter("patient"))

    def warnings_about(self, patient: str, case: str) -> list[str]:
        """Return the warnings about one case, and those about its patient as a whole."""
        notes = self._warnings_by_patient.get(patient, ())
        return [note.reason for note in notes if note.case in ("", case)]

    def image_warnings(self, patient: str, case: str) -> list[str]:
        """Return the same as `warnings_about`, less the warnings that concern the marks."""
        return [r for r in self.warnings_about(patient, case) if r not in self._mark_reasons]

    @cached_property
    def _mark_reasons(self) -> set[str]:
        return {note.reason for note in self.mark_warnings}

    @property
    def found(self) -> set[str]:
        """Return the ID of every patient who has images, whether or not they are usable."""
        return {*self.by_patient, *(note.patient for note in self.exclusions)} - {""}

    @cached_property
    def unsearched(self) -> list[Note]:
        """Return the exclusions of unusable images. Any other exclusion only affects scoring."""
        searched = {(case.patient, case.name) for case in self.cases}
        return [note for note in self.exclusions if (note.patient, note.case) not in searched]

    @property
    def can_be_scored(self) -> bool:
        return any(case.was_read for case in self.cases)

    @property
    def used_cases(self) -> list[BranchCase]:
        """Return the usable cases. If marks were given, these are only the cases that were read."""
        return [case for case in self.cases if case.was_read or not self.has_marks]

    @property
    def used(self) -> set[str]:
        """Return the patients who have one of the `used_cases`."""
        return {case.patient for case in self.used_cases}

    @property
    def partly_used(self) -> set[str]:
        """Return the patients who are used, though some of their images are excluded."""
        return {note.patient for note in self.exclusions} & self.used

    @property
    def excluded(self) -> int:
        """Return the number of patients who have images but are not used."""
        return len(self.found - self.used)

    @property
    def phantoms(self) -> bool:
        return any(case.phantom for case in self.cases)

    def refuse_empty(self, paths: BranchPaths, kind: str) -> None:
        """Raise `InputError`, with the commonest reasons, if there is no usable case.

        `kind` is the message's word for what the branch looks for, such as "mammogram".
        """
        if self.cases:
            return
        if not self.exclusions:
            raise InputError(f"No {kind} was found. {paths.unused} says why, for each file.")
        commonest = by_commonest_reason(self.exclusions)[:REASONS_SHOWN]
        lines = "".join(
            f"\n  {len(same)} such as {same[0].patient}: {same[0].reason}" for same in commonest
        )
        raise InputError(f"No {kind} is usable. {paths.excluded} has every reason.{lines}")


def by_commonest_reason(notes: Iterable[Note]) -> list[list[Note]]:
    """Group the notes that give the same reason, and return the largest group first."""
    return sorted(grouped(notes, attrgetter("reason")).values(), key=len, reverse=True)


def write_notes(path: Path, notes: Iterable[Note], case_column: str | None) -> None:
    """Write `excluded.csv` or `warnings.csv`. `case_column` heads the column of cases, if any."""
    columns = ["patient", "reason", *([case_column] if case_column else [])]
    write_rows(path, columns, (dict(zip(columns, note, strict=False)) for note in notes))


def remove_other_manifests(paths: BranchPaths, names: Collection[str]) -> None:
    """Remove each manifest whose name, without its suffix, is not among `names`."""
    for manifest in paths.manifests.glob("*.json"):
        if manifest.stem not in names:
            manifest.unlink()


def remove_departed(paths: BranchPaths) -> None:
    """Remove each prepared folder that has no manifest, since its images have left the study."""
    for folder in paths.prepared.glob("*/"):
        if not paths.manifest(folder.name).exists():
            shutil.rmtree(folder)
