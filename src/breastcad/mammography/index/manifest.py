"""This module defines the records that the index writes: the manifests and `index.json`."""

from collections.abc import Collection
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

from pydantic import Field

from breastcad.cohort.case import Case, fingerprint
from breastcad.cohort.cohort import Cohort
from breastcad.io.files import File
from breastcad.io.folder_names import folder_name
from breastcad.io.records import Record

Laterality = Literal["L", "R"]
View = Literal["CC", "MLO"]
Label = Literal["benign", "suspicious"]
PriorKind = Literal["earlier_visit", "other_breast", "none"]

SIDE_NAMES: dict[Laterality, Literal["left", "right"]] = {"L": "left", "R": "right"}

SMALLEST_PIXEL_MM = 0.01
LARGEST_PIXEL_MM = 2.0
SMALLEST_IMAGE_MM, LARGEST_IMAGE_MM = 60, 600


def is_image_size(length_mm: float) -> bool:
    """Return whether the longer side of a mammogram could have this length."""
    return SMALLEST_IMAGE_MM <= length_mm <= LARGEST_IMAGE_MM


def worst(labels: Collection[str | None]) -> Label | None:
    """Return the more severe of the labels of lesions, or None if there is neither."""
    return "suspicious" if "suspicious" in labels else "benign" if "benign" in labels else None


class ViewKey(NamedTuple):
    """A ViewKey identifies one view of one breast. A cohort has at most one pair for each."""

    patient: str
    laterality: Laterality
    view: View

    @property
    def name(self) -> str:
        """Return the name of the pair's folder and of its manifest."""
        return f"{folder_name(self.patient)}_{self.laterality}_{self.view}"

    @classmethod
    def named(cls, patient: str, name: str) -> Self | None:
        """Return the view of this patient that has this name, if any."""
        keys = (cls(patient, *key) for key in product(get_args(Laterality), get_args(View)))
        return next((key for key in keys if key.name == name), None)

    @property
    def other_breast(self) -> "ViewKey":
        return self._replace(laterality="R" if self.laterality == "L" else "L")


class ImageSource(Record, frozen=True):
    """An ImageSource is an image file, with the name by which messages refer to it."""

    file: File
    name: str
    """This is the path from the top of the image tree, or as the user's table spells it."""
    pixel_mm: float | None = None
    """This size is used only if the file's header gives no pixel size, or an impossible one."""

    @property
    def path(self) -> Path:
        return Path(self.file.path)


class CircleMark(Record, frozen=True):
    """A CircleMark is a circle around a mass, in pixels of the recent image.

    It holds no row number, since adding another woman's row would then change this manifest.
    """

    label: Label
    x: float
    y: float
    radius: float


class BoxMark(Record, frozen=True):
    """A BoxMark is a box around a mass, in pixels of the recent image, with both ends included."""

    label: Label
    x_min: float
    y_min: float
    x_max: float
    y_max: float


class MaskMark(Record, frozen=True):
    """A MaskMark is an image or a DICOM segmentation that shows one or more masses."""

    label: Label
    source: ImageSource
    segment: str = ""
    """This is the number or the label of the mass's segment in a DICOM segmentation."""


class OutlineMark(Record, frozen=True):
    """An OutlineMark is a polygon drawn on an overlay image, in the overlay's own pixels."""

    label: Label
    overlay: str
    shape: tuple[int, int]
    """These are the overlay's numbers of rows and columns."""
    points: list[tuple[int, int]]
    """Each point is (x, y)."""


class Pair(Record, frozen=True):
    """A Pair is one view's recent image, its prior if it has one, and its marks.

    It is saved as the manifest of the pair's job, and holds all that the job needs. It holds
    nothing of other pairs, except the other breast's image where that stands in for the prior.
    """

    patient: str
    laterality: Laterality
    view: View
    study: str = ""
    """This is the recent visit's StudyInstanceUID, or is empty if none can be trusted."""
    day: str = ""
    """This is the recent visit's date. It is set only if the pair was found by its headers."""
    recent: ImageSource
    prior: ImageSource | None = None
    prior_kind: PriorKind = "none"
    months_apart: int | None = None
    dates: tuple[str, str] = ("", "")
    """These are the dates of the recent image and of the prior, as their headers give them."""
    implant_displaced: bool = False
    age: int | None = None
    density: str = ""
    """The BI-RADS density is a to d, or is empty if it is unknown."""
    phantom: bool = False
    was_read: bool = False
    """This is true if a radiologist's reading of the view is known.

    A pair that has no marks is normal only if it was read.
    """
    marks: tuple[CircleMark | BoxMark | MaskMark | OutlineMark, ...] = ()
    breast_label: Label | None = Field(None, exclude_if=lambda label: label is None)
    """This is the label of a lesion that lies somewhere in this breast, and has no mark.

    It is written only where it is set, since any change to a manifest prepares its pair again.
    """

    @property
    def key(self) -> ViewKey:
        return ViewKey(self.patient, self.laterality, self.view)

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def worst_label(self) -> Label | None:
        return worst({self.breast_label, *(mark.label for mark in self.marks)})

    @property
    def is_located(self) -> bool:
        """Return whether it was read and all its lesions are marked, so the rest is normal."""
        return self.was_read and not self.breast_label

    def without_reading(self) -> Self:
        """Return the pair without anything that the table of masses says of it."""
        return self.model_copy(update={"was_read": False, "marks": (), "breast_label": None})


class PairsWithReadings(Record, frozen=True):
    """This record holds the pairs that have readings, which a prediction's manifests omit."""

    pairs: list[Pair]


class IndexedPair(Case, frozen=True):
    """An IndexedPair is the summary of a pair that the index and the cohort list."""

    laterality: Laterality
    view: View
    study: str
    recent: str
    prior: str
    prior_kind: PriorKind
    months_apart: int | None
    dates: tuple[str, str] = ("", "")
    age: int | None
    density: str
    worst_label: Label | None = None
    """This is the most severe label among the pair's marks and its `breast_label`."""
    breast_label: Label | None = Field(None, exclude_if=lambda label: label is None)
    """This is the label of a lesion that lies somewhere in this breast, and has no mark."""

    @property
    def is_located(self) -> bool:
        return self.was_read and not self.breast_label

    @property
    def key(self) -> ViewKey:
        return ViewKey(self.patient, self.laterality, self.view)

    @classmethod
    def of(cls, pair: Pair) -> Self:
        """Summarise a manifest. Its only fingerprint is that of its study's UID, if it has one."""
        files = {"recent": pair.recent.name, "prior": pair.prior.name if pair.prior else ""}
        uid = [fingerprint(pair.study.encode())] if pair.study else []
        known = dict(pair, name=pair.name, lesions=len(pair.marks), fingerprints=uid)
        return cls.model_validate(known | files | {"worst_label": pair.worst_label})


PairCohort = Cohort[IndexedPair]
