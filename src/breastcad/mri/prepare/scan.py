"""What preparation hands on: each patient's scans."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

from breastcad.cohort.case import Case
from breastcad.cohort.cohort import Cohort
from breastcad.cohort.paths import MriPaths
from breastcad.cohort.phantom_label import is_phantom
from breastcad.geometry.grids import Box, DukeBox, Grid, Point
from breastcad.io.folder_names import folder_name
from breastcad.io.records import Record
from breastcad.mri.index.manifest import SeriesRole, study_fingerprints

DEPTHS_FILE = "depths-{}.npy"
"""In a patient's folder: for each coarse pixel of a projection, the slice that enhances most."""
ENHANCEMENT_FILE = "enhancement-{}.npy"
"""In a patient's folder: a coarse copy of the first subtraction, against which marks are held."""
RUN_FILE = "phases-{}.json"
"""In a patient's folder: the `DynamicRun` of her scan with this index."""


class SliceImage(NamedTuple):
    """One PNG in the patient's `images` folder, and the image that it shows."""

    name: str
    series_number: int
    slice: int
    """On the prepared grid."""
    role: str
    source: str
    """The file's path."""
    sop_uid: str
    frame: int | None
    """From 0, in a multi-frame file."""
    digest: str = ""
    """Of its pixels."""


class Flag(NamedTuple):
    """Something that a person should look at, though the scan is used."""

    message: str
    lesion: int | None = None
    """The index of the box that it concerns."""


class PreparedScan(Record, frozen=True):
    """One prepared study."""

    patient: str
    study: str
    """Its StudyInstanceUID, or the name of a study in NIfTI or NRRD files."""
    date: str
    scanner: str
    grid: Grid
    """The PNGs': slices from feet to head, rows from front to back, columns from right to left."""
    delivered: Grid
    """The first post-contrast series' own, with slices in the order of their InstanceNumber."""
    images: list[SliceImage]
    """By phase, then by slice."""
    lesions: list[Box]
    """On the prepared grid."""
    sections: list[list[Box]] = []
    """For each lesion, if it comes from a mask: its box on each slice."""
    labels: str | None = None
    """The name of the file with those lesions, numbered from 1, on the delivered grid."""
    marked: bool
    """Whether `lesions` is known. A marked scan with none was declared free of lesions."""
    motion_mm: float
    """The largest shift between the pre-contrast phase and a post-contrast one that is used."""
    flags: list[Flag]
    mask: str | None = None
    """The name of the breast mask's file in the patient's folder. It covers the prepared grid."""
    displacements: str | None = None
    """The name of the file with the pre-contrast phase's motion, if that was corrected."""
    midline_mm: float | None = 0.0
    """DICOM's x between the patient's right and left, or None if nothing tells her sides apart."""
    nipples: list[Point | None] = []
    """On the prepared grid, for each breast in the field from her right. None where it is not seen.
    Only a scan whose mask tells the sites apart has any."""
    fingerprints: list[str] = []
    """By which the study is recognised under another ID or UID."""

    @property
    def case(self) -> Case:
        return Case(
            patient=self.patient,
            name=self.study,
            was_read=self.marked,
            lesions=len(self.lesions),
            phantom=is_phantom(self.study),
            fingerprints=[*study_fingerprints(self.study), *self.fingerprints],
        )

    @property
    def voxel_mm(self) -> Point:
        return self.grid.voxel_mm

    @property
    def field_mm(self) -> float:
        """The side of the square images."""
        return self.grid.shape[2] * self.voxel_mm[2]

    @property
    def is_dicom(self) -> bool:
        return bool(self.images[0].sop_uid)

    def to_duke(self, box: Box) -> DukeBox:
        return DukeBox.of(self.grid.carry(box, self.delivered), self.delivered.shape)

    def duke_slice(self, index: int) -> int:
        """The prepared slice `index` as a table counts it, on the axis from feet to head."""
        return slice_number(index, self.grid, self.delivered)

    @property
    def is_reformatted(self) -> bool:
        """Whether the files hold sagittal or coronal slices, from which the axial ones were cut."""
        across, *within = self.delivered.voxel_mm
        return self.delivered.axial_axis != 0 and (self.is_dicom or across > max(within))

    def slice_at(self, index: int, box: Box) -> int:
        """Return the number of the files' slice that shows `box` at the prepared slice `index`."""
        if self.is_reformatted:
            return int(self.grid.carry(box, self.delivered).centre[0]) + 1
        return self.duke_slice(index)

    def to_mm(self, place: Point) -> Point:
        return self.grid.to_mm(place)

    def side(self, place: Point) -> Literal["left", "right", ""]:
        if self.midline_mm is None:
            return ""
        return "left" if self.to_mm(place)[0] > self.midline_mm else "right"

    def lesions_on(self, index: int) -> list[Box]:
        lesions = zip_longest(self.lesions, self.sections)
        return [box for whole, parts in lesions for box in parts or [whole] if index in box.slices]


class UnreadStudy(NamedTuple):
    """A study that is left out."""

    study: str
    scanner: str
    reason: str
    source: str
    """The path of one of its DICOM images, or ""."""


class Prepared(Record, frozen=True):
    """`patients/<folder>/patient.json`. A patient with no scan is excluded."""

    patient: str
    series: list[SeriesRole]
    """Of all her studies, the excluded ones too."""
    scans: list[PreparedScan]
    exclusions: list[str]
    """The reason for each study that is left out."""
    unread: list[UnreadStudy] = []
    digest: str
    """Of her manifest and the preparation's settings."""


ScanCohort = Cohort[Case]


def read_unread(paths: MriPaths) -> Iterator[tuple[str, UnreadStudy]]:
    """Each excluded study of the cohort, with its patient."""
    for patient in dict.fromkeys(note.patient for note in ScanCohort.read(paths.cohort).exclusions):
        for study in Prepared.read(paths.record(folder_name(patient))).unread:
            yield patient, study


def slice_number(index: int, grid: Grid, delivered: Grid) -> int:
    """From 1, on the delivered grid's axial axis, for the slice `index` of the prepared `grid`."""
    centre_mm = grid.to_mm((index + 0.5, grid.shape[1] / 2, grid.shape[2] / 2))
    return int(delivered.from_mm(centre_mm)[delivered.axial_axis]) + 1


def read_scans(paths: MriPaths, patients: Iterable[str]) -> Iterator[PreparedScan]:
    for patient in patients:
        yield from Prepared.read(paths.record(folder_name(patient))).scans


def read_marked_scans(paths: MriPaths, patients: Iterable[str]) -> Iterator[PreparedScan]:
    """With their marks, even where a prediction prepared them without."""
    for patient in patients:
        yield from Prepared.read(paths.record_with_marks(folder_name(patient))).scans


def image_path(paths: MriPaths, scan: PreparedScan, image: SliceImage) -> Path:
    return paths.patient(scan.patient) / "images" / image.name
