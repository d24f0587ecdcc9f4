"""Reports of made-up exams, whose findings a test chooses. They need no model and no workflow."""

import csv
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image

from breastcad.cohort.case import Case
from breastcad.cohort.paths import ReportPaths
from breastcad.geometry.grids import DukeBox
from breastcad.mammography.report import views as mammography
from breastcad.mri.report import views as mri
from breastcad.report.page import Page, Section
from breastcad.report.review.patient import PatientPages, PatientRows
from breastcad.report.views import Annotation, CaseLayout, CaseView, Contour, ImageLayer, Pane

BRANCHES = {"mammography": mammography, "mri": mri}
FOUR_VIEWS = ("Right CC", "Right MLO", "Left CC", "Left MLO")
SIDE_PX, SLICES, SLICE_MM = 120, 20, 3
STUDIES = {"Scan 1": "1.2.3.1", "Scan 2": "1.2.3.2"}
DATES = {"Scan 1": "20230131", "Scan 2": "20240229"}
MASSES = "patient,laterality,view,x,y,radius,label\n"
BOXES = f"patient,study,{','.join(DukeBox._fields)},label\n"


class Found(NamedTuple):
    """A finding. Its `place` is x, y and radius, or the six numbers of a box."""

    case: str
    place: tuple[int, ...]
    kind: str = "suspicious"
    mass: int | None = None
    mark_index: int | None = None
    score: float = 0.9
    rank: int = 0
    patient: str = ""

    @property
    def above_threshold(self):
        return self.kind != "weak"


@dataclass
class Exam:
    """One patient's images, by their titles. Scan 2's slices are numbered from the head down."""

    patient: str
    findings: list[Found] = field(default_factory=list)
    titles: tuple[str, ...] = FOUR_VIEWS

    @property
    def ranked(self):
        cases = [row.case for row in self.findings]
        return [
            row._replace(rank=cases[: at + 1].count(row.case), patient=self.patient)
            for at, row in enumerate(self.findings)
        ]


def slice_index(title, number):
    """The index, from the feet up, of a scan's slice with this number."""
    return SLICES - number if title == "Scan 2" else number - 1


class MadeUpView(CaseView):
    def __init__(self, patient, title, rows):
        self.format = (mri if title in STUDIES else mammography).MARKS
        self.layout = _layout(patient, title)
        own = [row for row in rows if self.layout.is_named_by(row)]
        placed = [row for row in own if self.format.place[0] in row]
        was_read = bool(own) or any("view" in row for row in rows)
        self.case = Case(
            patient=patient,
            name=title,
            was_read=was_read,
            lesions=len(placed),
            fingerprints=[self.layout.image],
        )
        self.marks = [
            self._drawn("mark", number, [row[name] for name in self.format.place], row["label"])
            for number, row in enumerate(placed, start=1)
        ]

    @classmethod
    def hangings(cls, layouts):
        return (CaseView if layouts[0].date else mammography.PairView).hangings(layouts)

    def annotate(self, finding):
        label = finding.kind if finding.kind in self.format.labels else self.format.labels[0]
        return self._drawn(finding.kind, finding.rank, finding.place, label, finding.mass)

    def _drawn(self, kind, number, place, label, mass=None):
        if self.layout.date:
            top, bottom, left, right = np.subtract(place[:4], [1, 0, 1, 0]).tolist()
            first, last = sorted(slice_index(self.layout.title, end) for end in place[4:])
        else:
            x, y, radius = place
            left, top, right, bottom = x - radius, y - radius, x + radius, y + radius
            first = last = 0
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        at = dict(zip(self.format.place, place, strict=True))
        contours, middle = [Contour(corners, first, last)], (first + last) // 2
        return Annotation(kind, number, "", contours, at, label, slice=middle, mass=mass)

    def image(self, index):
        return Image.new("L", (SIDE_PX, SIDE_PX), 60)

    def panes(self, album):
        source = album.add("grey", self.image(0))
        if self.layout.date:
            # The left half of the projection is brightest on the fourth slice from the feet.
            whole = Pane("Projection", [ImageLayer("Subtraction", [source])], True, [[3, 15]])
            return [whole, Pane("Axial", [ImageLayer("Post-contrast", [source] * SLICES)])]
        prior = ImageLayer("Prior", [source], aligned=False, prior=True)
        return [Pane(self.layout.title, [ImageLayer("Recent", [source]), prior])]

    def facts(self):
        return {}

    details = overview = None


def _layout(patient, title):
    sizes = {"width": SIDE_PX, "height": SIDE_PX, "close_up_px": 60, "image": f"pixels of {title}"}
    if title not in STUDIES:
        side, view = title.split()
        cells = {"patient": patient, "study": "", "laterality": side[0], "view": view}
        shape = (1, SIDE_PX, SIDE_PX)
        return CaseLayout(title, f"{side} breast", cells, shape=shape, voxel_mm=[0.5] * 3, **sizes)
    along = [-1, 0, 0, SLICES] if title == "Scan 2" else [1, 0, 0, 0]
    matrix = [along, [0, 1, 0, 0], [0, 0, 1, 0]]
    numbers = sorted(range(1, SLICES + 1), key=lambda number: slice_index(title, number))
    return CaseLayout(
        *(title, title, {"patient": patient, "study": STUDIES[title]}),
        shape=(SLICES, SIDE_PX, SIDE_PX),
        voxel_mm=[SLICE_MM, 1, 1],
        date=DATES[title],
        slice_numbers=numbers,
        to_table=matrix,
        from_table=matrix,
        **sizes,
    )


def write_report(folder, exams, marks=""):
    """Write the pages of `exams`, as if predicted with the table of marks whose text is given."""
    modality = "mri" if exams[0].titles[0] in STUDIES else "mammography"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "given.csv").write_text(marks)
    given = list(BRANCHES[modality].read_given(folder / "given.csv" if marks else None))
    views = {
        exam.patient: [
            MadeUpView(exam.patient, title, [r for r in given if r["patient"] == exam.patient])
            for title in exam.titles
        ]
        for exam in exams
    }
    patients = [
        PatientRows(exam.patient, [v.case for v in views[exam.patient]], exam.ranked, [], [], 0.5)
        for exam in exams
    ]
    pages = PatientPages(ReportPaths(folder), modality, BRANCHES[modality].TERMS)
    worklist = pages.write(patients, views.get, None, given)
    Page("", [Section("", [worklist])], phantoms=False).write(folder / "report.html")
    return folder / "report.html"


def lines(table):
    """A saved table's rows in sorted order, each as its filled cells joined by spaces."""
    with table.open(encoding="utf-8-sig", newline="") as file:
        return sorted(" ".join(filter(None, row)) for row in list(csv.reader(file))[1:])
