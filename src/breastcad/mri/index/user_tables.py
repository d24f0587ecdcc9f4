"""This module reads the user's tables of boxes, masks, scans and series roles."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from breastcad.errors import InputError, UnusableError
from breastcad.geometry.grids import DukeBox
from breastcad.io.files import File, list_files
from breastcad.io.user_tables import TableRow, Warn, read_table
from breastcad.mri.index.manifest import PRE, UID, MaskFile, PhaseRole, Visit
from breastcad.settings.mri_preparation import MriInput

DATE = re.compile(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)(?:\.0|[ T]00:00(?::00)?)?")
MASK_SUFFIXES = (".nii", ".gz", ".nrrd", ".dcm")

Value = TypeVar("Value")
Mark = DukeBox | MaskFile | None
"""A Mark is a box, a mask, or None for a study that was read and is free of lesions."""


class TableEntry(NamedTuple, Generic[Value]):
    """A TableEntry is a value that the user gave for a patient, with its source row or file."""

    patient: str
    study: str
    """This is a UID, a date as YYYYMMDD, a study's name, or "" for the patient's only study."""
    value: Value
    row: str

    def names(self, visit: Visit) -> bool:
        """Return whether the entry may be for this study. One that names no study fits any."""
        return self.study in ("", *visit, _as_date(visit.uid))


class ScanRow(NamedTuple):
    """A ScanRow is one row of `mri.scans`: a study's files by phase number, and its mask."""

    patient: str
    study: str
    phases: list[tuple[int, File]]
    mask: MaskFile | None
    row: str


def _ignore(_: str) -> None:
    """Discard a warning. Indexing reads the table again, and keeps its warnings then."""


def read_boxes(
    path: Path, studies: Collection[str] | None = (), warn: Warn = _ignore
) -> list[TableEntry[Mark]]:
    """Read a table of boxes, in which a row with an empty box marks a study as lesion-free.

    `studies` are the names that the study column may hold, besides UIDs and dates. None allows any.
    """
    rows = read_table(path, ["patient", *DukeBox._fields], ["study"], warn)
    return [_entry(row, _box(row), studies) for row in rows]


def read_masks(
    path: Path, studies: Collection[str] | None, warn: Warn = _ignore
) -> list[TableEntry[Mark]]:
    """Read a table of mask files. `studies` has the same meaning as in `read_boxes`."""
    rows = read_table(path, ["patient", "mask"], ["segment", "study"], warn)
    return [_entry(row, _mask(row), studies) for row in rows]


def read_roles(
    path: Path, studies: Collection[str] = (), warn: Warn = _ignore
) -> list[TableEntry[tuple[int, PhaseRole]]]:
    """Read a table of roles that overrule the headers. Each value is a series number and a role."""
    rows = read_table(path, ["patient", "series_number", "role"], ["study"], warn)
    return [_entry(row, (row.integer("series_number"), _role(row)), studies) for row in rows]


def read_scan_table(path: Path, warn: Warn = _ignore) -> list[ScanRow]:
    """Read the table `mri.scans`, which lists each study's NIfTI or NRRD files by phase."""
    # Headings such as post1 and post2 are too alike to be asked for as optional columns.
    rows = read_table(path, ["patient", "pre"], ["study", "mask", "segment"], warn)
    return [
        ScanRow(
            patient=row.text("patient"),
            study=row["study"],
            phases=_phase_files(row),
            mask=_mask(row) if row["mask"] else None,
            row=str(row),
        )
        for row in rows
    ]


def is_table(path: Path) -> bool:
    """Return whether `path` is a table, rather than a mask or a folder of masks."""
    return path.is_file() and path.suffix.lower() not in MASK_SUFFIXES


def input_files(settings: MriInput) -> Iterator[File]:
    """Yield every image and mask file. A change to any of them makes the index out of date."""
    if settings.images:
        yield from list_files(settings.images)
    for row in read_scan_table(settings.scans) if settings.scans else ():
        yield from (file for _, file in row.phases)
        yield from [row.mask.file] if row.mask else []
    if settings.masks and is_table(settings.masks):
        marks = (entry.value for entry in read_masks(settings.masks, None))
        yield from (mark.file for mark in marks if isinstance(mark, MaskFile))
    elif settings.masks and settings.masks.is_dir():
        yield from list_files(settings.masks)
    elif settings.masks:
        yield File.at(settings.masks)


def refuse_ambiguous(entries: Iterable[TableEntry[Value]], visits: Sequence[Visit]) -> None:
    """Raise an UnusableError if any entry could be for more than one of the `visits`."""
    for entry in entries:
        if sum(map(entry.names, visits)) > 1:
            table = " of a table of masks" if isinstance(entry.value, MaskFile) else ""
            raise UnusableError(
                f"{entry.row} could be for any of the studies {', '.join(map(str, visits))}. "
                f"Give the UID or the date of one, in a column named study{table}."
            )


def _entry(row: TableRow, value: Value, studies: Collection[str] | None) -> TableEntry[Value]:
    study = row["study"]
    is_known = studies is None or study in studies
    if study and not (is_known or DATE.fullmatch(study) or UID.fullmatch(study)):
        kinds = "a study's name" if studies else "a StudyInstanceUID or a date such as 2024-01-31"
        raise row.error("study", f"but must be {kinds}")
    return TableEntry(row.text("patient"), _as_date(study), value, str(row))


def _as_date(study: str) -> str:
    date = DATE.fullmatch(study)
    return "".join(date.groups()) if date else study


def _box(row: TableRow) -> DukeBox | None:
    """Return the row's box, or None if all its box cells are empty.

    NA does not count as empty, because a failed join of tables leaves it.
    """
    if not any(column in row.cells for column in DukeBox._fields):
        return None
    return DukeBox(*map(row.integer, DukeBox._fields))


def _file(row: TableRow, column: str) -> File:
    """Return the file that a cell names. A relative path starts from the table's folder."""
    return File.at(row.path.parent / Path(row.text(column)).expanduser())


def _mask(row: TableRow) -> MaskFile:
    segments = (name.strip() for name in row["segment"].split(";"))
    return MaskFile(_file(row, "mask"), tuple(filter(None, segments)))


def _phase_files(row: TableRow) -> list[tuple[int, File]]:
    """Return the row's files, each with its phase number."""
    phases = [(PRE, _file(row, "pre"))]
    numbered = ((re.fullmatch(r"post[\W_]?(\d*)", name.casefold()), name) for name in row.cells)
    for phase, column in sorted((int(match[1] or 1), name) for match, name in numbered if match):
        if phase == PRE:
            raise InputError(f"{row.path.name} has a column {column}. Count from post1.")
        if row[column]:
            phases.append((phase, _file(row, column)))
    return phases


def _role(row: TableRow) -> PhaseRole:
    name = re.fullmatch(r"(pre)|post ?([1-9]\d?)|other", row.text("role").casefold())
    if not name:
        raise row.error("role", "but must be pre, post1, post2 and so on, or other")
    phase = PRE if name[1] else int(name[2]) if name[2] else None
    return PhaseRole(phase, f"set in {row.path.name}")
