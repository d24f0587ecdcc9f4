"""What a branch gives the pages: its terms, its rows, and a view of each case."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

from PIL.Image import Image

from breastcad.cohort.case import Case, Note
from breastcad.report.page import Cells
from breastcad.report.pictures import Album, Picture, Shape, ShapeKind, Window, cut
from breastcad.report.words import Measure

MarkCells = Mapping[str, str | float]
"""Some cells of a row in the table of marks."""


class MetricLabel(NamedTuple):
    text: str
    form: Callable[[float, float, float], Measure]
    """Writes the value and its interval: `percent` or `decimal`."""


@dataclass(frozen=True)
class MarksFormat:
    """The table of marks that a reader's work is saved as, and that training reads."""

    file: str
    shape: Literal["box", "circle"]
    keys: Sequence[str]
    """The columns that name a case."""
    place: Sequence[str]
    """The columns that give a mark's place and size."""
    labels: Sequence[str]


class Terms(NamedTuple):
    """A branch's words."""

    title: str
    case: str
    lesion: str
    """What sensitivity counts."""
    metrics: Mapping[str, MetricLabel]
    """Those that the other branch lacks."""
    marks: MarksFormat
    case_of: Callable[[Note], str]
    """The title of the case that a note concerns, which may have been excluded."""
    searched: str
    """A sentence on what the model looks for, and what it does not."""


class ScoredRow(Protocol):
    @property
    def patient(self) -> str: ...
    @property
    def case(self) -> str:
        """The name of its `Case`."""

    @property
    def score(self) -> float:
        """NaN for a lesion that no candidate reached, or a finding that no model could score."""

    @property
    def mark_index(self) -> int | None:
        """Into its view's `marks`: the lesion itself, or the one that the finding hits."""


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


@dataclass(frozen=True)
class Contour:
    """A closed outline of (x, y), on the slices from `first` to `last`. A mammogram has one."""

    points: Sequence[tuple[float, float]]
    first: int = 0
    last: int = 0


class Annotation(NamedTuple):
    """A finding or a mark, on its images."""

    kind: ShapeKind
    number: int
    summary: str
    contours: Sequence[Contour]
    at: MarkCells
    """Its place in the table of marks, were it saved."""
    label: str
    """The label with which it would be saved, until a reader chooses another."""
    location: str = ""
    """Where it lies, in the words of a radiologist's report."""
    slice: int = 0
    """Where it shows best."""
    facts: Mapping[str, str] = {}
    mass: int | None = None
    """Equal for the findings of one mass in a patient's several views."""
    curve: Sequence[float] = ()
    """Its enhancement in each phase, in percent."""

    @property
    def tag(self) -> str:
        return f"M{self.number}" if self.kind == "mark" else str(self.number)

    @property
    def caption(self) -> str:
        return ". ".join(filter(None, [self.location, self.summary]))

    def shapes(self, index: int | None = None) -> list[Shape]:
        """Its outlines on a slice, or else on all. The first bears its tag."""
        crossing = [c for c in self.contours if index is None or c.first <= index <= c.last]
        return [Shape(self.kind, c.points, "" if n else self.tag) for n, c in enumerate(crossing)]


@dataclass(frozen=True)
class ImageLayer:
    """One of the images, or stacks of slices, that a pane shows in turn."""

    name: str
    sources: Sequence[str]
    channel: int = 0
    aligned: bool = True
    """Whether the outlines fit it."""
    note: str = ""
    gain: float = 1
    """The factor by which its contrast is raised."""
    prior: bool = False
    """Whether it can stand beside the recent image."""
    to_scale: bool = True
    """Whether its millimetres are those of the case."""
    pixel_mm: float | None = None
    """The size of its pixels, if they are those that were acquired."""
    size: tuple[int, int] | None = None
    """The width and height that `placement` maps, if they are not the case's."""
    placement: Sequence[float] = (1, 0, 0, 1, 0, 0)
    """The affine map from its pixels to the case's, in the order of SVG's `matrix()`."""
    shifts: Sequence[Sequence[tuple[int, int]]] = ()
    """On a coarse grid over the case: how far from each place it shows the same tissue."""


@dataclass(frozen=True)
class Pane:
    title: str
    layers: Sequence[ImageLayer]
    """A flick swaps the first two."""
    projection: bool = False
    depths: Sequence[Sequence[int]] = ()
    """For a projection: the index of the brightest slice, on a coarse grid over the image."""


@dataclass(frozen=True)
class CaseLayout:
    """How a case is hung, and how its pixels relate to the table of marks."""

    title: str
    hanging: str
    """The name of the hanging in which its findings are shown close up."""
    cells: MarkCells
    """Those that name it."""
    image: str
    """A fingerprint of its image, by which a reader's marks stay with it."""
    shape: tuple[int, int, int]
    """The slices, rows and columns that the table of marks counts."""
    width: int
    height: int
    close_up_px: float
    voxel_mm: Sequence[float]
    """From one slice to the next, from one row, and from one column."""
    date: str = ""
    """A date as DICOM writes it, if the table of marks can name the case by one."""
    turn: Sequence[int] = (1, 0, 0, 1)
    """The turns and flips that hang it as usual, in the order of SVG's `matrix()`."""
    wall: int = 0
    """The side on which the chest wall then lies: -1 for the left, 1 for the right, or else 0."""
    sides: str = ""
    """The letters for its left and right edges."""
    slice_numbers: Sequence[int] = ()
    """Each slice's number in the tables. Only an axial stack has any."""
    to_table: Sequence[Sequence[float]] = ()
    from_table: Sequence[Sequence[float]] = ()
    """3 × 4 affine maps between (slice, row, column) as shown and as delivered."""

    def is_named_by(self, row: MarkCells) -> bool:
        """Whether a row of the table of marks agrees with every cell that names this case."""
        return all(
            row.get(key, "") in ("", cell, self.date) for key, cell in self.cells.items() if cell
        )


def location_words(side: str, quadrant: str, clock: float, from_nipple_mm: float) -> str:
    """Return a place as BI-RADS reports it. What is empty or NaN is not known, and is left out."""
    words = [
        side,
        f"{quadrant} quadrant" if quadrant.endswith((" inner", " outer")) else quadrant,
        "" if isnan(clock) else f"{clock:g} o'clock",
        "" if isnan(from_nipple_mm) else f"{from_nipple_mm:.0f} mm from the nipple",
    ]
    return ", ".join(filter(None, words))


class CaseView(ABC, Generic[BranchFinding]):
    """A prepared scan or pair, as a radiologist would hang it."""

    case: Case
    layout: CaseLayout
    marks: Sequence[Annotation]

    @abstractmethod
    def annotate(self, finding: BranchFinding) -> Annotation: ...

    @abstractmethod
    def image(self, index: int) -> Image:
        """The grey image on which a lesion is best judged, at this slice."""

    @abstractmethod
    def panes(self, album: Album) -> list[Pane]:
        """Put the images for her page into `album`."""

    @abstractmethod
    def facts(self) -> Cells:
        """What a reader should know of the examination."""

    @abstractmethod
    def details(self) -> Cells:
        """What the check says besides."""

    @abstractmethod
    def overview(self, keep: Callable[[Image], str]) -> Picture:
        """The whole case in one picture, for the check. `keep` stores it and gives its source."""

    @classmethod
    def hangings(cls, layouts: Sequence[CaseLayout]) -> dict[str, list[int]]:
        """Return each way to hang a patient's cases, as their indices from left to right."""
        return {layout.hanging: [index] for index, layout in enumerate(layouts)}

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.layout.width, self.layout.height)

    @property
    def title(self) -> str:
        return f"{self.case.patient}, {self.layout.title}"

    def anchor(self, kind: Literal["finding", "mark"], number: int) -> str:
        """The fragment that opens her page there, such as `left-cc-finding-1`."""
        return "-".join([*self.layout.title.lower().split(), kind, str(number)])

    def around(self, subject: Annotation) -> Window:
        points = [point for contour in subject.contours for point in contour.points]
        return self.whole.around(Shape(subject.kind, points), self.layout.close_up_px)

    def close_up(
        self, subject: Annotation, findings: Sequence[Annotation], keep: Callable[[Image], str]
    ) -> Picture:
        """`subject` among the case's marks and `findings`. Marks come last: dashes hide nothing."""
        window = self.around(subject)
        shapes = [s for each in (*findings, *self.marks) for s in each.shapes(subject.slice)]
        source = keep(cut(self.image(subject.slice), self.whole, window))
        axial = bool(self.layout.slice_numbers)
        return Picture(source, window, shapes, self.title, subject.caption, sides=axial)
