"""This module writes predicted findings in formats that image viewers read.

Each study gets a NIfTI label map. A DICOM study also gets a structured report and a segmentation.
"""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from highdicom import sr
from highdicom.seg import SegmentDescription
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from breastcad.cohort.paths import MriPaths
from breastcad.dicom import outlines, reports
from breastcad.dicom.sources import Uids, source_header, without_warnings
from breastcad.geometry.nifti import write_labels
from breastcad.grouping import grouped
from breastcad.io.folder_names import folder_name
from breastcad.io.result_tables import read_frame
from breastcad.mri.index.manifest import DynamicRun, Phase, SliceSource
from breastcad.mri.measure.kinetics import Kinetics
from breastcad.mri.measure.measurements import read_measurements
from breastcad.mri.prepare.scan import RUN_FILE, PreparedScan, ScanCohort, read_scans, read_unread
from breastcad.mri.report.views import TERMS

UPTAKE = Code("uptake", "99BREASTCAD", "Initial enhancement")
WASHOUT = Code("washout", "99BREASTCAD", "Washout")
DELAYED_PHASE = Code("delayed", "99BREASTCAD", "Delayed phase")
CURVE_TYPES = {
    "persistent": codes.DCM.PersistentDelayedPhaseType1Curve,
    "plateau": codes.DCM.PlateauDelayedPhaseType2Curve,
    "washout": codes.DCM.WashoutDelayedPhaseType3Curve,
}

Headers = Callable[[str], Dataset]


@without_warnings()
def write_results(
    paths: MriPaths, dicom: Path, volumes: Path, cautions: Sequence[str], uids: Uids
) -> None:
    """Write each study's findings that reach the threshold.

    A DICOM study that could not be read gets a report that says so.

    Args:
        paths: The paths of the prediction.
        dicom: The folder for the structured reports and segmentations.
        volumes: The folder for the NIfTI label maps.
        cautions: The warnings about the model, which every report carries.
        uids: The source of the new UIDs, which depends on the model and the threshold.
    """
    findings = read_frame(paths.predicted.findings, ["site", "quadrant"]).query("above_threshold")
    for folder in (dicom, volumes):
        folder.mkdir(parents=True, exist_ok=True)
    for patient in ScanCohort.read(paths.cohort).by_patient:
        name = folder_name(patient)
        for nth, scan in enumerate(read_scans(paths, [patient]), start=1):
            rows = findings[(findings["patient"] == patient) & (findings["study"] == scan.study)]
            labels = read_measurements(paths.predicted, scan).label_map(len(rows))
            write_labels(labels, scan.delivered, volumes / f"{name}_study{nth}_findings.nii.gz")
            if scan.is_dicom:
                run = DynamicRun.read(paths.patient(patient) / RUN_FILE.format(nth - 1))
                report, segmentation = study_results(scan, run, rows, labels, cautions, uids)
                report.save_as(dicom / f"{name}_report-{nth}.dcm")
                segmentation.save_as(dicom / f"{name}_outlines-{nth}.dcm")
    for patient, studies in grouped(read_unread(paths), itemgetter(0)).items():
        for nth, (_, study) in enumerate(studies, start=1):
            if study.source:
                coverage = reports.Coverage("", [study.warning])
                evidence = [source_header(study.source)]
                unread_uids = uids.within(study.study, coverage)
                report = reports.structured_report(
                    codes.SCT.MRIOfBreast, [], evidence, coverage, cautions, unread_uids
                )
                report.save_as(dicom / f"{folder_name(patient)}_unread-{nth}.dcm")


def study_results(
    scan: PreparedScan,
    run: DynamicRun,
    findings: pd.DataFrame,
    labels: NDArray[np.uint16],
    cautions: Sequence[str],
    uids: Uids,
) -> tuple[Dataset, Dataset]:
    """Return one study's structured report and segmentation.

    `labels` is the findings' label map on the delivered grid. A finding has the same tracking UID
    in both results.
    """
    evidence: dict[str, Dataset] = {}

    def header(source: str) -> Dataset:
        if source not in evidence:
            evidence[source] = source_header(source)
        return evidence[source]

    header(scan.images[0].source)
    warnings = [*cautions, *(flag.message for flag in scan.flags)]
    images = [source.sop_uid for phase in (run.pre, *run.posts) for source in phase.sources]
    uids = uids.within(images, scan.fingerprints, warnings)
    segments = [
        outlines.describe_segment(rank, f"Finding {rank}", codes.SCT.Lesion, uids)
        for rank in findings["rank"]
    ]
    groups = [
        group
        for row, segment in zip(findings.itertuples(), segments, strict=True)
        for group in _groups(scan, run, row, segment, header)
    ]
    report = reports.structured_report(
        codes.SCT.MRIOfBreast,
        groups,
        [*evidence.values()],
        reports.Coverage(TERMS.searched),
        warnings,
        uids,
    )
    return report, _segmentation(run.posts[0], labels, segments, header, uids)


def _segmentation(
    phase: Phase,
    labels: NDArray[np.uint16],
    segments: list[SegmentDescription],
    header: Headers,
    uids: Uids,
) -> Dataset:
    """Return the segmentation of `phase`. If there is no finding, it has one empty segment."""
    used = np.flatnonzero(labels.any(axis=(1, 2))).tolist() or [0]
    span = slice(used[0], used[-1] + 1)
    return outlines.volume_segmentation(
        [(header(source.file.path), source.frame) for source in phase.sources[span]],
        labels[span],
        phase.grid.steps_mm,
        segments or [outlines.describe_segment(1, "No finding", codes.SCT.Lesion, uids)],
        uids,
    )


def _source(scan: PreparedScan, phase: Phase, number: int) -> SliceSource:
    """Return the phase's image nearest to slice `number`, counted from 1 as in the tables."""
    return phase.source_near(scan.delivered.slice_centre_mm(number - 1))


def _measurements(finding: Any) -> Iterator[sr.Measurement]:
    for name, value, unit in (
        (codes.SCT.LongAxis, finding.size_mm, codes.UCUM.Millimeter),
        (codes.DCM.DistanceFromNipple, finding.from_nipple_mm, codes.UCUM.Millimeter),
        (codes.SCT.Volume, finding.volume_mm3, codes.UCUM.CubicMillimeter),
        (UPTAKE, finding.uptake_percent, codes.UCUM.Percent),
        (WASHOUT, finding.washout_percent, codes.UCUM.Percent),
    ):
        if pd.notna(value):
            yield sr.Measurement(name, float(value), unit)


def _curve_type(finding: Any) -> list[sr.QualitativeEvaluation]:
    washout = finding.washout_percent if pd.notna(finding.washout_percent) else None
    kind = Kinetics(None, washout).delayed
    return [sr.QualitativeEvaluation(DELAYED_PHASE, CURVE_TYPES[kind])] if kind else []


def _groups(
    scan: PreparedScan, run: DynamicRun, finding: Any, segment: SegmentDescription, header: Headers
) -> Iterator[reports.VolumetricGroup | reports.PlanarGroup]:
    """Yield a finding's measurement groups: one for its box, and one for its centre.

    The box is drawn on each of its slices, in the series where the finding shows best. The centre
    is left out if that series has no frame of reference.
    """
    role = scan.image_named(finding.image).role
    phase = next(phase for phase in run.posts if phase.role == role)
    best = _source(scan, phase, finding.slice)
    spanned = [_source(scan, phase, n) for n in range(finding.start_slice, finding.end_slice + 1)]
    spanned.sort(key=lambda source: source != best)  # Some viewers draw the first box alone.
    left, right = finding.start_column - 1, finding.end_column
    top, bottom = finding.start_row - 1, finding.end_row
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    shown = sr.SourceImageForMeasurement.from_source_image(
        header(best.file.path), reports.frame_numbers(best.frame)
    )
    about = reports.describing(
        segment.segment_label,
        codes.SCT.Lesion,
        finding.side,
        str(segment.tracking_uid),
        finding.site,
    )
    yield reports.VolumetricGroup(
        referenced_regions=[
            reports.polygon(corners, header(on.file.path), on.frame) for on in spanned
        ],
        measurements=[
            reports.score(reports.SCORE, finding.score, referenced_images=[shown]),
            *_measurements(finding),
        ],
        qualitative_evaluations=[
            *_curve_type(finding),
            *reports.position(finding.quadrant, finding.clock),
        ],
        **about,
    )
    if space := header(best.file.path).get("FrameOfReferenceUID"):
        place = np.array([[finding.x_mm, finding.y_mm, finding.z_mm]])
        point = sr.ImageRegion3D(sr.GraphicTypeValues3D.POINT, place, space)
        yield reports.centre(point, about)
