"""This module displays a processed pair as a radiologist would hang it, from its saved pictures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import isnan, nan
from pathlib import Path
from typing import NamedTuple, get_args

import PIL.Image

from breastcad.cohort.case import Note
from breastcad.cohort.paths import MammographyPaths
from breastcad.mammography.index.manifest import (
    SIDE_NAMES,
    IndexedPair,
    Label,
    Laterality,
    MaskMark,
    View,
    ViewKey,
)
from breastcad.mammography.index.user_tables import read_mass_table
from breastcad.mammography.prepare.outcome import (
    Hanging,
    MarkOutcome,
    Outcome,
    Polygon,
    PriorPlacement,
    read_outlines,
)
from breastcad.report.page import Cells
from breastcad.report.pictures import Album, Picture, ShapeKind, side_by_side
from breastcad.report.views import (
    Annotation,
    CaseLayout,
    CaseView,
    Contour,
    ImageLayer,
    MarkCells,
    MarksFormat,
    MetricLabel,
    Pane,
    Terms,
    location_words,
)
from breastcad.report.words import decimal, iso_date, number, percent

PRIORS = {"earlier_visit": "Earlier visit", "other_breast": "Other breast", "none": "None"}
HANGINGS = {
    "All views": ["Right MLO", "Left MLO", "Right CC", "Left CC"],
    "CC": ["Right CC", "Left CC"],
    "MLO": ["Right MLO", "Left MLO"],
    "Right breast": ["Right CC", "Right MLO"],
    "Left breast": ["Left CC", "Left MLO"],
}
SUBTRACTION_CONTRAST = 2
"""The viewer opens the subtraction with its contrast raised by this factor."""
CALLS: dict[str, ShapeKind] = {"benign": "benign", "suspicious": "suspicious"}
CLOSE_UP_MM = 60.0


def view_name(laterality: Laterality, view: View) -> str:
    """Return the title of a view, such as "Left MLO"."""
    return f"{SIDE_NAMES[laterality].title()} {view}"


def _view_of(note: Note) -> str:
    key = ViewKey.named(note.patient, note.case)
    return view_name(key.laterality, key.view) if key else ""


MARKS = MarksFormat(
    "masses.csv",
    "circle",
    ("patient", "study", "laterality", "view"),
    ("x", "y", "radius"),
    ("suspicious", "benign"),
)
METRICS = {
    "masses_segmented": ("Marks that a candidate reached", percent),
    "candidates_per_case": ("Candidates per image", decimal),
    "suspicious_called_suspicious": ("Suspicious marks found and called so", percent),
    "benign_called_benign": ("Benign marks found and called so", percent),
    "benign_called_suspicious": ("Benign marks called suspicious", percent),
    "false_suspicious_per_case": ("False findings called suspicious, per image", decimal),
    "patient_sensitivity_suspicious": ("Patients with a suspicious mass and such a call", percent),
    "patient_specificity_suspicious": ("Patients without one who have no such call", percent),
    "patient_auc_suspicious": ("AUC by patient, for a suspicious mass", decimal),
    "breast_auc_suspicious": ("AUC by breast, for a suspicious mass", decimal),
}
TERMS = Terms(
    "Mammography",
    "image",
    "mark",
    {name: MetricLabel(*label) for name, label in METRICS.items()},
    MARKS,
    _view_of,
    "The images were searched for masses. Calcifications are not looked for.",
)


class PairFinding(NamedTuple):
    """A PairFinding is a row of `findings.csv`."""

    patient: str
    pair: str
    rank: int
    region: int
    x: float
    y: float
    diameter_mm: float
    mass_score: float
    suspicious_score: float
    above_threshold: bool
    call: str
    change: str
    mark: int | None
    mass: int | None = None
    prior_diameter_mm: float = nan
    suspicion: float = nan
    quadrant: str = ""
    clock: float = nan
    from_nipple_mm: float = nan

    @property
    def case(self) -> str:
        return self.pair

    @property
    def score(self) -> float:
        return self.mass_score

    @property
    def mark_index(self) -> int | None:
        return self.mark

    @property
    def kind(self) -> ShapeKind:
        """Return how the finding is drawn: by its call, or as weak if it does not count."""
        return CALLS.get(self.call, "finding") if self.above_threshold else "weak"


class PairLesion(NamedTuple):
    """A PairLesion is a row of `lesions.csv`."""

    patient: str
    pair: str
    mark: int
    label: Label
    mass_score: float
    found: bool
    call: str

    @property
    def case(self) -> str:
        return self.pair

    @property
    def score(self) -> float:
        return self.mass_score

    @property
    def mark_index(self) -> int:
        return self.mark


def read_given(path: Path | None) -> Iterator[MarkCells]:
    """Yield the rows of the user's table of masses, to repeat in one that the viewer saves."""
    for mass in read_mass_table(path):
        cells: dict[str, str | float] = {"patient": mass.patient, "study": mass.study}
        if mass.key and isinstance(mass.mark, MaskMark):
            place = {"mask": str(mass.mark.source.path), "segment": mass.mark.segment}
            yield cells | mass.key._asdict() | place | {"label": mass.mark.label}
        elif mass.key and mass.mark:
            yield cells | mass.key._asdict() | mass.mark.model_dump()
        elif mass.breast:
            side, label = mass.breast
            yield cells | {"laterality": side, "label": label or "normal"}
        else:
            yield cells | {"label": "normal"}


class PairView(CaseView[PairFinding]):
    """A PairView gives the report one pair's pictures, marks and annotated findings."""

    case: IndexedPair

    def __init__(self, paths: MammographyPaths, pair: IndexedPair) -> None:
        self.paths, self.case = paths, pair
        self.outcome = Outcome.read(paths.record_with_marks(pair.name))
        (rows, columns), pixel_mm = self.outcome.shape, self.outcome.pixel_mm
        self.layout = CaseLayout(
            title=view_name(pair.laterality, pair.view),
            hanging=f"{SIDE_NAMES[pair.laterality].title()} breast",
            cells={key: getattr(pair, key) for key in MARKS.keys},
            image=f"{pair.laterality} {pair.view} {''.join(self.outcome.fingerprints[:1])}",
            shape=(1, rows, columns),
            width=columns,
            height=rows,
            close_up_px=CLOSE_UP_MM / pixel_mm,
            voxel_mm=[pixel_mm] * 3,
        )
        if (hanging := self._file("hanging.json")).exists():
            # A right breast hangs with its chest wall at the right, and a left one at the left.
            wall = 1 if pair.laterality == "R" else -1
            away_x, away_y, down_x, down_y = Hanging.read(hanging).axes
            turn = -wall * away_x, down_x, -wall * away_y, down_y
            self.layout = replace(self.layout, turn=turn, wall=wall)
        self.marks = [self._mark(n, mark) for n, mark in enumerate(self.outcome.marks, start=1)]

    @classmethod
    def hangings(cls, layouts: Sequence[CaseLayout]) -> dict[str, list[int]]:
        """Return the usual hanging protocols for a woman's views, as indices into `layouts`.

        Each breast that has an image gets one of its own.
        """
        places = {layout.title: index for index, layout in enumerate(layouts)}
        hung = {
            name: [places[title] for title in titles if title in places]
            for name, titles in HANGINGS.items()
        }
        spans_breasts = len({layout.hanging for layout in layouts}) > 1
        if not spans_breasts or len(layouts) in (len(hung["CC"]), len(hung["MLO"])):
            del hung["All views"]
        return {name: each for name, each in hung.items() if len(each) > (name in get_args(View))}

    def annotate(self, finding: PairFinding) -> Annotation:
        words = [f"{finding.diameter_mm:.0f} mm", _change(finding)]
        if finding.call in CALLS:
            words.append(f"called {finding.call}")
        place = finding.quadrant, finding.clock, finding.from_nipple_mm
        return Annotation(
            finding.kind,
            finding.rank,
            ", ".join(filter(None, words)),
            [_contour(self._outlines[finding.region])],
            self._circle(finding, 0),
            CALLS.get(finding.call, MARKS.labels[0]),
            location_words(self.layout.hanging, *place),
            facts=dict(_facts(finding)),
            mass=finding.mass,
        )

    def image(self, index: int = 0) -> PIL.Image.Image:
        return self._preview("recent")

    def panes(self, album: Album) -> list[Pane]:
        pair, (recent, prior) = self.case, map(iso_date, self.case.dates)
        turned = "" if tuple(self.layout.turn) == (1, 0, 0, 1) else "turned"
        note = " · ".join(filter(None, [recent, turned]))
        layers = [self._layer(album, "Recent", note, self.outcome.pixel_mm)]
        if pair.prior_kind != "none":
            prior = "the other breast" if pair.prior_kind == "other_breast" else prior
            registered = replace(self._layer(album, "Registered prior", prior), prior=True)
            subtraction = self._layer(album, "Subtraction", prior and f"minus {prior}")
            subtraction = replace(subtraction, gain=SUBTRACTION_CONTRAST)
            layers += [registered, subtraction, self._prior(album, prior)]
        return [Pane(self.layout.title, layers)]

    def facts(self) -> Cells:
        pair, (recent, prior) = self.case, map(iso_date, self.case.dates)
        return {
            "Date": recent,
            "Prior": PRIORS[pair.prior_kind],
            "Prior's date": prior if pair.prior_kind == "earlier_visit" else "",
            "Months apart": pair.months_apart,
            "Registration": self.outcome.quality,
        }

    def details(self) -> Cells:
        pair, pixel_mm = self.case, self.outcome.pixel_mm
        return {"Recent image": pair.recent, "Prior image": pair.prior, "Pixel (mm)": pixel_mm}

    def overview(self, keep: Callable[[PIL.Image.Image], str]) -> Picture:
        names = ["recent"] if self.case.prior_kind == "none" else ["recent", "prior"]
        both, window = side_by_side(list(map(self._preview, names)), self.whole)
        shapes = [shape for mark in self.marks for shape in mark.shapes()]
        note = f"Prior: {PRIORS[self.case.prior_kind].lower()}"
        return Picture(keep(both), window, shapes, self.title, note)

    @cached_property
    def _outlines(self) -> dict[int, Polygon]:
        return read_outlines(self.paths.outlines(self.case.name))

    def _file(self, name: str) -> Path:
        return self.paths.prepared / self.case.name / name

    def _layer(
        self, album: Album, name: str, note: str, pixel_mm: float | None = None
    ) -> ImageLayer:
        """Return a layer that links the named picture, or its preview if there is no full one.

        Results from an earlier release have some pictures only as previews.
        """
        pair, stem = self.case, name.lower().replace(" ", "_")
        if not (file := self._file(f"{stem}.png")).exists():
            file, pixel_mm = self.paths.preview(pair.name, stem), None
        source = album.link(f"{pair.laterality}-{pair.view}-{file.name}", file)
        return ImageLayer(name, [source], note=note, pixel_mm=pixel_mm)

    def _prior(self, album: Album, note: str) -> ImageLayer:
        if not (file := self._file("prior.json")).exists():
            return replace(self._layer(album, "Prior", note), aligned=False, to_scale=False)
        placed = PriorPlacement.read(file)
        return replace(
            self._layer(album, "Prior", note, placed.pixel_mm),
            aligned=False,
            prior=True,
            size=placed.shape[::-1],
            placement=placed.matrix,
            shifts=placed.shifts,
        )

    def _preview(self, name: str) -> PIL.Image.Image:
        with PIL.Image.open(self.paths.preview(self.case.name, name)) as preview:
            return preview.copy()

    def _mark(self, number: int, mark: MarkOutcome) -> Annotation:
        summary = f"Marked {mark.label}, {mark.diameter_mm:.0f} mm"
        if mark.outside_breast:
            summary += ", outside the breast"
        contours, at = [_contour(mark.outline)], self._circle(mark, 2)
        return Annotation("mark", number, summary, contours, at, mark.label)

    def _circle(self, region: PairFinding | MarkOutcome, decimals: int) -> MarkCells:
        radius = max(region.diameter_mm / 2 / self.outcome.pixel_mm, 1)
        place = {"x": region.x, "y": region.y, "radius": radius}
        return {name: round(pixels, decimals) for name, pixels in place.items()}


def _change(finding: PairFinding) -> str:
    """Return how a finding differs from the prior, with its earlier size if it has grown."""
    if finding.change == "grown" and finding.prior_diameter_mm > 0:
        return f"grown from {finding.prior_diameter_mm:.0f} mm"
    return "change uncertain" if finding.change == "uncertain" else finding.change


def _contour(outline: Polygon) -> Contour:
    """Convert an outline, whose origin is the first pixel's centre, to one from its corner."""
    return Contour([(round(x + 0.5, 1), round(y + 0.5, 1)) for x, y in outline])


def _facts(finding: PairFinding) -> Iterator[tuple[str, str]]:
    if not isnan(finding.suspicion):
        yield "Suspicion", number(finding.suspicion)
    if not isnan(finding.suspicious_score):
        yield "Malignancy", f"{number(finding.suspicious_score)}, if it is a mass"
    if finding.prior_diameter_mm > 0:
        yield "In the prior", f"{finding.prior_diameter_mm:.0f} mm"
    yield "Centre (pixels)", f"x {finding.x:.0f}, y {finding.y:.0f}"
