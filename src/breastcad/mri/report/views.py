"""This module lays out a prepared scan for the report, as a projection beside the axial slices."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from math import isnan, nan
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from breastcad.cohort.case import fingerprint
from breastcad.cohort.paths import EvaluationPaths, MriPaths
from breastcad.geometry.grids import Box, DukeBox, Grid, point
from breastcad.grouping import grouped
from breastcad.io.user_tables import read_table
from breastcad.mri.index.user_tables import read_boxes
from breastcad.mri.measure.measurements import Measurement, read_measurements
from breastcad.mri.measure.places import delivered_box
from breastcad.mri.prepare.scan import (
    DEPTHS_FILE,
    PreparedScan,
    SliceImage,
    image_path,
    read_marked_scans,
)
from breastcad.report.page import Cells
from breastcad.report.pictures import Album, Picture, Shape, ShapeKind, side_by_side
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
from breastcad.report.words import decimal, iso_date, percent

MARKS = MarksFormat(
    "boxes.csv", "box", ("patient", "study"), DukeBox._fields, ("lesion", "benign", "suspicious")
)
TERMS = Terms(
    "MRI",
    "scan",
    "marked lesion",
    {
        "top_1": MetricLabel("Scans whose first finding is a lesion", percent),
        "top_3": MetricLabel("Scans with a lesion among their first three findings", percent),
        "dice": MetricLabel("Mean Dice of the found lesions' outlines against the masks", decimal),
    },
    MARKS,
    lambda _: "",
    "The scan was searched for enhancing lesions. MRI does not show calcifications.",
)
LABELS = {"": "lesion", "normal": "lesion", "malignant": "suspicious"}
"""A box with one of these labels in the user's table is saved from the page under the new label."""
CHANNELS = {"Post-contrast": 1, "Subtraction": 2, "Pre-contrast": 0}
CLOSE_UP_MM = 110.0


class ScanFinding(NamedTuple):
    """A ScanFinding is a row of `findings.csv`."""

    patient: str
    study: str
    rank: int
    score: float
    above_threshold: bool
    lesion: int | None
    image: str
    start_row: int
    end_row: int
    start_column: int
    end_column: int
    start_slice: int
    end_slice: int
    site: str = ""
    quadrant: str = ""
    clock: float = nan
    from_nipple_mm: float = nan

    @property
    def case(self) -> str:
        return self.study

    @property
    def mark_index(self) -> int | None:
        return self.lesion and self.lesion - 1

    @property
    def kind(self) -> ShapeKind:
        return "finding" if self.above_threshold else "weak"


class ScanLesion(NamedTuple):
    """A ScanLesion is a row of `lesions.csv`."""

    patient: str
    study: str
    lesion: int
    best_score: float
    found: bool

    @property
    def case(self) -> str:
        return self.study

    @property
    def score(self) -> float:
        return self.best_score

    @property
    def mark_index(self) -> int:
        return self.lesion - 1


class Background(NamedTuple):
    """A Background is the median enhancement of each breast's gland, from a row of `cases.csv`."""

    patient: str
    study: str
    right_background_percent: float = nan
    left_background_percent: float = nan

    @property
    def words(self) -> str:
        """Return the known sides as text, such as "right 12 %, left 15 %"."""
        sides = {"right": self.right_background_percent, "left": self.left_background_percent}
        return ", ".join(f"{side} {gain:.0f} %" for side, gain in sides.items() if not isnan(gain))


def read_given(path: Path | None) -> Iterator[MarkCells]:
    """Yield the rows of the user's table of boxes, for the table that a reader saves from a page.

    Training takes every box as a lesion, so only the pages read the column `label`.
    """
    if path is None:
        return
    rows = read_table(path, ["patient", *DukeBox._fields], ["study"])
    for row, (patient, study, box, _) in zip(rows, read_boxes(path, None), strict=True):
        cells: dict[str, str | float] = {"patient": patient, "study": study, "label": "normal"}
        if isinstance(box, DukeBox):
            label = next((row[name].lower() for name in row.cells if name.lower() == "label"), "")
            cells |= box._asdict() | {"label": LABELS.get(label, label)}
        yield cells


class ScanView(CaseView[ScanFinding]):
    """A ScanView supplies the images, marks and annotated findings of one scan to the pages."""

    marks: list[Annotation]

    def __init__(
        self,
        paths: MriPaths,
        scan: PreparedScan,
        index: int,
        measured: EvaluationPaths | None,
        background: str = "",
    ) -> None:
        """Open the view of a scan.

        `index` is the scan's position among the patient's scans, from 0. `measured` locates the
        findings' outlines, if there are any. `background` describes the background enhancement.
        """
        self.paths, self.scan, self.index, self.measured = paths, scan, index, measured
        self.background = background
        self.case, (slices, rows, columns) = scan.case, scan.grid.shape
        self.layout = CaseLayout(
            title=f"Scan {index + 1}",
            hanging=", ".join(filter(None, [f"Scan {index + 1}", iso_date(scan.date)])),
            cells={"patient": scan.patient, "study": scan.study},
            image=fingerprint(f"{scan.study} {scan.fingerprints[:1]}".encode(errors="replace")),
            shape=scan.delivered.shape,
            date=scan.date,
            sides="" if scan.midline_mm is None else "RL",
            width=columns,
            height=rows,
            close_up_px=CLOSE_UP_MM / scan.voxel_mm[2],
            voxel_mm=scan.voxel_mm,
            slice_numbers=[scan.duke_slice(at) for at in range(slices)],
            to_table=_affine(scan.grid, scan.delivered).tolist(),
            from_table=_affine(scan.delivered, scan.grid).tolist(),
        )
        self.marks = [self._boxed("mark", n, box) for n, box in enumerate(scan.lesions, start=1)]
        for at, sections in enumerate(scan.sections):
            if sections:  # The mark is a mask.
                self.marks[at] = self.marks[at]._replace(contours=list(map(_rectangle, sections)))

    def annotate(self, finding: ScanFinding) -> Annotation:
        """Return a finding's annotation, with its outline and kinetics if it was measured."""
        box = self.scan.delivered.carry(delivered_box(finding._asdict()), self.scan.grid)
        best = self.scan.image_named(finding.image)
        boxed = self._boxed(finding.kind, finding.rank, box)
        site = f"{self.scan.side(box.centre)} {finding.site}".strip().capitalize()
        side = site if finding.site else boxed.location
        place = finding.quadrant, finding.clock, finding.from_nipple_mm
        boxed = boxed._replace(slice=best.slice, location=location_words(side, *place))
        shown = f"Series {best.series_number}, slice {self.scan.slice_at(best.slice, box)}"
        facts = {"Best seen on": shown, **boxed.facts}
        if finding.rank > len(self._measurements):
            return boxed._replace(facts=facts)
        measured = self._measurements[finding.rank - 1]
        contours, signals = list(self._contours(measured)), measured.signals
        slices = [contour.first for contour in contours] or [best.slice]
        # A line to the only post-contrast phase would look like persistent enhancement.
        has_curve = measured.kinetics.uptake_percent is not None and len(signals) > 2
        return boxed._replace(
            contours=contours or boxed.contours,
            slice=min(slices, key=lambda at: abs(at - best.slice)),
            facts=dict(_kinetic_facts(measured)) | facts,
            curve=[100 * (signal / signals[0] - 1) for signal in signals] if has_curve else [],
        )

    def image(self, index: int) -> PIL.Image.Image:
        with PIL.Image.open(self._path(self.scan.images[index])) as png:
            return png.getchannel(CHANNELS["Post-contrast"] if png.mode == "RGB" else 0)

    def panes(self, album: Album) -> list[Pane]:
        phases = {
            role: [album.link(image.name, self._path(image)) for image in images]
            for role, images in grouped(self.scan.images, attrgetter("role")).items()
        }
        with PIL.Image.open(self._path(self.scan.images[0])) as png:
            has_channels = png.mode == "RGB"
        if has_channels:
            [sources] = phases.values()
            layers = [ImageLayer(name, sources, channel) for name, channel in CHANNELS.items()]
        else:
            stacks = enumerate(phases.values(), start=1)
            layers = [ImageLayer(f"Post-contrast {n}", sources) for n, sources in stacks]
        projection = self.paths.projection(self.scan.patient, self.index)
        whole = ImageLayer("Subtraction", [album.link(projection.name, projection)])
        # A scan prepared by an older release has no file of depths. A click on its projection then
        # finds a slice only where there is an outline.
        file = projection.with_name(DEPTHS_FILE.format(self.index))
        depths = np.load(file).tolist() if file.exists() else []
        return [
            Pane("Maximum intensity projection", [whole], projection=True, depths=depths),
            Pane("Axial, reformatted" if self.scan.is_reformatted else "Axial", layers),
        ]

    def facts(self) -> Cells:
        scan = self.scan
        facts: Cells = {"Date": iso_date(scan.date), "Scanner": scan.scanner}
        facts["Motion (mm)"] = scan.motion_mm
        if self.background:
            facts["Background enhancement"] = self.background
        return facts

    def details(self) -> Cells:
        grid = self.scan.delivered
        return {
            "Slices × rows × columns": " × ".join(map(str, grid.shape)),
            "Voxel (mm)": " × ".join(f"{mm:.2f}" for mm in grid.voxel_mm),
        }

    def overview(self, keep: Callable[[PIL.Image.Image], str]) -> Picture:
        at = self.marks[0].slice if self.marks else self.scan.grid.shape[0] // 2
        with PIL.Image.open(self.paths.projection(self.scan.patient, self.index)) as projection:
            both, window = side_by_side([self.image(at), projection], self.whole)
        shapes = [*self._mask_outline(at), *(s for mark in self.marks for s in mark.shapes(at))]
        state = "" if self.marks else ", free of lesions" if self.scan.marked else ", not marked"
        note = f"Slice {self.scan.duke_slice(at)}{state}"
        return Picture(keep(both), window, shapes, self.title, note, sides=True)

    @property
    def title(self) -> str:
        return super().title if self.index else self.scan.patient

    @cached_property
    def _measurements(self) -> list[Measurement]:
        return read_measurements(self.measured, self.scan).findings if self.measured else []

    def _path(self, image: SliceImage) -> Path:
        return image_path(self.paths, self.scan, image)

    def _boxed(self, kind: ShapeKind, number: int, box: Box) -> Annotation:
        scan = self.scan
        size_mm = max(np.multiply(box.size, scan.voxel_mm))
        duke, centre = scan.to_duke(box), zip("xyz", scan.to_mm(box.centre), strict=True)
        return Annotation(
            kind,
            number,
            f"{size_mm:.0f} mm",
            [_rectangle(box)],
            duke._asdict(),
            MARKS.labels[0],
            f"{side.capitalize()} side" if (side := scan.side(box.centre)) else "",
            slice=min(int(box.centre[0]), scan.grid.shape[0] - 1),
            facts={
                "Slices": f"{duke.start_slice} to {duke.end_slice}",
                "Centre (mm)": ", ".join(f"{axis} {mm:.1f}" for axis, mm in centre),
            },
        )

    def _contours(self, measured: Measurement) -> Iterator[Contour]:
        """Yield the contours of a finding's segmentation on each slice of the prepared grid.

        The segmentation is on the delivered grid, and is resampled by nearest neighbour.
        """
        delivered = self.scan.delivered
        if not (bounds := measured.bounds(delivered.shape)):
            return
        box = delivered.carry(bounds, self.scan.grid)
        centres = np.mgrid[box.voxels] + 0.5
        to_table = np.array(self.layout.to_table)
        places = np.moveaxis(centres, 0, -1) @ to_table[:, :3].T + to_table[:, 3]
        nearest = tuple(np.moveaxis(places, -1, 0).astype(int))
        inside = np.isin(np.ravel_multi_index(nearest, delivered.shape, "clip"), measured.indices)
        first, top, left = (part.start for part in box.voxels)
        for at, plane in enumerate(inside, start=first):
            for outline in _outlines(plane):
                yield Contour(np.add(outline, (left, top)).tolist(), at, at)

    def _mask_outline(self, index: int) -> Iterator[Shape]:
        if self.scan.mask:
            from breastcad.geometry.nifti import read_labels  # Only the check needs SimpleITK.

            mask = read_labels(self.paths.patient(self.scan.patient) / self.scan.mask)
            depth, down, across = np.divide(self.scan.grid.shape, mask.shape)
            for outline in _outlines(mask[int((index + 0.5) / depth)] > 0):
                yield Shape("mask", (outline * (across, down)).tolist())


def scan_views(
    paths: MriPaths,
    patient: str,
    measured: EvaluationPaths | None = None,
    backgrounds: Mapping[tuple[str, str], str] = {},
) -> list[ScanView]:
    """Return a view of each of a patient's scans.

    `backgrounds` maps a patient and a study to a description of the background enhancement.
    """
    scans = read_marked_scans(paths, [patient])
    return [
        ScanView(paths, scan, index, measured, backgrounds.get((patient, scan.study), ""))
        for index, scan in enumerate(scans)
    ]


def _rectangle(box: Box) -> Contour:
    top, left, bottom, right = box.rectangle
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return Contour(corners, box.slices.start, box.slices.stop - 1)


def _affine(source: Grid, target: Grid) -> NDArray[np.float64]:
    """Return the 3 × 4 matrix that maps voxel coordinates on `source` to those on `target`."""
    *axes, origin = (target.from_mm(source.to_mm(point(place))) for place in np.eye(4, 3))
    return np.column_stack([*np.subtract(axes, origin), origin]).round(6)


def _outlines(mask: NDArray[np.bool_]) -> Iterator[NDArray[np.float64]]:
    """Yield the mask's outlines as (x, y) polygons along pixel edges, without collinear points."""
    from skimage.measure import find_contours

    for contour in find_contours(np.pad(mask, 1), 0.5, fully_connected="high"):
        steps = np.diff(contour, axis=0)
        yield contour[:-1][(steps != np.roll(steps, 1, axis=0)).any(axis=1), ::-1] - 0.5


def _kinetic_facts(measured: Measurement) -> Iterator[tuple[str, str]]:
    kinetics = measured.kinetics
    yield "Volume", f"{measured.volume_mm3:,.0f} mm³"
    if kinetics.initial:
        yield "Initial phase", f"{kinetics.initial}, uptake {kinetics.uptake_percent:.0f} %"
    if (washout := kinetics.washout_percent) is not None:
        yield "Delayed phase", f"{kinetics.delayed}, signal {-washout:+.1f} %"
    elif kinetics.initial:
        yield "Delayed phase", "not known: the scan has no late phase"
