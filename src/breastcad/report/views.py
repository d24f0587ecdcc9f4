"""This module defines what a branch gives the pages: its terms, its rows, and its cases' views."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

from PIL.Image import Image

from breastcad.cohort.case import Case, Note
from breastcad.report.page import Cells
from breastcad.report.pictures import Album, Picture, Shape, ShapeKind, Window, cut
from breastcad.report.words import Measure

MarkCells = Mapping[str, str | float]
"""A MarkCells holds some cells of a row in the table of marks, by column name."""


class MetricLabel(NamedTuple):
    text: str
    form: Callable[[float, float, float], Measure]
    """This formats the value and its interval. It is `percent` or `decimal`."""


@dataclass(frozen=True)
class MarksFormat:
    """A MarksFormat describes the table of marks that a reader saves, and that training reads."""

    file: str
    shape: Literal["box", "circle"]
    keys: Sequence[str]
    """These columns identify a case."""
    place: Sequence[str]
    """These columns give a mark's position and size."""
    labels: Sequence[str]


class Terms(NamedTuple):
    """A Terms holds the words and formats that differ between the branches' pages."""

    title: str
    case: str
    """This is the noun for a case, such as "scan"."""
    lesion: str
    """This is the noun for what sensitivity counts."""
    metrics: Mapping[str, MetricLabel]
    """These label the metrics that the other branch lacks."""
    marks: MarksFormat
    case_of: Callable[[Note], str]
    """This returns the title of the case that a note concerns, even if the case was excluded."""
    searched: str
    """This sentence says what the model looks for, and what it does not."""


class ScoredRow(Protocol):
    """A ScoredRow is a finding or a lesion in a branch's result tables."""

    @property
    def patient(self) -> str: ...
    @property
    def case(self) -> str:
        """Return the name of the row's `Case`."""

    @property
    def score(self) -> float:
        """Return the score. It is NaN for a lesion without a hit, or for an unscored finding."""

    @property
    def mark_index(self) -> int | None:
        """Return the index in its view's `marks` of the lesion, or of the one a finding hits."""


class FindingRow(ScoredRow, Protocol):
    @property
    def rank(self) -> int: ...
    @property
    def above_threshold(self) -> bool: ...
    @property
    def kind(self) -> ShapeKind: ...


class LesionRow(ScoredRow, Protocol):
    @property
    def found(self) -> bool: ...


BranchFinding = TypeVar("BranchFinding", bound=FindingRow)


def false_findings(findings: Iterable[BranchFinding], cases: Iterable[Case]) -> list[BranchFinding]:
    """Return the findings that reach the threshold and hit no mark, in the fully marked `cases`.

    These are the rows that `Evaluation.false_findings` selects from a data frame.
    """
    located = {(case.patient, case.name) for case in cases if case.is_located}
    return [
        row
        for row in findings
        if row.above_threshold and row.mark_index is None and (row.patient, row.case) in located
    ]


@dataclass(frozen=True)
class Contour:
    """A Contour is a closed outline of (x, y), on the slices from `first` to `last` inclusive.

    A mammogram has only slice 0.
    """

    points: Sequence[tuple[float, float]]
    first: int = 0
    last: int = 0


class Annotation(NamedTuple):
    """An Annotation is a finding or a mark, as it is drawn and described on its images."""

    kind: ShapeKind
    number: int
    summary: str
    contours: Sequence[Contour]
    at: MarkCells
    """These cells would give its position in a saved table of marks."""
    label: str
    """It would be saved with this label, unless a reader chooses another."""
    location: str = ""
    """This says where it lies, in the words of a radiologist's report."""
    slice: int = 0
    """This is the index of the slice on which it shows best."""
    facts: Mapping[str, str] = {}
    mass: int | None = None
    """The findings of one mass in a patient's several views share this number."""
    curve: Sequence[float] = ()
    """This is its enhancement in each phase, in percent."""

    @property
    def tag(self) -> str:
        return f"M{self.number}" if self.kind == "mark" else str(self.number)

    @property
    def caption(self) -> str:
        return ". ".join(filter(None, [self.location, self.summary]))

    def shapes(self, index: int | None = None) -> list[Shape]:
        """Return its outlines on slice `index`, or on all slices. The first carries its tag."""
        crossing = [c for c in self.contours if index is None or c.first <= index <= c.last]
        return [Shape(self.kind, c.points, "" if n else self.tag) for n, c in enumerate(crossing)]


@dataclass(frozen=True)
class ImageLayer:
    """An ImageLayer is one of the images, or stacks of slices, that a pane can switch between."""

    name: str
    sources: Sequence[str]
    channel: int = 0
    """This colour channel of the files is shown, as grey."""
    aligned: bool = True
    """This is true if the case's outlines fit the layer."""
    note: str = ""
    gain: float = 1
    """The layer's contrast is raised by this factor."""
    prior: bool = False
    """This is true for a prior image, which can be shown beside the recent one."""
    to_scale: bool = True
    """This is true if distances on the layer can be measured in the case's millimetres."""
    pixel_mm: float | None = None
    """This is the pixel size if the layer has the acquired pixels, and otherwise None."""
    size: tuple[int, int] | None = None
    """These are the width and height that `placement` maps, if they are not the case's."""
    placement: Sequence[float] = (1, 0, 0, 1, 0, 0)
    """This affine map takes its pixels to the case's, in the order of SVG's `matrix()`."""
    shifts: Sequence[Sequence[tuple[int, int]]] = ()
    """These are the (x, y) offsets from each point of a coarse grid over the case to the same
    tissue on the placed layer, in the case's pixels."""


@dataclass(frozen=True)
class Pane:
    """A Pane is a viewport on a patient's page, which shows one of its layers at a time."""

    title: str
    layers: Sequence[ImageLayer]
    """The viewer's Flick button switches between the first two of these."""
    projection: bool = False
    depths: Sequence[Sequence[int]] = ()
    """For a projection, this holds the brightest slice's index, on a coarse grid over the image."""


@dataclass(frozen=True)
class CaseLayout:
    """A CaseLayout says how a case is displayed, and how its pixels map to the table of marks."""

    title: str
    hanging: str
    """This names the hanging (arrangement of images) in which its findings are shown close up."""
    cells: MarkCells
    """These cells identify the case in the table of marks."""
    image: str
    """This fingerprint of the image ties a reader's marks to it."""
    shape: tuple[int, int, int]
    """These are the numbers of slices, rows and columns, as the table of marks counts them."""
    width: int
    height: int
    close_up_px: float
    """A close-up spans at least this many pixels, if the image is large enough."""
    voxel_mm: Sequence[float]
    """This is the spacing of slices, rows and columns."""
    date: str = ""
    """This is the case's date as YYYYMMDD, if the table of marks can identify the case by it."""
    turn: Sequence[int] = (1, 0, 0, 1)
    """This matrix rotates and flips the image to its usual orientation, in the order of SVG's
    `matrix()`."""
    wall: int = 0
    """After `turn`, the chest wall is on the left if this is -1, or on the right if it is 1.
    Otherwise it is 0."""
    sides: str = ""
    """These letters label the image's left and right edges."""
    slice_numbers: Sequence[int] = ()
    """These are the slices' numbers in the tables. Only an axial stack has any."""
    to_table: Sequence[Sequence[float]] = ()
    """This 3 × 4 affine map takes (slice, row, column) as shown to the same as delivered."""
    from_table: Sequence[Sequence[float]] = ()
    """This is the inverse of `to_table`."""

    def is_named_by(self, row: MarkCells) -> bool:
        """Return whether a row of the table of marks refers to this case.

        Each of the row's identifying cells must be empty, or equal the case's cell or its date.
        """
        return all(
            row.get(key, "") in ("", cell, self.date) for key, cell in self.cells.items() if cell
        )


def location_words(side: str, quadrant: str, clock: float, from_nipple_mm: float) -> str:
    """Describe a location as BI-RADS reports it. An empty or NaN part is unknown, and left out."""
    words = [
        side,
        f"{quadrant} quadrant" if quadrant.endswith((" inner", " outer")) else quadrant,
        "" if isnan(clock) else f"{clock:g} o'clock",
        "" if isnan(from_nipple_mm) else f"{from_nipple_mm:.0f} mm from the nipple",
    ]
    return ", ".join(filter(None, words))


class CaseView(ABC, Generic[BranchFinding]):
    """A CaseView presents a prepared scan or pair of mammograms as a radiologist would view it."""

    case: Case
    layout: CaseLayout
    marks: Sequence[Annotation]

    @abstractmethod
    def annotate(self, finding: BranchFinding) -> Annotation: ...

    @abstractmethod
    def image(self, index: int) -> Image:
        """Return the grey image on which a lesion is best judged, at slice `index`."""

    @abstractmethod
    def panes(self, album: Album) -> list[Pane]:
        """Put the images for the patient's page into `album`, and return their panes."""

    @abstractmethod
    def facts(self) -> Cells:
        """Return what a reader should know about the examination, by heading."""

    @abstractmethod
    def details(self) -> Cells:
        """Return the further facts that only the input check shows, by heading."""

    @abstractmethod
    def overview(self, keep: Callable[[Image], str]) -> Picture:
        """Return one picture of the whole case, for the input check.

        `keep` stores an image and returns its URL.
        """

    @classmethod
    def hangings(cls, layouts: Sequence[CaseLayout]) -> dict[str, list[int]]:
        """Return each named arrangement of a patient's cases, as indices from left to right."""
        return {layout.hanging: [index] for index, layout in enumerate(layouts)}

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.layout.width, self.layout.height)

    @property
    def title(self) -> str:
        return f"{self.case.patient}, {self.layout.title}"

    def anchor(self, kind: Literal["finding", "mark"], number: int) -> str:
        """Return the URL fragment of a finding or a mark, such as `left-cc-finding-1`."""
        return "-".join([*self.layout.title.lower().split(), kind, str(number)])

    def around(self, subject: Annotation) -> Window:
        """Return the square window of a close-up of `subject`."""
        points = [point for contour in subject.contours for point in contour.points]
        return self.whole.around(Shape(subject.kind, points), self.layout.close_up_px)

    def close_up(
        self, subject: Annotation, findings: Sequence[Annotation], keep: Callable[[Image], str]
    ) -> Picture:
        """Return a close-up of `subject`, with the outlines of `findings` and the case's marks.

        Marks are drawn last, since their dashed lines hide nothing. `keep` stores an image and
        returns its URL.
        """
        window = self.around(subject)
        shapes = [s for each in (*findings, *self.marks) for s in each.shapes(subject.slice)]
        source = keep(cut(self.image(subject.slice), self.whole, window))
        axial = bool(self.layout.slice_numbers)
        return Picture(source, window, shapes, self.title, subject.caption, sides=axial)
