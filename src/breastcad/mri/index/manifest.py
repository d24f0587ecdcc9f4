"""What the index writes: a manifest for each patient, and `index.json` for the archive."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from breastcad.cohort.case import Case, fingerprint
from breastcad.cohort.cohort import Cohort
from breastcad.geometry.grids import DukeBox, Grid
from breastcad.io.files import File
from breastcad.io.records import Record

PRE = 0
"""A phase is 0 before contrast, and n for the nth after it."""
CUT_SHORT = "is cut short"
UID = re.compile(r"[012](\.\d+){3,}")


class Frame(NamedTuple):
    """What is kept of one image's header."""

    file: File
    fault: str = ""
    """Why its pixels cannot be used, or ""."""
    study: str = ""
    date: str = ""
    scanner: str = ""
    series: str = ""
    modality: str = "MR"
    body_part: str = ""
    number: int = 0
    description: str = ""
    is_colour: bool = False
    image_type: str = ""
    options: str = ""
    sequence: str = ""
    repetition_ms: float = 0
    echo_ms: float = 0
    flip_degrees: float = 0
    clock_s: float | None = None
    moment: Sequence[float] = (0, 0, 0)
    """The other tags that order a series' phases."""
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
    plain: tuple[int, str, int] | None = None


class SliceSource(NamedTuple):
    """Where one slice's pixels are. One source stands for all slices of a NIfTI or NRRD volume."""

    file: File
    sop_uid: str = ""
    frame: int | None = None
    """From 0: the frame in a multi-frame file, or the volume in a 4D one."""
    plain: tuple[int, str, int] | None = None
    """For uncompressed pixels: their offset in the file, their type, and their bits in use."""
    slope: float = 1
    intercept: float = 0
    scale: float = 0
    """Philips' rescaled value for one unit of signal, which differs between series. Else 0."""


@dataclass(frozen=True, eq=False)
class Stack:
    """One volume: the images of one series at one moment."""

    header: Frame
    slices: int
    grid: Grid | None
    fault: str
    """Why it has no grid."""
    sources: list[SliceSource]
    """In the order of their InstanceNumber."""
    phase: int = 0
    phases: int = 1
    """How many stacks its series was split into."""
    start_s: float | None = None
    first_instance: int = 1
    starts_late: bool = False
    """Whether its series lacks any instance number before `first_instance`."""

    def __str__(self) -> str:
        series = f"series {self.header.number}"
        return f"{series}, phase {self.phase + 1}" if self.phases > 1 else series


class PhaseRole(NamedTuple):
    phase: int | None
    reason: str
    warning: str = ""

    @property
    def name(self) -> str:
        return {None: "other", PRE: "pre"}.get(self.phase, f"post{self.phase}")


class SeriesRole(NamedTuple):
    """One row of `series.csv`."""

    series_number: int
    description: str
    role: str
    """pre, post1, post2 and so on, or other."""
    reason: str
    slices: int
    study: str


class Phase(NamedTuple):
    role: str
    series_number: int
    grid: Grid
    sources: list[SliceSource]
    start_s: float | None = None
    """When its acquisition began, on the study's clock, if the headers tell."""
    is_turned: bool = False
    """Whether the pixels show the body's front where `grid` puts its back."""

    def __str__(self) -> str:
        return f"series {self.series_number} ({self.sources[0].file.path})"

    @property
    def is_dicom(self) -> bool:
        """Whether each slice has a source. A phase always has several slices."""
        return len(self.sources) > 1


class DynamicRun(Record, frozen=True):
    """A study's phases, once the pixels have confirmed them."""

    pre: Phase
    posts: list[Phase]
    """The boxes count on the first."""
    has_kinetics: bool = True
    """Whether the phases share one scale of intensity, without which no curve can be measured."""

    def turned(self) -> "DynamicRun":
        """Return the run with every phase turned by 180° about the axis from feet to head."""
        pre, *posts = (phase._replace(is_turned=True) for phase in (self.pre, *self.posts))
        return self.model_copy(update={"pre": pre, "posts": posts})


class Visit(NamedTuple):
    date: str
    uid: str

    def __str__(self) -> str:
        return f"{self.uid} of {self.date}" if self.date else self.uid


class BoxRow(NamedTuple):
    box: DukeBox
    row: str


class MaskFile(NamedTuple):
    file: File
    segments: tuple[str, ...]
    """The names or numbers of the lesions' segments, if the user gave any."""


class StudyManifest(NamedTuple):
    uid: str
    """Its StudyInstanceUID, or the name of a study in NIfTI or NRRD files."""
    date: str
    stacks: list[Stack]
    overrides: list[tuple[int, PhaseRole]]
    """The roles that the user gave, by series number."""
    boxes: list[BoxRow]
    masks: list[MaskFile]
    marked: bool
    problem: str
    """Why it is excluded whatever its pixels show, or ""."""
    damage: str
    """A sentence about an unreadable file among the study's, or ""."""


class Manifest(Record, frozen=True):
    """All that is needed to prepare one patient."""

    patient: str
    studies: list[StudyManifest]


class UnusedFiles(NamedTuple):
    reason: str
    files: int
    examples: list[str]


class PatientIndex(Cohort[Case], frozen=True):
    """Everyone with MR images has a manifest, and gets a folder under `patients`."""

    unused: list[UnusedFiles] = []
    """Files that belong to no patient's MR study. `index/unused.csv` lists them all."""
    without_images: list[str] = []
    """Patients who have marks or roles, and no images."""
    unsettled: str = ""
    """Why training must not start, or ""."""


def study_fingerprints(study: str) -> list[str]:
    """A UID identifies a study anywhere. The name of a study in NIfTI or NRRD files does not."""
    return [fingerprint(study.encode())] if UID.fullmatch(study) else []
