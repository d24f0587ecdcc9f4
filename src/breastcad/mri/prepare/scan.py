"""This module defines the records that preparation writes for each patient and her scans.

A scan has two grids. The delivered grid is that of the first post-contrast phase's source files.
The prepared grid is that of the square axial images which preparation writes.
"""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

from breastcad.cohort.case import UNREAD, Case, Note
from breastcad.cohort.cohort import Cohort
from breastcad.cohort.paths import MriPaths
from breastcad.cohort.phantom_label import is_phantom
from breastcad.geometry.grids import Box, DukeBox, Grid, Point
from breastcad.io.folder_names import folder_name
from breastcad.io.records import Record
from breastcad.mri.index.manifest import SeriesRole, study_fingerprints

DEPTHS_FILE = "depths-{}.npy"
"""This file in a patient's folder gives the most enhancing slice at each coarse pixel."""
ENHANCEMENT_FILE = "enhancement-{}.npy"
"""This file in a patient's folder is a coarse first subtraction, used to check the marks."""
LABELS_FILE = "lesions-{}.nii.gz"
"""This file holds the lesions of the user's masks. See `PreparedScan.labels`."""
RUN_FILE = "phases-{}.json"
"""This file in a patient's folder holds the `DynamicRun` of her scan with the given index."""


class SliceImage(NamedTuple):
    """A SliceImage describes one PNG in the patient's `images` folder, and its source image."""

    name: str
    series_number: int
    slice: int
    """This is the index of the slice on the prepared grid, from 0."""
    role: str
    source: str
    """This is the path of the source file."""
    sop_uid: str
    frame: int | None
    """This is the index, from 0, of the frame in a multi-frame file or the volume in a 4D file."""
    digest: str = ""
    """This is a digest of the PNG's pixels."""


class Flag(NamedTuple):
    """A Flag is a warning about a scan that is still used, but that a person should look at."""

    message: str
    lesion: int | None = None
    """This is the index of the lesion that the warning concerns, if it concerns one."""


class PreparedScan(Record, frozen=True):
    """A PreparedScan describes one prepared study: its geometry, images, lesions and warnings."""

    patient: str
    study: str
    """This is the StudyInstanceUID, or the name of a study in NIfTI or NRRD files."""
    date: str
    scanner: str
    grid: Grid
    """This is the grid of the PNGs.

    Slices run from feet to head, rows from front to back, and columns from the patient's right.
    """
    delivered: Grid
    """This is the first post-contrast phase's own grid, with slices in order of InstanceNumber."""
    images: list[SliceImage]
    """The images are sorted by phase, then by slice."""
    lesions: list[Box]
    """These are the marked lesions' boxes, on the prepared grid."""
    sections: list[list[Box]] = []
    """Each lesion from a mask has a box on each of its slices. A lesion from a box has none."""
    labels: str | None = None
    """This file holds the masks' lesions, numbered from 1, on the delivered grid.

    Its path is relative to the patient's folder.
    """
    marked: bool
    """This is true if `lesions` is known. A marked scan with none was declared free of lesions."""
    motion_mm: float
    """This is the largest shift of any rendered post-contrast phase from the pre-contrast one."""
    flags: list[Flag]
    mask: str | None = None
    """This names the breast mask's file in the patient's folder, which covers the prepared grid."""
    displacements: str | None = None
    """This names the file of the pre-contrast phase's displacements, if motion was corrected."""
    midline_mm: float | None = 0.0
    """This is the DICOM x coordinate of the midline, or None if left and right cannot be told."""
    nipples: list[Point | None] = []
    """There is one for each breast in view, the patient's right first, and None if it is not seen.

    They are places on the prepared grid. The list is empty unless the mask tells the sites apart.
    """
    fingerprints: list[str] = []
    """These hashes of the pixels identify the study even under another patient ID or UID."""

    @property
    def case(self) -> Case:
        """Return the scan as a case of the cohort."""
        return Case(
            patient=self.patient,
            name=self.study,
            was_read=self.marked,
            lesions=len(self.lesions),
            phantom=is_phantom(self.study),
            fingerprints=[*study_fingerprints(self.study), *self.fingerprints],
        )

    @property
    def warnings(self) -> list[Note]:
        """Return the flags as the cohort's notes."""
        return [Note(self.patient, flag.message, self.study) for flag in self.flags]

    @property
    def voxel_mm(self) -> Point:
        return self.grid.voxel_mm

    @property
    def field_mm(self) -> float:
        """Return the width of the square images in millimetres."""
        return self.grid.extents_mm[2]

    @property
    def is_dicom(self) -> bool:
        return bool(self.images[0].sop_uid)

    def image_named(self, name: str) -> SliceImage:
        return next(image for image in self.images if image.name == name)

    def to_duke(self, box: Box) -> DukeBox:
        """Convert a box on the prepared grid to the form of the tables, on the delivered grid."""
        return DukeBox.of(self.grid.carry(box, self.delivered), self.delivered.shape)

    def duke_slice(self, index: int) -> int:
        """Return the number that tables give to the prepared slice `index`. See `slice_number`."""
        return slice_number(index, self.grid, self.delivered)

    @property
    def is_reformatted(self) -> bool:
        """Return whether the axial images were reformatted from sagittal or coronal slices."""
        across, *within = self.delivered.voxel_mm
        return self.delivered.axial_axis != 0 and (self.is_dicom or across > max(within))

    def slice_at(self, index: int, box: Box) -> int:
        """Return the number, from 1, of the source slice that shows `box` at the prepared `index`.

        In a reformatted scan, this is the source slice through the centre of the box.
        """
        if self.is_reformatted:
            return int(self.grid.carry(box, self.delivered).centre[0]) + 1
        return self.duke_slice(index)

    def to_mm(self, place: Point) -> Point:
        """Convert a place on the prepared grid to DICOM patient coordinates in millimetres."""
        return self.grid.to_mm(place)

    def side(self, place: Point) -> Literal["left", "right", ""]:
        """Return the side of the body of a place on the prepared grid, or "" if it is unknown."""
        if self.midline_mm is None:
            return ""
        return "left" if self.to_mm(place)[0] > self.midline_mm else "right"

    def lesions_on(self, index: int) -> list[Box]:
        """Return the lesions' boxes on a prepared slice, using a mask's box for that slice."""
        lesions = zip_longest(self.lesions, self.sections)
        return [box for whole, parts in lesions for box in parts or [whole] if index in box.slices]


class UnreadStudy(NamedTuple):
    """An UnreadStudy is a study that was excluded, with the reason."""

    study: str
    scanner: str
    reason: str
    source: str
    """This is the path of one of the study's DICOM images, or "" if it has none."""

    @property
    def warning(self) -> str:
        """Return the sentence that stands for the study's findings in tables and reports."""
        return f"{UNREAD}: {self.reason}"


class Prepared(Record, frozen=True):
    """This is a patient's record, `patients/<folder>/patient.json`.

    A patient with no scan is excluded.
    """

    patient: str
    series: list[SeriesRole]
    """These are the roles of the series in all her studies, the excluded ones too."""
    scans: list[PreparedScan]
    exclusions: list[str]
    """There is one reason for each study that is left out."""
    unread: list[UnreadStudy] = []
    digest: str
    """This is the SHA-256 of her manifest and the preparation's settings."""


ScanCohort = Cohort[Case]


def read_unread(paths: MriPaths) -> Iterator[tuple[str, UnreadStudy]]:
    """Yield each excluded study of the cohort, after its patient's ID."""
    for patient in dict.fromkeys(note.patient for note in ScanCohort.read(paths.cohort).exclusions):
        for study in read_prepared(paths, patient).unread:
            yield patient, study


def slice_number(index: int, grid: Grid, delivered: Grid) -> int:
    """Return the number, from 1, that tables give to the slice `index` of the prepared `grid`.

    It is counted along the axis of the `delivered` grid that runs between feet and head.
    """
    return int(delivered.from_mm(grid.slice_centre_mm(index))[delivered.axial_axis]) + 1


def read_prepared(paths: MriPaths, patient: str) -> Prepared:
    return Prepared.read(paths.record(folder_name(patient)))


def read_scans(paths: MriPaths, patients: Iterable[str]) -> Iterator[PreparedScan]:
    """Yield each patient's usable scans as they were prepared, in the order of their index."""
    for patient in patients:
        yield from read_prepared(paths, patient).scans


def read_marked_scans(paths: MriPaths, patients: Iterable[str]) -> Iterator[PreparedScan]:
    """Yield the patients' scans with their marks, even if a prediction prepared them unmarked."""
    for patient in patients:
        yield from Prepared.read(paths.record_with_marks(folder_name(patient))).scans


def image_path(paths: MriPaths, scan: PreparedScan, image: SliceImage) -> Path:
    return paths.patient(scan.patient) / "images" / image.name
