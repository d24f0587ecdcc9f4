"""This module writes predicted findings as DICOM: a report per study, and overlays per image."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isnan
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from highdicom import seg, sr
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.misc import is_dicom
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from breastcad.cohort.case import Note
from breastcad.cohort.paths import MammographyPaths
from breastcad.dicom import outlines, reports
from breastcad.dicom.pixels import reading
from breastcad.dicom.presentation import presentation_state
from breastcad.dicom.sources import Uids, source_header, without_warnings
from breastcad.errors import UnusableError
from breastcad.grouping import grouped
from breastcad.io.folder_names import folder_name
from breastcad.io.result_tables import read_rows
from breastcad.mammography.index.headers import hoist_functional_groups
from breastcad.mammography.index.manifest import SIDE_NAMES, IndexedPair, Pair, PairCohort
from breastcad.mammography.prepare.loading.images import checked, read_mammogram
from breastcad.mammography.prepare.outcome import Outcome, read_outlines
from breastcad.mammography.report.views import CALLS, TERMS, PairFinding, view_name
from breastcad.report.words import counted, listed, number

REFERENCE_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
CHANGE = Code("change", reports.PRIVATE, "Change since the prior")
CALL = Code("call", reports.PRIVATE, "Call, if it is a mass")
PRIOR_DIAMETER = Code("prior-diameter", reports.PRIVATE, "Diameter in the prior")
MALIGNANCY_SCORE = Code("suspicion", reports.PRIVATE, "Suspicion score")
"""This code labels `suspicious_score`, which assumes that the finding is a mass."""
CANCER_SCORE = Code("cancer", reports.PRIVATE, "Suspicion of cancer")
"""This code labels `suspicion`, the product of both rounds' scores."""


@without_warnings()
def write_dicom_results(
    paths: MammographyPaths, folder: Path, cautions: Sequence[str], uids: Uids
) -> None:
    """Write the findings that are above the threshold as DICOM files in `folder`.

    Every report and every overlay includes `cautions`. `uids` derives the new UIDs from the model
    and the threshold.
    """
    rows = read_rows(paths.predicted.findings, PairFinding)
    findings = grouped((row for row in rows if row.above_threshold), attrgetter("pair"))
    cohort = PairCohort.read(paths.cohort)
    unsearched = grouped(cohort.unsearched, attrgetter("patient"))
    folder.mkdir(parents=True, exist_ok=True)
    for patient in sorted(cohort.found):
        woman = _Woman(paths, cohort, patient, findings, unsearched.get(patient, []), cautions)
        for name, result in woman.results(uids):
            result.save_as(folder / f"{name}.dcm", enforce_file_format=True)


class _View(NamedTuple):
    """A _View is a searched image, with the header that its results refer to."""

    case: IndexedPair
    nth: int
    header: Dataset
    pixel_mm: float
    findings: Sequence[PairFinding]

    @property
    def title(self) -> str:
        return view_name(self.case.laterality, self.case.view)


@dataclass(frozen=True)
class _Woman:
    paths: MammographyPaths
    cohort: PairCohort
    patient: str
    findings: Mapping[str, Sequence[PairFinding]]
    unsearched: Sequence[Note]
    cautions: Sequence[str]

    def results(self, uids: Uids) -> Iterator[tuple[str, Dataset]]:
        """Yield the woman's DICOM objects, each as (file name without suffix, data set)."""
        cases, views = self.cohort.by_patient.get(self.patient, []), []
        # The UIDs of a DICOM copy depend only on the images, so every model's results share it.
        copies = Uids().within(self.patient, [(each.name, each.fingerprints[0]) for each in cases])
        for nth, case in enumerate(cases, start=1):
            pair = Pair.read(self.paths.manifest(case.name))
            if (header := _referable(pair)) is None:
                shown = checked(read_mammogram(pair.recent), pair.recent)
                header = outlines.capture(
                    shown.pixels, shown.pixel_mm, pair.patient, pair.laterality, nth, copies
                )
                yield f"{case.name}_image", header
            pixel_mm = Outcome.read(self.paths.record(case.name)).pixel_mm
            views.append(_View(case, nth, header, pixel_mm, self.findings.get(case.name, [])))
        studies = grouped(views, attrgetter("header.StudyInstanceUID"))
        for nth, same in enumerate(studies.values(), start=1):
            yield from self._study(same, nth, uids)
        if not views:
            yield from self._unsearched_report(uids)

    def _study(self, views: Sequence[_View], nth: int, uids: Uids) -> Iterator[tuple[str, Dataset]]:
        searched = f"Searched: {listed(view.title for view in views)}. {TERMS.searched}"
        coverage = reports.Coverage(searched, self._reasons())
        warnings = [
            f"{view.case.laterality} {view.case.view}: {warning}"
            for view in views
            for warning in self.cohort.image_warnings(self.patient, view.case.name)
        ]
        inputs = [(view.header.SOPInstanceUID, view.case.fingerprints) for view in views]
        uids = uids.within(inputs, coverage, warnings)
        groups: list[reports.PlanarGroup] = []
        for view in views:
            name, drawn = view.case.name, read_outlines(self.paths.outlines(view.case.name))
            polygons = [np.array(drawn[row.region]) for row in view.findings]
            segments = [
                outlines.describe_segment(
                    n, f"{view.title} finding {row.rank}", codes.SCT.Mass, uids
                )
                for n, row in enumerate(view.findings, start=1)
            ]
            if segments:
                place = view.pixel_mm, view.nth, uids
                yield (
                    f"{name}_outlines",
                    outlines.segmentation(view.header, polygons, segments, *place),
                )
            yield f"{name}_presentation", self._overlay(view, polygons, uids)
            for each in zip(view.findings, segments, polygons, strict=True):
                groups += _groups(*each, view)
        evidence, comments = [view.header for view in views], [*self.cautions, *warnings]
        report = reports.structured_report(
            codes.SCT.Mammography, groups, evidence, coverage, comments, uids
        )
        yield f"{folder_name(self.patient)}_report-{nth}", report

    def _overlay(self, view: _View, polygons: Sequence[NDArray[np.float64]], uids: Uids) -> Dataset:
        labelled = {
            _label(row): polygon + 0.5 for row, polygon in zip(view.findings, polygons, strict=True)
        }
        caption = [
            f"breastcad, for research only: {counted(len(labelled), 'finding')} in this image.",
            TERMS.searched,
            *(["Part of the exam could not be read."] if self.unsearched else []),
            *self.cautions,
        ]
        return presentation_state(view.header, labelled, " ".join(caption), view.nth, uids)

    def _unsearched_report(self, uids: Uids) -> Iterator[tuple[str, Dataset]]:
        """Yield a report that says why nothing was searched, if any header names her study."""
        manifests = (self.paths.manifest(note.case) for note in self.unsearched if note.case)
        headers = (_referable(Pair.read(path)) for path in manifests if path.exists())
        if header := next(filter(None, headers), None):
            coverage = reports.Coverage("", self._reasons())
            uids = uids.within(header.SOPInstanceUID, coverage)
            report = reports.structured_report(
                codes.SCT.Mammography, [], [header], coverage, self.cautions, uids
            )
            yield f"{folder_name(self.patient)}_unread-1", report

    def _reasons(self) -> list[str]:
        return [
            f"{TERMS.case_of(note) or 'Part of the exam'} could not be read: {note.reason}"
            for note in self.unsearched
        ]


def _referable(pair: Pair) -> Dataset | None:
    """Return the recent image's header, if it has the UIDs by which a result can point at it."""
    with suppress(UnusableError), reading(pair.recent.path):
        if is_dicom(pair.recent.path):
            hoist_functional_groups(header := source_header(pair.recent.path))
            return header if all(map(header.get, REFERENCE_UIDS)) else None
    return None


def _label(finding: PairFinding) -> str:
    suspicion = "" if isnan(finding.suspicion) else f", suspicion {number(finding.suspicion)}"
    return f"{finding.rank}: {finding.diameter_mm:.0f} mm{suspicion}"


def _groups(
    finding: PairFinding, segment: seg.SegmentDescription, polygon: NDArray[np.float64], view: _View
) -> Iterator[reports.PlanarGroup]:
    """Yield a finding's outline with its measurements, and then its centre point."""
    # findings.csv counts from the centre of the first pixel, and DICOM from its outer corner.
    outline, place = polygon + 0.5, np.array([[finding.x, finding.y]]) + 0.5
    scores = {
        reports.SCORE: finding.mass_score,
        MALIGNANCY_SCORE: finding.suspicious_score,
        CANCER_SCORE: finding.suspicion,
    }
    sizes = {
        codes.SCT.Diameter: finding.diameter_mm,
        PRIOR_DIAMETER: finding.prior_diameter_mm or np.nan,
        codes.DCM.DistanceFromNipple: finding.from_nipple_mm,
    }
    side = SIDE_NAMES[view.case.laterality]
    about = reports.describing(
        segment.segment_label, codes.SCT.Mass, side, str(segment.tracking_uid)
    )
    yield reports.PlanarGroup(
        referenced_region=reports.polygon(outline, view.header),
        measurements=[
            *reports.lengths(sizes),
            *(reports.score(name, value) for name, value in scores.items() if not isnan(value)),
        ],
        qualitative_evaluations=[
            *reports.evaluations({CHANGE: finding.change, CALL: CALLS.get(finding.call)}),
            *reports.position(finding.quadrant, finding.clock),
        ],
        **about,
    )
    source = sr.SourceImageForRegion.from_source_image(view.header)
    point = sr.ImageRegion(sr.GraphicTypeValues.POINT, place, source)
    yield reports.centre(point, about)
