"""What the index writes: a manifest for each pair, and `index.json` for the whole archive."""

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
    """One view of one breast, of which a cohort has at most one pair."""

    patient: str
    laterality: Laterality
    view: View

    @property
    def name(self) -> str:
        """The name of the pair's folder and of its manifest."""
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
    """An image file."""

    file: File
    name: str
    """The path as the user knows it: from the top of the tree, or as a table spells it."""
    pixel_mm: float | None = None
    """Serves only where the file's header gives no pixel size, or an impossible one."""

    @property
    def path(self) -> Path:
        return Path(self.file.path)


class CircleMark(Record, frozen=True):
    """In pixels of the recent image. It holds no row number, which another's row would shift."""

    label: Label
    x: float
    y: float
    radius: float


class BoxMark(Record, frozen=True):
    """In pixels of the recent image, with both ends included."""

    label: Label
    x_min: float
    y_min: float
    x_max: float
    y_max: float


class MaskMark(Record, frozen=True):
    label: Label
    source: ImageSource
    segment: str = ""
    """Its number or label, in a DICOM segmentation."""


class OutlineMark(Record, frozen=True):
    """A polygon from an overlay, in the overlay's own pixels."""

    label: Label
    overlay: str
    shape: tuple[int, int]
    points: list[tuple[int, int]]
    """Each as x, y."""


class Pair(Record, frozen=True):
    """A manifest: all that one pair's job needs, and nothing that another pair could change."""

    patient: str
    laterality: Laterality
    view: View
    study: str = ""
    """The recent visit's StudyInstanceUID, where there is one to trust."""
    day: str = ""
    """Its date, where the headers chose the visit."""
    recent: ImageSource
    prior: ImageSource | None = None
    prior_kind: PriorKind = "none"
    months_apart: int | None = None
    dates: tuple[str, str] = ("", "")
    """Of the recent image and the prior, as their headers give them."""
    implant_displaced: bool = False
    age: int | None = None
    density: str = ""
    """BI-RADS a to d, where known."""
    phantom: bool = False
    was_read: bool = False
    """Whether `marks` is a radiologist's whole answer. Unmarked is not normal."""
    marks: tuple[CircleMark | BoxMark | MaskMark | OutlineMark, ...] = ()
    breast_label: Label | None = Field(None, exclude_if=lambda label: label is None)
    """The label of a lesion that this breast has somewhere, and that no mark locates.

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
        """Whether it was read and all its lesions are marked, so that the rest is normal tissue."""
        return self.was_read and not self.breast_label

    def unread(self) -> Self:
        """Return the pair without anything that the table of masses says of it."""
        return self.model_copy(update={"was_read": False, "marks": (), "breast_label": None})


class ReadPairs(Record, frozen=True):
    """In a prediction, whose manifests hold no marks: the pairs that were read, with theirs."""

    pairs: list[Pair]


class IndexedPair(Case, frozen=True):
    """A pair as the index and the cohort list it."""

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
    """The worst of its marks and its `breast_label`."""
    breast_label: Label | None = Field(None, exclude_if=lambda label: label is None)
    """As in the manifest: the label of a lesion in this breast that no mark locates."""

    @property
    def is_located(self) -> bool:
        return self.was_read and not self.breast_label

    @property
    def key(self) -> ViewKey:
        return ViewKey(self.patient, self.laterality, self.view)

    @classmethod
    def of(cls, pair: Pair) -> Self:
        files = {"recent": pair.recent.name, "prior": pair.prior.name if pair.prior else ""}
        uid = [fingerprint(pair.study.encode())] if pair.study else []
        known = dict(pair, name=pair.name, lesions=len(pair.marks), fingerprints=uid)
        return cls.model_validate(known | files | {"worst_label": pair.worst_label})


PairCohort = Cohort[IndexedPair]
