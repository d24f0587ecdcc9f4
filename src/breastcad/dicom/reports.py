"""Findings as a TID 1500 structured report, one for each study."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from highdicom import UID, sr
from numpy.typing import ArrayLike
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from breastcad import __version__
from breastcad.dicom.sources import joining_study, new_series

SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right}
PRIVATE = "99BREASTCAD"
"""The coding scheme of what has no fitting standard code."""
# Scores rank findings. They are not probabilities, so DICOM's codes for those would mislead.
SCORE = Code("score", PRIVATE, "Detection score")
SUSPICION = Code("suspicion", PRIVATE, "Suspicion score")

NOTHING_FOUND = codes.DCM.AllAlgorithmsSucceededWithoutFindings
# DICOM's own code for this ends in "without findings", which a reader could take for a negative.
NOT_READ = Code("unread", "99BREASTCAD", "Could not be read")

OBSERVER_UID = "2.25.136402875316248311694530571846920453117"
REPORT_SERIES = 9001

Group = sr.MeasurementsAndQualitativeEvaluations
PlanarGroup = sr.PlanarROIMeasurementsAndQualitativeEvaluations
VolumetricGroup = sr.VolumetricROIMeasurementsAndQualitativeEvaluations


def frame_numbers(frame: int | None) -> list[int] | None:
    """DICOM counts the frames of a file from 1."""
    return None if frame is None else [frame + 1]


def polygon(corners: ArrayLike, image: Dataset, frame: int | None = None) -> sr.ImageRegion:
    """A closed outline of (x, y), counted from the outer corner of the image's first pixel."""
    points = np.asarray(corners, dtype=float)
    source = sr.SourceImageForRegion.from_source_image(image, frame_numbers(frame))
    return sr.ImageRegion(sr.GraphicTypeValues.POLYLINE, np.vstack([points, points[:1]]), source)


def score(name: Code, value: float, **context: Any) -> sr.Measurement:
    return sr.Measurement(name, float(value), codes.UCUM.NoUnits, **context)


def centre(point: sr.ImageRegion | sr.ImageRegion3D, finding: dict[str, Any]) -> PlanarGroup:
    """A group has one shape, so a finding's centre is a second group with the same identifier."""
    return PlanarGroup(referenced_region=point, geometric_purpose=codes.DCM.Center, **finding)


def describing(name: str, kind: Code, side: str, uid: str | None = None) -> dict[str, Any]:
    """What a measurement group says of its finding, beside its place and measurements."""
    return {
        "tracking_identifier": sr.TrackingIdentifier(uid or UID(), name),
        "finding_type": kind,
        "finding_sites": [sr.FindingSite(codes.SCT.Breast, SIDES.get(side))],
        "algorithm_id": sr.AlgorithmIdentification("breastcad", __version__),
    }


def structured_report(
    procedure: Code,
    findings: Sequence[Group | PlanarGroup | VolumetricGroup],
    evidence: Sequence[Dataset],
    warnings: Iterable[str] = (),
) -> Dataset:
    """A study's report. Its patient and study are those of the first of `evidence`."""
    device = sr.DeviceObserverIdentifyingAttributes(OBSERVER_UID, name="breastcad")
    observer = sr.ObserverContext(codes.DCM.Device, device)
    report = sr.MeasurementReport(
        observation_context=sr.ObservationContext(observer_device_context=observer),
        procedure_reported=procedure,
        imaging_measurements=findings or [_summary("No finding", NOTHING_FOUND, evidence[0])],
    )
    for warning in dict.fromkeys(warnings):
        comment = sr.TextContentItem(codes.DCM.Comment, warning, sr.RelationshipTypeValues.CONTAINS)
        report[0].ContentSequence.append(comment)
    series = new_series(REPORT_SERIES, "findings")
    return joining_study(
        evidence[0],
        lambda first: sr.Comprehensive3DSR(
            [first, *evidence[1:]], report[0], is_complete=True, **series
        ),
    )


def unread_report(procedure: Code, image: Dataset, reason: str) -> Dataset:
    """The report of a study that was not searched."""
    summary = _summary(NOT_READ.meaning, NOT_READ, image)
    return structured_report(procedure, [summary], [image], [reason])


def _summary(name: str, outcome: Code, image: Dataset) -> Group:
    summary = sr.QualitativeEvaluation(codes.DCM.CADProcessingAndFindingsSummary, outcome)
    return Group(
        sr.TrackingIdentifier(UID(), name),
        qualitative_evaluations=[summary],
        source_images=[sr.SourceImageForMeasurementGroup.from_source_image(image)],
    )
