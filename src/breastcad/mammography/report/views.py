"""A processed pair as a radiologist would hang it, from the previews that its job left."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product
from math import isnan, nan
from typing import NamedTuple, get_args

import PIL.Image

from breastcad.cohort.case import Note
from breastcad.cohort.paths import MammographyPaths
from breastcad.mammography.index.manifest import IndexedPair, Label, Laterality, View, ViewKey
from breastcad.mammography.prepare.outcome import MarkOutcome, Outcome, Polygon, read_outlines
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
)
from breastcad.report.words import decimal, iso_date, number, percent

SIDES = {"L": "Left", "R": "Right"}
PRIORS = {"earlier_visit": "Earlier visit", "other_breast": "Other breast", "none": "None"}
PREVIEWS = {
    "recent": "Recent",
    "registered_prior": "Registered prior",
    "subtraction": "Subtraction",
    "prior": "Prior",
}
CALLS: dict[str, ShapeKind] = {"benign": "benign", "suspicious": "suspicious"}
CHANGES = {"uncertain": "change uncertain"}
CLOSE_UP_MM = 60.0


def view_name(laterality: Laterality, view: View) -> str:
    return f"{SIDES[laterality]} {view}"


def _view_of(note: Note) -> str:
    keys = product(get_args(Laterality), get_args(View))
    return {ViewKey(note.patient, *key).name: view_name(*key) for key in keys}.get(note.case, "")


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
)


class PairFinding(NamedTuple):
    """A row of `findings.csv`."""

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
        return CALLS.get(self.call, "finding") if self.above_threshold else "weak"


class PairLesion(NamedTuple):
    """A row of `lesions.csv`."""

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


class PairView(CaseView[PairFinding]):
    case: IndexedPair

    def __init__(self, paths: MammographyPaths, pair: IndexedPair) -> None:
        self.paths, self.case, self.outcome = (
            paths,
            pair,
            Outcome.read(paths.record_with_marks(pair.name)),
        )
        (rows, columns), pixel_mm = self.outcome.shape, self.outcome.pixel_mm
        self.layout = CaseLayout(
            title=view_name(pair.laterality, pair.view),
            hangings=[f"{SIDES[pair.laterality]} breast", pair.view],
            cells={key: getattr(pair, key) for key in MARKS.keys},
            width=columns,
            height=rows,
            close_up_px=CLOSE_UP_MM / pixel_mm,
            voxel_mm=[pixel_mm] * 3,
        )
        self.marks = [self._mark(n, mark) for n, mark in enumerate(self.outcome.marks, start=1)]

    def annotate(self, finding: PairFinding) -> Annotation:
        words = [f"{finding.diameter_mm:.0f} mm", CHANGES.get(finding.change, finding.change)]
        if finding.call in CALLS:
            words.append(f"called {finding.call}")
        return Annotation(
            finding.kind,
            finding.rank,
            ", ".join(filter(None, words)),
            [_contour(self._outlines[finding.region])],
            self._circle(finding, CALLS.get(finding.call, MARKS.labels[0])),
            facts=dict(_facts(finding)),
            mass=finding.mass,
        )

    def image(self, index: int = 0) -> PIL.Image.Image:
        return self._preview("recent")

    def panes(self, album: Album) -> list[Pane]:
        pair, layers = self.case, []
        recent, prior = map(iso_date, pair.dates)
        prior = "the other breast" if pair.prior_kind == "other_breast" else prior
        for name in ["recent"] if pair.prior_kind == "none" else PREVIEWS:
            file = self.paths.preview(pair.name, name)
            source = album.link(f"{pair.laterality}-{pair.view}-{file.name}", file)
            note = {"recent": recent, "subtraction": prior and f"minus {prior}"}.get(name, prior)
            layers.append(ImageLayer(PREVIEWS[name], [source], aligned=name != "prior", note=note))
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

    def _preview(self, name: str) -> PIL.Image.Image:
        with PIL.Image.open(self.paths.preview(self.case.name, name)) as preview:
            return preview.copy()

    def _mark(self, number: int, mark: MarkOutcome) -> Annotation:
        summary = f"{mark.label.capitalize()}, {mark.diameter_mm:.0f} mm"
        if mark.outside_breast:
            summary += ", outside the breast"
        cells = self._circle(mark, mark.label)
        return Annotation("mark", number, summary, [_contour(mark.outline)], cells)

    def _circle(self, region: PairFinding | MarkOutcome, label: str) -> MarkCells:
        radius = max(round(region.diameter_mm / 2 / self.outcome.pixel_mm), 1)
        return {"x": round(region.x), "y": round(region.y), "radius": radius, "label": label}


def _contour(outline: Polygon) -> Contour:
    """An outline counts from the first pixel's centre, and a contour from its corner."""
    return Contour([(round(x + 0.5, 1), round(y + 0.5, 1)) for x, y in outline])


def _facts(finding: PairFinding) -> Iterator[tuple[str, str]]:
    if not isnan(finding.suspicion):
        yield "Suspicion", number(finding.suspicion)
    if not isnan(finding.suspicious_score):
        yield "Malignancy", f"{number(finding.suspicious_score)}, if it is a mass"
    if finding.prior_diameter_mm > 0:
        yield "In the prior", f"{finding.prior_diameter_mm:.0f} mm"
    yield "Centre (pixels)", f"x {finding.x:.0f}, y {finding.y:.0f}"
