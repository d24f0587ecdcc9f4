"""This module builds a patient's manifest from her studies and the user's marks and roles."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from breastcad.errors import UnusableError
from breastcad.geometry.grids import DukeBox
from breastcad.grouping import grouped
from breastcad.io.files import File
from breastcad.io.records import Record
from breastcad.io.user_tables import loose_id
from breastcad.mri.index.manifest import (
    BoxRow,
    Frame,
    Manifest,
    MaskFile,
    PhaseRole,
    Stack,
    StudyManifest,
    Visit,
)
from breastcad.mri.index.series import not_a_phase
from breastcad.mri.index.stacks import stacks_of
from breastcad.mri.index.user_tables import Mark, TableEntry, refuse_ambiguous
from breastcad.settings.mri_preparation import MriInput

RoleEntry = TableEntry[tuple[int, PhaseRole]]


class FoundStudy(NamedTuple):
    """A FoundStudy is a study as it is found in the archive, before marks are attached to it."""

    visit: Visit
    stacks: list[Stack]
    files: list[File]
    problem: str = ""
    overrides: Sequence[tuple[int, PhaseRole]] = ()


def dicom_studies(frames: Sequence[Frame], problem: str) -> list[FoundStudy]:
    """Group one patient's frames into studies, each of which must have an MR frame.

    `problem` is a reason to exclude all of them, or "".
    """
    return [
        FoundStudy(
            next(Visit(frame.date, uid) for frame in study if frame.modality == "MR"),
            stacks_of(study),
            [frame.file for frame in study],
            problem,
        )
        for uid, study in grouped(frames, attrgetter("study")).items()
    ]


class EarlierVisits(Record, frozen=True):
    """This record remembers which studies a patient had when her marks named no study.

    It maps each such patient to a digest of those marks and to her studies. This keeps the marks
    from passing to another study when the marked one is removed from the archive.
    """

    patients: dict[str, tuple[str, list[Visit]]] = {}

    def missing(self, patient: str, marks: Sequence[Mark], visits: Sequence[Visit]) -> list[Visit]:
        """Return the studies that these marks may be for, and that have gone since an earlier run.

        Also update the patient's entry with `marks` and the present `visits`.
        """
        content = sorted(repr(m if isinstance(m, DukeBox) else m and m.file.size) for m in marks)
        digest = hashlib.sha256(repr(content).encode()).hexdigest()
        earlier_digest, earlier = self.patients.get(patient, ("", []))
        earlier = earlier if earlier_digest == digest else []
        # Anonymising a study again changes its UID, so a new UID may replace one of the same date.
        new_dates = {visit.date for visit in visits if visit not in earlier}
        gone = [visit for visit in earlier if visit not in visits and visit.date not in new_dates]
        self.patients[patient] = digest, sorted([*gone, *visits])
        return gone


@dataclass(frozen=True)
class Instructions:
    """Instructions hold what the user's tables and settings say about the patients."""

    settings: MriInput
    marks: dict[str, list[TableEntry[Mark]]]
    roles: dict[str, list[RoleEntry]]
    with_images: Collection[str]
    visits: EarlierVisits

    @cached_property
    def strays(self) -> list[TableEntry[Mark]]:
        """Return one mark for each patient ID that has no images, a lesion's if there is one."""
        absent = (marks for patient, marks in self.marks.items() if patient not in self.with_images)
        return [next((mark for mark in marks if mark.value), marks[0]) for marks in absent]

    @cached_property
    def stray_lesions(self) -> str:
        """Return why unmarked studies cannot be taken as lesion-free as the settings ask, or ""."""
        strays = [entry for entry in self.strays if entry.value]
        if not strays or self.settings.unmarked != "lesion-free":
            return ""
        return (
            f"{len(strays):,} marked patient ID(s) match no images, such as "
            f"{strays[0].patient!r} ({strays[0].row}), so a study without marks may not be free of "
            "lesions. Correct those IDs, add their images or remove their marks. Or give each "
            "lesion-free study a row with no box, or an empty mask."
        )

    @cached_property
    def _misspelt(self) -> dict[str, TableEntry[Mark]]:
        return {loose_id(entry.patient): entry for entry in self.strays}

    def if_unmarked(self, patient: str) -> str:
        """Return why an unmarked study of this patient is excluded, or "" if it is used."""
        if entry := self._misspelt.get(loose_id(patient)):
            return f"{entry.row} has the ID {entry.patient!r}. Spell it as the images do."
        if not self.settings.has_marks or self.settings.unmarked == "lesion-free":
            return self.stray_lesions
        boxes = self.settings.boxes
        lacking = f"no row in {boxes.name}. Add its boxes" if boxes else "no mask. Add one"
        return (
            f"the study has {lacking}, or set mri.unmarked: lesion-free if all such studies were "
            "read and have no lesion."
        )


def make_manifest(
    patient: str,
    found: Sequence[FoundStudy],
    given: Instructions,
    damage_beside: Callable[[Sequence[File]], str],
) -> Manifest:
    """Build a patient's manifest, attaching the user's marks and roles to each of her studies.

    `damage_beside` returns a sentence about any unreadable file among a study's files, or "".
    """
    marks, roles = given.marks.get(patient, []), given.roles.get(patient, [])
    problem = ""
    try:
        _refuse_unplaced_marks(patient, marks, sorted(study.visit for study in found), given.visits)
        _refuse_stray_roles(roles, found)
    except UnusableError as error:
        problem = str(error)
    strays = [entry for entry in marks if not any(entry.names(study.visit) for study in found)]
    studies = []
    for study in sorted(found, key=attrgetter("visit")):
        entries = [entry for entry in marks if entry.names(study.visit)]
        overrides = dict([*study.overrides, *(r.value for r in roles if r.names(study.visit))])
        unmarked = _another_visit(strays[0], study.visit) if strays else given.if_unmarked(patient)
        studies.append(
            StudyManifest(
                uid=study.visit.uid,
                date=study.visit.date,
                stacks=[_as_needed(stack, overrides) for stack in study.stacks],
                overrides=list(overrides.items()),
                boxes=[BoxRow(e.value, e.row) for e in entries if isinstance(e.value, DukeBox)],
                masks=[entry.value for entry in entries if isinstance(entry.value, MaskFile)],
                marked=given.settings.has_marks,
                problem=study.problem or problem or ("" if entries else unmarked),
                damage=damage_beside(study.files),
            )
        )
    return Manifest(patient=patient, studies=studies)


def _as_needed(stack: Stack, overruled: Collection[int]) -> Stack:
    """Strip the pixel sources and the file's size and time from a stack that cannot be a phase.

    Its files play no part in the patient's preparation. `overruled` holds the numbers of the series
    whose role the user gave, which are left as they are.
    """
    if stack.header.number in overruled or not not_a_phase(stack.header):
        return stack
    header = stack.header._replace(file=File(stack.header.file.path, 0, 0))
    return replace(stack, header=header, sources=[])


def _another_visit(entry: TableEntry[Mark], visit: Visit) -> str:
    return (
        f"{entry.row} names the study {entry.study}, and the images are of {visit}. Add that "
        "study's images, or give the right study in the table."
    )


def _refuse_unplaced_marks(
    patient: str, marks: Sequence[TableEntry[Mark]], visits: Sequence[Visit], earlier: EarlierVisits
) -> None:
    unnamed = [entry for entry in marks if not entry.study]
    gone = earlier.missing(patient, [entry.value for entry in unnamed], visits) if unnamed else []
    refuse_ambiguous(marks, visits)
    if gone:
        raise UnusableError(
            f"{unnamed[0].row} names no study, and may be for {gone[0]}, whose images were there "
            "in an earlier run. Put them back, or name the marked study in a column named study."
        )


def _refuse_stray_roles(entries: Sequence[RoleEntry], found: Sequence[FoundStudy]) -> None:
    first: dict[tuple[Visit, int], RoleEntry] = {}
    for entry in entries:
        number = entry.value[0]
        visits = [
            study.visit
            for study in found
            if entry.names(study.visit) and any(s.header.number == number for s in study.stacks)
        ]
        if not visits:
            raise UnusableError(
                f"{entry.row} names series {number}, which is not there. Fix or remove the row."
            )
        refuse_ambiguous([entry], visits)
        if (earlier := first.setdefault((visits[0], number), entry)).value != entry.value:
            raise UnusableError(f"{earlier.row} and {entry.row} disagree. Remove one.")
