"""This module builds a TID 1500 structured report of each study's findings."""

from collections.abc import Iterable, Iterator, Sequence
from math import isnan
from typing import Any, NamedTuple

import numpy as np
from highdicom import sr
from numpy.typing import ArrayLike
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from breastcad import __version__
from breastcad.dicom.sources import Uids, joining_study, new_series

SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right}
PRIVATE = "99BREASTCAD"
"""This private coding scheme holds the concepts that have no fitting standard code."""
# Scores rank findings. They are not probabilities, so DICOM's codes for those would mislead.
SCORE = Code("score", PRIVATE, "Detection score")
QUADRANT = Code("quadrant", PRIVATE, "Quadrant")
CLOCK = Code("clock", PRIVATE, "Clock position")
SITES = {"axilla": codes.SCT.Axilla, "chest wall": codes.SCT.ChestWall}

NOTHING_FOUND: Code = codes.DCM.AllAlgorithmsSucceededWithoutFindings
NOTHING_IN_PART: Code = codes.DCM.NotAllAlgorithmsSucceededWithoutFindings
# DICOM's own code for this ends in "without findings", which a reader could take for a negative.
NOT_READ = Code("unread", PRIVATE, "Could not be read")

OBSERVER_UID = "2.25.136402875316248311694530571846920453117"
REPORT_SERIES = 9001
CONTAINS = sr.RelationshipTypeValues.CONTAINS

Group = sr.MeasurementsAndQualitativeEvaluations
PlanarGroup = sr.PlanarROIMeasurementsAndQualitativeEvaluations
VolumetricGroup = sr.VolumetricROIMeasurementsAndQualitativeEvaluations


class Coverage(NamedTuple):
    """A Coverage says what a report's findings, or their absence, do and do not cover."""

    searched: str
    """This sentence says what was looked for, and where. It is empty if nothing could be read."""
    unread: Sequence[str] = ()
    """Each of these sentences says why a part of the exam could not be read."""

    def outcome(self) -> Code:
        """Return the summary code of a report that has no finding."""
        if not self.searched:
            return NOT_READ
        return NOTHING_IN_PART if self.unread else NOTHING_FOUND


def frame_numbers(frame: int | None) -> list[int] | None:
    """Convert a frame index from 0 to a list of DICOM frame numbers, which count from 1."""
    return None if frame is None else [frame + 1]


def polygon(corners: ArrayLike, image: Dataset, frame: int | None = None) -> sr.ImageRegion:
    """Return a closed outline, from (x, y) in pixels from the first pixel's outer corner."""
    points = np.asarray(corners, dtype=float)
    source = sr.SourceImageForRegion.from_source_image(image, frame_numbers(frame))
    return sr.ImageRegion(sr.GraphicTypeValues.POLYLINE, np.vstack([points, points[:1]]), source)


def score(name: Code, value: float, **context: Any) -> sr.Measurement:
    return sr.Measurement(name, float(value), codes.UCUM.NoUnits, **context)


def centre(point: sr.ImageRegion | sr.ImageRegion3D, finding: dict[str, Any]) -> PlanarGroup:
    """Return a second measurement group for a finding, with its centre, as a group has one shape.

    `finding` comes from `describing`, so both groups have the same tracking identifier. This one
    has no measurement, because OHIF draws no group whose first measurement lacks coordinates.
    """
    return PlanarGroup(referenced_region=point, geometric_purpose=codes.DCM.Center, **finding)


def describing(name: str, kind: Code, side: str, uid: str, site: str = "") -> dict[str, Any]:
    """Return highdicom's arguments for a finding's identifier, type, site and algorithm."""
    return {
        "tracking_identifier": sr.TrackingIdentifier(uid, name),
        "finding_type": kind,
        "finding_sites": [sr.FindingSite(SITES.get(site, codes.SCT.Breast), SIDES.get(side))],
        "algorithm_id": sr.AlgorithmIdentification("breastcad", __version__),
    }


def evaluations(words: dict[Code, str | None]) -> list[sr.QualitativeEvaluation]:
    """Return a qualitative evaluation, with a private code, for each word that is not empty."""
    return [
        sr.QualitativeEvaluation(name, Code(word, PRIVATE, word))
        for name, word in words.items()
        if word
    ]


def position(quadrant: str, clock: float) -> list[sr.QualitativeEvaluation]:
    """Return qualitative evaluations of a finding's quadrant and clock position, where known."""
    return evaluations({QUADRANT: quadrant, CLOCK: None if isnan(clock) else f"{clock:g} o'clock"})


def lengths(sizes_mm: dict[Code, float]) -> Iterator[sr.Measurement]:
    """Yield a measurement for each length that is not NaN."""
    for name, mm in sizes_mm.items():
        if not isnan(mm):
            yield sr.Measurement(name, float(mm), codes.UCUM.Millimeter)


def structured_report(
    procedure: Code,
    findings: Sequence[Group | PlanarGroup | VolumetricGroup],
    evidence: Sequence[Dataset],
    coverage: Coverage,
    warnings: Iterable[str],
    uids: Uids,
) -> Dataset:
    """Return a study's report. Its patient and study are those of the first of `evidence`.

    `evidence` holds the headers of the source images. The report is flagged as partial if any part
    of the exam could not be read.
    """
    device = sr.DeviceObserverIdentifyingAttributes(OBSERVER_UID, name="breastcad")
    observer = sr.ObserverContext(codes.DCM.Device, device)
    report = sr.MeasurementReport(
        observation_context=sr.ObservationContext(observer_device_context=observer),
        procedure_reported=procedure,
        imaging_measurements=findings or [_summary(coverage, evidence[0], uids)],
    )
    content = report[0].ContentSequence
    content.insert(len(content) - 1, _image_library(evidence))
    for text in dict.fromkeys(filter(None, [*warnings, *coverage.unread, coverage.searched])):
        content.append(sr.TextContentItem(codes.DCM.Comment, text, CONTAINS))
    series = new_series(REPORT_SERIES, "findings", uids)
    return joining_study(
        evidence[0],
        lambda first: sr.Comprehensive3DSR(
            [first, *evidence[1:]], report[0], is_complete=not coverage.unread, **series
        ),
    )


def _image_library(images: Sequence[Dataset]) -> sr.ContainerContentItem:
    """List the images without highdicom's descriptors, which need tags that many headers lack."""
    library, group = (
        sr.ContainerContentItem(name, relationship_type=CONTAINS)
        for name in (codes.DCM.ImageLibrary, codes.DCM.ImageLibraryGroup)
    )
    group.ContentSequence = sr.ContentSequence(
        [
            sr.ImageContentItem(
                codes.SCT.Source, each.SOPClassUID, each.SOPInstanceUID, relationship_type=CONTAINS
            )
            for each in images
        ]
    )
    library.ContentSequence = sr.ContentSequence([group])
    return library


def _summary(coverage: Coverage, image: Dataset, uids: Uids) -> Group:
    name = "No finding in the images that were read" if coverage.unread else "No finding"
    summary = sr.QualitativeEvaluation(
        codes.DCM.CADProcessingAndFindingsSummary, coverage.outcome()
    )
    return Group(
        sr.TrackingIdentifier(uids("summary"), name if coverage.searched else NOT_READ.meaning),
        qualitative_evaluations=[summary],
        source_images=[sr.SourceImageForMeasurementGroup.from_source_image(image)],
    )
