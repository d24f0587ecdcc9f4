"""This module defines what indexing writes: each patient's manifest, and `index.json`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from breastcad.cohort.case import Case, fingerprint
from breastcad.cohort.cohort import Cohort
from breastcad.geometry.grids import DukeBox, Grid, Point
from breastcad.io.files import File
from breastcad.io.records import Record

PRE = 0
"""The pre-contrast phase has the number 0, and the nth post-contrast phase has the number n."""
CUT_SHORT = "is cut short"
UID = re.compile(r"[012](\.\d+){3,}")


class Frame(NamedTuple):
    """A Frame holds the values that are kept from the header of one 2D image.

    `SliceSource` explains the fields that the two have in common.
    """

    file: File
    fault: str = ""
    """This says why the pixels cannot be used, or is "" if they can."""
    study: str = ""
    date: str = ""
    scanner: str = ""
    series: str = ""
    modality: str = "MR"
    body_part: str = ""
    number: int = 0
    """This is the SeriesNumber."""
    description: str = ""
    is_colour: bool = False
    image_type: str = ""
    options: str = ""
    sequence: str = ""
    repetition_ms: float = 0
    echo_ms: float = 0
    flip_degrees: float = 0
    clock_s: float | None = None
    """This is the time of day of the acquisition, in seconds, if the header gives it."""
    moment: Sequence[float] = (0, 0, 0)
    """The temporal position, TriggerTime (ms) and AcquisitionNumber also order a series' phases."""
    instance: int = 1
    position: Sequence[float] = ()
    orientation: Sequence[float] = ()
    spacing: Sequence[float] = ()
    size: Sequence[int] = (0, 0)
    frame_count: int = 1
    sop_uid: str = ""
    frame: int | None = None
    slope: float = 1
    intercept: float = 0
    scale: float = 0
    uncompressed: tuple[int, str, int] | None = None


class SliceSource(NamedTuple):
    """A SliceSource says where one slice's pixels are, and how to rescale them.

    A single source stands for all the slices of a NIfTI or NRRD volume.
    """

    file: File
    sop_uid: str = ""
    frame: int | None = None
    """This is the index, from 0, of the frame in a multi-frame file or the volume in a 4D file."""
    uncompressed: tuple[int, str, int] | None = None
    """This is the byte offset, NumPy type and BitsStored of uncompressed 16-bit pixels.

    They can be read without pydicom. It is None for any other pixels.
    """
    slope: float = 1
    intercept: float = 0
    scale: float = 0
    """In Philips' files, this is the rescaled value of one unit of signal. In others it is 0.

    It differs from series to series.
    """

    def times(self, factor: float) -> "SliceSource":
        """Return the source whose rescaled values are `factor` times this one's."""
        return self._replace(slope=self.slope * factor, intercept=self.intercept * factor)


@dataclass(frozen=True, eq=False)
class Stack:
    """A Stack is one volume: the images of one series at one time point."""

    header: Frame
    slices: int
    grid: Grid | None
    fault: str
    """This says why the stack has no grid, or is "" if it has one."""
    sources: list[SliceSource]
    """The sources are in the order of their InstanceNumber."""
    phase: int = 0
    """This is the index, from 0, of the stack's time point within its series."""
    phases: int = 1
    """This is the number of time points into which the stack's series was split."""
    start_s: float | None = None
    first_instance: int = 1
    starts_late: bool = False
    """This is true if the series lacks any InstanceNumber from 1 up to `first_instance`."""

    def __str__(self) -> str:
        series = f"series {self.header.number}"
        return f"{series}, phase {self.phase + 1}" if self.phases > 1 else series


class PhaseRole(NamedTuple):
    """A PhaseRole gives a stack's phase number, or None if it is not used, and the reason."""

    phase: int | None
    reason: str
    warning: str = ""

    @property
    def name(self) -> str:
        """Return the role as tables give it: pre, post1, post2 and so on, or other."""
        return {None: "other", PRE: "pre"}.get(self.phase, f"post{self.phase}")


class SeriesRole(NamedTuple):
    """A SeriesRole is one row of `series.csv`."""

    series_number: int
    description: str
    role: str
    """The role is pre, post1, post2 and so on, or other."""
    reason: str
    slices: int
    study: str


class Phase(NamedTuple):
    """A Phase is one volume of a dynamic run, with its delivered grid and its pixels' sources."""

    role: str
    series_number: int
    grid: Grid
    sources: list[SliceSource]
    start_s: float | None = None
    """This is when the acquisition began, in seconds on the study's clock, if the headers tell."""
    is_turned: bool = False
    """This is true if the pixels show the front of the body where `grid` puts its back."""

    def __str__(self) -> str:
        return f"series {self.series_number} ({self.sources[0].file.path})"

    @property
    def is_dicom(self) -> bool:
        """Return whether each slice has its own source, as in DICOM. A phase has several slices."""
        return len(self.sources) > 1

    def source_near(self, mm: Point) -> SliceSource:
        """Return the source of the slice nearest to a position in patient coordinates."""
        index = int(self.grid.from_mm(mm)[0])
        return self.sources[min(max(index, 0), len(self.sources) - 1)]


class DynamicRun(Record, frozen=True):
    """A DynamicRun holds a study's pre-contrast phase and its post-contrast phases in order."""

    pre: Phase
    posts: list[Phase]
    """The user's boxes are given in the voxel indices of the first post-contrast phase."""
    has_kinetics: bool = True
    """This is true if the phases share one intensity scale, which kinetic curves require."""

    def turned(self) -> "DynamicRun":
        """Return the run with every phase turned by 180° about the axis from feet to head."""
        pre, *posts = (phase._replace(is_turned=True) for phase in (self.pre, *self.posts))
        return self.model_copy(update={"pre": pre, "posts": posts})


class Visit(NamedTuple):
    """A Visit identifies one of a patient's studies, by its date and its UID or name."""

    date: str
    uid: str

    def __str__(self) -> str:
        return f"{self.uid} of {self.date}" if self.date else self.uid


class BoxRow(NamedTuple):
    """A BoxRow is a user's box, with the table and row that it came from, for use in messages."""

    box: DukeBox
    row: str


class MaskFile(NamedTuple):
    file: File
    segments: tuple[str, ...]
    """These are the names or numbers of the lesions' segments, if the user gave any."""


class StudyManifest(NamedTuple):
    """A StudyManifest holds one study's stacks, and the user's marks and roles for it."""

    uid: str
    """This is the StudyInstanceUID, or the name of a study in NIfTI or NRRD files."""
    date: str
    stacks: list[Stack]
    overrides: list[tuple[int, PhaseRole]]
    """These are the roles that the user gave, each with its series number."""
    boxes: list[BoxRow]
    masks: list[MaskFile]
    marked: bool
    problem: str
    """This says why the study is excluded whatever its pixels show, or is ""."""
    damage: str
    """This is a sentence about an unreadable file among the study's files, or ""."""


class Manifest(Record, frozen=True):
    """A Manifest lists one patient's studies, with the files and marks to prepare them from."""

    patient: str
    studies: list[StudyManifest]


class UnusedFiles(NamedTuple):
    reason: str
    files: int
    examples: list[str]


class PatientIndex(Cohort[Case], frozen=True):
    """A PatientIndex is the content of `index.json`.

    Every patient with MR images has a manifest, and gets a folder under `patients`.
    """

    unused: list[UnusedFiles] = []
    """This summarises the files that belong to no MR study. `index/unused.csv` lists them all."""
    without_images: list[str] = []
    """These patients have marks or roles, but no images."""
    unsettled: str = ""
    """This says why training must not start, or is ""."""


def study_fingerprints(study: str) -> list[str]:
    """Return a fingerprint of the study's UID, or an empty list if `study` is not a UID.

    A UID identifies a study in any archive. The name of a NIfTI or NRRD study does not.
    """
    return [fingerprint(study.encode())] if UID.fullmatch(study) else []
