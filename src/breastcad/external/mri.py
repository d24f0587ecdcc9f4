"""This module makes MRI studies and their marks into a reference standard.

For scoring, the images' pixels are read only where the headers leave the phases in doubt.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import PIL.Image

from breastcad.cohort.case import Note
from breastcad.cohort.paths import MriPaths
from breastcad.errors import InputError, UnusableError
from breastcad.evaluation.evaluation import Metrics
from breastcad.evaluation.matching import HitRule
from breastcad.external.frames import PlacedFindings, on_scans
from breastcad.external.reference import EvaluationRow, Reference
from breastcad.geometry.grids import Box, DukeBox, point
from breastcad.io.folder_names import folder_name
from breastcad.io.user_tables import TableRow
from breastcad.mri.index.build import index_archive
from breastcad.mri.index.manifest import Manifest, PatientIndex, Phase, StudyManifest
from breastcad.mri.index.roles import assign_roles
from breastcad.mri.index.run import whole_run
from breastcad.mri.measure.places import CENTRE
from breastcad.mri.prepare.marks.lesions import with_marks
from breastcad.mri.prepare.scan import PreparedScan, ScanCohort
from breastcad.mri.prepare.sketches import Sketches
from breastcad.mri.prepare.volumes import lay_out, read_slices
from breastcad.mri.report.views import CLOSE_UP_MM, TERMS
from breastcad.mri.study.findings import ScanEvaluation, match
from breastcad.mri.study.metrics import described, scan_metrics
from breastcad.report.pictures import Picture, Shape, ShapeKind, Window, cut, embedded, pointer
from breastcad.settings.mri_preparation import MriInput

BOX = list(DukeBox._fields)
POINT_MM = 5.0
"""A finding with no box is drawn as a cube that reaches this far from its centre."""
WHITE_QUANTILE = 0.999


class MriReference(Reference[ScanEvaluation]):
    """An MriReference indexes an MRI archive in the folder `cache`, and attaches the marks."""

    terms, score = TERMS, "score"
    required, optional = ("patient", "score"), ("study", *BOX, *CENTRE)

    def __init__(self, settings: MriInput, cache: Path, progress: TextIO | None) -> None:
        paths = MriPaths(cache)
        index_archive(settings, paths, progress)
        index = PatientIndex.read(paths.index)
        self.scans: dict[tuple[str, str], PreparedScan] = {}
        self._phases: dict[tuple[str, str], Phase] = {}
        self._studies: dict[str, list[StudyManifest]] = {}
        exclusions = []
        for patient in sorted(index.found):
            studies = Manifest.read(paths.manifest(folder_name(patient))).studies
            self._studies[patient] = [study._replace(stacks=[]) for study in studies]
            for study in studies:
                try:
                    if index.unsettled and not (study.boxes or study.masks):
                        raise UnusableError(index.unsettled)
                    self._add(patient, study, settings, cache / "lesions.nii.gz")
                except UnusableError as error:
                    exclusions.append(Note(patient, str(error), study.uid))
        self.cohort = ScanCohort(
            cases=[scan.case for scan in self.scans.values()],
            exclusions=exclusions,
            warnings=index.warnings,
            has_marks=True,
        )

    def case_of(self, row: TableRow) -> str:
        """Return the UID of the row's study. A row may name it by date, or omit an only study."""
        studies, named = self._studies.get(row["patient"], []), row["study"]
        if named:
            dated = [s.uid for s in studies if s.date and s.date == named.replace("-", "")]
            return dated[0] if len(dated) == 1 else named
        if len(studies) > 1:
            raise InputError(
                f"{row}: {row['patient']} has {len(studies)} studies. Give the UID or the date "
                "of one, in a column named study."
            )
        return studies[0].uid if studies else ""

    def parse_finding(self, row: TableRow, rule: HitRule) -> dict[str, Any]:
        """Return a finding's centre in LPS millimetres, and its `DukeBox` columns if it has a box.

        If a row gives both, its own centre is used, since a box is rounded to voxels.
        """
        scan = self.scans[row["patient"], self.case_of(row)]
        has_box, has_centre = (any(row[column] for column in group) for group in (BOX, CENTRE))
        if not (has_box or (has_centre and rule.min_iou is None)):
            other = "" if rule.min_iou else f", or its centre as {', '.join(CENTRE)}"
            raise InputError(f"{row} needs the finding's box, as {', '.join(BOX)}{other}.")
        place = {column: row.number(column) for column in BOX if has_box}
        if has_box and min(_delivered_box(place).size) <= 0:
            raise InputError(f"{row}: the box is reversed. Put the smaller number first.")
        if has_centre:
            return place | {column: row.number(column) for column in CENTRE}
        centre = scan.delivered.to_mm(_delivered_box(place).centre)
        return place | dict(zip(CENTRE, centre, strict=True))

    def match_findings(self, findings: pd.DataFrame, rule: HitRule) -> ScanEvaluation:
        findings = findings.rename(columns={"case": "study"})
        findings = findings.reindex(columns=findings.columns.union([*BOX, *CENTRE], sort=False))
        findings["rank"] = findings.groupby(["patient", "study"]).cumcount() + 1
        cases, lesions, findings = match(self.scans.values(), findings, rule).tables
        # A lesion's side depends on the body's midline, which only the pixels show.
        return ScanEvaluation(cases, lesions.drop(columns="side"), findings)

    def placed_findings(self, evaluation: ScanEvaluation) -> Iterator[PlacedFindings]:
        scans = {
            key: (scan.delivered, [scan.grid.carry(box, scan.delivered) for box in scan.lesions])
            for key, scan in self.scans.items()
        }
        return on_scans(evaluation.findings, scans)

    def metrics(self, evaluation: ScanEvaluation) -> Metrics:
        return scan_metrics(evaluation)

    def metrics_table(
        self, evaluation: ScanEvaluation, metrics: Metrics, seed: int
    ) -> pd.DataFrame:
        return described(evaluation, metrics, self.cohort.excluded, seed)

    def picture(self, evaluation: ScanEvaluation, subject: EvaluationRow) -> Picture:
        key = subject["patient"], subject["study"]
        scan, phase, findings = self.scans[key], self._phases[key], evaluation.findings
        box = _box(scan, subject)
        index = min(max(int(box.centre[0]), 0), scan.grid.shape[0] - 1)
        (plane,) = read_slices(phase, lay_out(phase.grid), [index])
        white = max(float(np.quantile(plane, WHITE_QUANTILE)), 1e-6)
        image = PIL.Image.fromarray((255 * plane / white).clip(0, 255).astype(np.uint8))
        here = findings[(findings["patient"] == key[0]) & (findings["study"] == key[1])]
        boxes: list[tuple[ShapeKind, Box]] = [
            ("finding" if row["above_threshold"] else "weak", _box(scan, row))
            for row in here[here["above_threshold"] | here["lesion"].notna()].to_dict("records")
        ]
        boxes += [("mark", lesion) for lesion in scan.lesions]
        shapes = [_shape(kind, each) for kind, each in boxes if index in each.slices]
        whole = Window(0, 0, *image.size)
        window = whole.around(_shape("mark", box), CLOSE_UP_MM / scan.voxel_mm[2])
        shapes.append(pointer(_shape("mark", box), window))
        source, note = embedded(cut(image, whole, window)), f"Slice {scan.duke_slice(index)}."
        return Picture(source, window, shapes, scan.patient, note, sides=True)

    def _add(self, patient: str, study: StudyManifest, settings: MriInput, labels: Path) -> None:
        if study.problem:
            raise UnusableError(study.problem)
        given = (
            study.stacks,
            dict(study.overrides),
            settings.preparation.fat_suppression == "required",
        )
        roles, problem = assign_roles(*given)
        if problem or len({stack.grid for stack in roles if roles[stack].phase is not None}) > 1:
            roles, problem = assign_roles(*given, Sketches())
        if problem:
            raise UnusableError(problem)
        first = whole_run(roles).posts[0]
        scan = PreparedScan(
            patient=patient,
            study=study.uid,
            date=study.date,
            scanner=next(s.header.scanner for s in roles if roles[s].name == first.role),
            grid=lay_out(first.grid).grid,
            delivered=first.grid,
            images=[],
            lesions=[],
            marked=False,
            motion_mm=0,
            flags=[],
        )
        self.scans[patient, study.uid] = with_marks(scan, study, labels.parent, 0, labels)
        self._phases[patient, study.uid] = first


def _delivered_box(row: Mapping[Any, Any]) -> Box:
    """Return the box that a row's `DukeBox` columns give, on the grid of the source files."""
    return DukeBox(*(row[column] for column in BOX)).box()


def _box(scan: PreparedScan, row: EvaluationRow) -> Box:
    """Return the box of a lesion or a finding, on the prepared grid."""
    if pd.notna(row[BOX[0]]):
        return scan.delivered.carry(_delivered_box(row), scan.grid)
    centre = np.array(scan.grid.from_mm(point(row[column] for column in CENTRE)))
    reach = POINT_MM / np.array(scan.voxel_mm)
    return Box(point(centre - reach), point(centre + reach))


def _shape(kind: ShapeKind, box: Box) -> Shape:
    top, left, bottom, right = box.rectangle
    return Shape(kind, [(left, top), (right, top), (right, bottom), (left, bottom)])
