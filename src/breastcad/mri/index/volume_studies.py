"""This module finds studies in NIfTI or NRRD files, by the files' names or from `mri.scans`."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from breastcad.errors import InputError, UnusableError
from breastcad.geometry.grids import Grid
from breastcad.grouping import grouped
from breastcad.io.files import File, valid_utf8
from breastcad.mri.index.extents import refuse_impossible_grid
from breastcad.mri.index.manifest import PRE, Frame, PhaseRole, SliceSource, Stack, Visit
from breastcad.mri.index.stacks import MAX_SLICES
from breastcad.mri.index.studies import FoundStudy
from breastcad.mri.index.user_tables import ScanRow
from breastcad.mri.index.volume_files import read_volume_header, volume_name

NUMBERED = re.compile(r"(.+)_(00\d\d)")
MIN_INTERVAL_S, MAX_INTERVAL_S = 2.0, 600.0
"""A stated time between volumes is believed only within this range.

A shorter time is a default value, or the repetition time that dcm2niix writes.
"""
UNNAMED = (
    "a 3D volume that is not named <patient>_0000, <patient>_0001 and so on: list it in mri.scans"
)


class _Numbered(NamedTuple):
    patient: str
    phase: int
    file: File


def named_studies(files: Iterable[File], root: Path) -> dict[str, list[FoundStudy]]:
    """Return each patient's studies among the `files` under the folder `root`.

    A study is a set of files named `<patient>_0000`, `<patient>_0001` and so on, or one 4D file
    named `<patient>`.
    """
    studies = {}
    for patient, numbered in grouped(_numbered(files), lambda entry: entry.patient).items():
        repeats = len({entry.phase for entry in numbered}) < len(numbered)
        # If a phase number occurs more than once, each folder holds a separate study.
        visits = defaultdict(list)
        for _, phase, file in numbered:
            folder = valid_utf8(os.path.relpath(Path(file.path).parent, root))
            visits[folder if repeats else patient].append((phase, file))
        studies[patient] = [_study(name, sorted(phases)) for name, phases in visits.items()]
    return studies


def listed_studies(rows: Sequence[ScanRow]) -> dict[str, list[FoundStudy]]:
    """Return each patient's studies from the rows of `mri.scans`.

    The table's columns set the phases' roles, unless one of a study's files holds several phases.
    """
    studies: dict[str, list[FoundStudy]] = defaultdict(list)
    seen: dict[tuple[str, str], ScanRow] = {}
    for row in rows:
        if (earlier := seen.setdefault((row.patient, row.study), row)) is not row:
            raise InputError(
                f"{earlier.row} and {row.row} are both of the patient {row.patient!r}. Name each "
                "visit in a column named study, or remove one row."
            )
        phases = _each_file_once(row)
        study = _study(row.study or row.patient, phases)
        if all(stack.phases == 1 for stack in study.stacks) and len(study.stacks) > 1:
            roles = [(phase, PhaseRole(phase, f"set in {row.row}")) for phase, _ in phases]
            study = study._replace(overrides=roles)
        studies[row.patient].append(study)
    return dict(studies)


def _each_file_once(row: ScanRow) -> list[tuple[int, File]]:
    """Return each of the row's files with its first phase. Only a 4D file may be named again."""
    phases = []
    for file, same in grouped(row.phases, lambda entry: entry[1]).items():
        with suppress(UnusableError):  # The study is then excluded, with that reason.
            if len(same) > 1 and read_volume_header(file).volumes == 1:
                raise InputError(f"{row.row} names {file.path} as two phases. Correct one.")
        phases.append(same[0])
    return phases


def _numbered(files: Iterable[File]) -> Iterator[_Numbered]:
    names = {
        file: unicodedata.normalize("NFC", valid_utf8(name))
        for file in files
        if (name := volume_name(file.path))
    }
    every_name = set(names.values())
    for file, name in names.items():
        parts = NUMBERED.fullmatch(name)
        # The number in the name of a 4D file may belong to the patient's ID.
        if parts and (f"{parts[1]}_0000" in every_name or not _is_4d(file)):
            yield _Numbered(parts[1], int(parts[2]), file)
        elif _is_4d(file):
            yield _Numbered(name, PRE, file)


def _is_4d(file: File) -> bool:
    """Return whether the file is a 4D image, and not a segmentation.

    An unreadable file without a phase number counts as 4D, so that its patient is excluded with a
    reason rather than overlooked.
    """
    try:
        return read_volume_header(file).volumes > 1 and ".seg." not in Path(file.path).name
    except UnusableError:
        return not NUMBERED.fullmatch(volume_name(file.path))


def _study(name: str, phases: Sequence[tuple[int, File]]) -> FoundStudy:
    stacks: list[Stack] = []
    problem = ""
    try:
        for same in grouped(phases, lambda entry: entry[0]).values():
            if len(same) > 1:
                raise UnusableError(
                    f"{same[0][1].path} and {same[1][1].path} are the same phase. Remove one."
                )
            stacks += _stacks(*same[0])
        if len(stacks) < 2 or phases[0][0] != PRE:
            raise UnusableError(
                f"{phases[0][1].path} lacks a pre-contrast or a post-contrast phase. Add "
                "<patient>_0000 and <patient>_0001, or list the files in mri.scans."
            )
    except UnusableError as error:
        problem = str(error)
    return FoundStudy(Visit("", name), stacks, [file for _, file in phases], problem)


def _stacks(phase: int, file: File) -> list[Stack]:
    """Return a stack for each volume in the file.

    These formats do not record the protocol, so it is taken to be T1-weighted and fat-suppressed.
    """
    stated = read_volume_header(file)
    grid, count = stated.grid, stated.volumes
    refuse_impossible_grid(grid, file.path)
    slices = _axial_slices(file, grid)
    description = PhaseRole(phase, "").name if count == 1 else "4D volume"
    header = Frame(file, number=phase, description=description, options="FS")
    sources = [SliceSource(file, frame=index if count > 1 else None) for index in range(count)]
    is_timed = MIN_INTERVAL_S <= stated.interval_s <= MAX_INTERVAL_S
    starts_s = [index * stated.interval_s if is_timed else None for index in range(count)]
    return [
        Stack(header, slices, grid, "", [source], index, count, starts_s[index])
        for index, source in enumerate(sources)
    ]


def _axial_slices(file: File, grid: Grid) -> int:
    slices = grid.shape[grid.axial_axis]
    if not 1 < slices <= MAX_SLICES:
        raise UnusableError(
            f"{file.path} has {slices:,} axial slice(s), and the limits are 2 and {MAX_SLICES:,}."
        )
    return slices
