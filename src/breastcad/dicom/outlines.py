"""Outlines as a DICOM segmentation, and a DICOM copy of a picture for them to lie on."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import cv2
import numpy as np
from highdicom import (
    AlgorithmIdentificationSequence,
    PixelMeasuresSequence,
    PlaneOrientationSequence,
    PlanePositionSequence,
    sc,
    seg,
)
from highdicom.color import CIELabColor
from numpy.typing import ArrayLike, NDArray
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from breastcad import __version__
from breastcad.dicom.sources import Uids, joining_study, new_series, single_value

YELLOW = CIELabColor(97, -22, 94)
CAPTURE_SERIES = 9100
SEGMENTATION_SERIES = 9200
VOLUME_ATTRIBUTES = (
    "FrameOfReferenceUID",
    "NumberOfFrames",
    "SharedFunctionalGroupsSequence",
    "PerFrameFunctionalGroupsSequence",
)


def describe_segment(number: int, name: str, kind: Code, uids: Uids) -> seg.SegmentDescription:
    algorithm = AlgorithmIdentificationSequence(
        "breastcad", codes.DCM.ArtificialIntelligence, __version__
    )
    return seg.SegmentDescription(
        segment_number=number,
        segment_label=name,
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=kind,
        algorithm_type=seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        algorithm_identification=algorithm,
        tracking_uid=uids("finding", name),
        tracking_id=name,
        display_color=YELLOW,
    )


def segmentation(
    image: Dataset,
    polygons: Sequence[NDArray[np.float64]],
    segments: Sequence[seg.SegmentDescription],
    pixel_mm: float,
    nth: int,
    uids: Uids,
) -> Dataset:
    """Return each polygon of pixels' (x, y), filled, as a segment on the `nth` image of a study."""
    masks = np.zeros((len(polygons), image.Rows, image.Columns), np.uint8)
    for mask, polygon in zip(masks, polygons, strict=True):
        cv2.fillPoly(mask, [polygon.round().astype(np.int32)], 1)
    planes = np.moveaxis(masks, 0, -1)[np.newaxis]
    kind, series = (
        seg.SegmentationTypeValues.BINARY,
        new_series(SEGMENTATION_SERIES + nth, "outlines", uids),
    )
    outlines = joining_study(
        as_projection(image),
        lambda source: seg.Segmentation(
            [source], planes, kind, segments, content_label="MASSES", **series
        ),
    )
    outlines.PatientOrientation = image.get("PatientOrientation")
    _place_in_space(outlines, image, pixel_mm, uids)
    return _finished(with_class_of(image, outlines), uids)


def _place_in_space(outlines: Dataset, image: Dataset, pixel_mm: float, uids: Uids) -> None:
    """Lay a projection's segmentation where viewers lay its image: at the origin, unturned.

    A mammogram has no place in the patient, but dcmqi and OHIF load no segmentation without one.
    """
    outlines.FrameOfReferenceUID = image.get("FrameOfReferenceUID") or uids(image.SOPInstanceUID)
    outlines.PositionReferenceIndicator = None
    shared = outlines.SharedFunctionalGroupsSequence[0]
    shared.PixelMeasuresSequence = PixelMeasuresSequence((pixel_mm, pixel_mm), 1, 1)
    shared.PlaneOrientationSequence = PlaneOrientationSequence("PATIENT", (1, 0, 0, 0, 1, 0))
    for frame in outlines.PerFrameFunctionalGroupsSequence:
        frame.PlanePositionSequence = PlanePositionSequence("PATIENT", (0, 0, 0))


def _finished(outlines: Dataset, uids: Uids) -> Dataset:
    """Replace the one UID that highdicom draws at random."""
    for item in (*outlines.DimensionOrganizationSequence, *outlines.DimensionIndexSequence):
        item.DimensionOrganizationUID = uids("dimensions", outlines.SeriesNumber)
    return outlines


def with_class_of(image: Dataset, result: Dataset) -> Dataset:
    """Return a result that was built on `as_projection(image)`, referring to the image's class."""
    for element in result.iterall():
        if element.keyword == "ReferencedSOPClassUID":
            element.value = image.SOPClassUID
    return result


def as_projection(image: Dataset) -> Dataset:
    """Return the header as a 2D image's. highdicom takes any tomosynthesis object for a volume."""
    if image.SOPClassUID != uid.BreastTomosynthesisImageStorage:
        return image
    copy = deepcopy(image)
    copy.SOPClassUID = uid.DigitalMammographyXRayImageStorageForPresentation
    for keyword in VOLUME_ATTRIBUTES:
        copy.pop(keyword, None)
    return copy


def volume_segmentation(
    slices: Sequence[tuple[Dataset, int | None]],
    labels: NDArray[np.uint16],
    steps_mm: ArrayLike,
    segments: Sequence[seg.SegmentDescription],
    uids: Uids,
) -> Dataset:
    """A label map on adjacent slices, each given as its file's header and its frame, if any.

    `steps_mm` are the moves in the patient from one slice, one row and one column to the next.
    """
    first, first_frame = slices[0]
    files = slices if first_frame is None else slices[:1]
    space = first.get("FrameOfReferenceUID") or uids("space")
    headers = [_with_geometry(header, np.asarray(steps_mm), space) for header, _ in files]
    positions = None
    if first_frame is not None:
        # A multi-frame file may hold every phase, so its frames' places need not be unique.
        frames = (header.PerFrameFunctionalGroupsSequence[frame] for header, frame in slices)
        positions = [PlanePositionSequence.from_sequence(f.PlanePositionSequence) for f in frames]
    outlines = joining_study(
        headers[0],
        lambda source: seg.Segmentation(
            [source, *headers[1:]],
            labels,
            seg.SegmentationTypeValues.BINARY,
            segments,
            plane_positions=positions,
            content_label="FINDINGS",
            **new_series(SEGMENTATION_SERIES + 1, "outlines", uids),
        ),
    )
    return _finished(outlines, uids)


def _with_geometry(header: Dataset, steps_mm: NDArray[np.float64], space: str) -> Dataset:
    """A copy with the volume's geometry. highdicom needs it whole and equal on every slice."""
    sizes = np.linalg.norm(steps_mm, axis=1)
    thickness, *spacing = sizes.round(8).tolist()
    orientation = (steps_mm / sizes[:, None])[[2, 1]].ravel().round(10).tolist()
    copy = deepcopy(header)
    copy.FrameOfReferenceUID = space
    if shared := copy.get("SharedFunctionalGroupsSequence"):
        shared[0].PixelMeasuresSequence = PixelMeasuresSequence(spacing, thickness, thickness)
        shared[0].PlaneOrientationSequence = PlaneOrientationSequence("PATIENT", orientation)
    else:
        copy.PixelSpacing, copy.ImageOrientationPatient = spacing, orientation
        copy.SliceThickness = copy.SpacingBetweenSlices = thickness
    return copy


def capture(
    pixels: NDArray[np.unsignedinteger[Any]],
    pixel_mm: float,
    patient: str,
    laterality: str,
    nth: int,
    uids: Uids,
) -> Dataset:
    """Return a PNG or JPEG as a secondary capture, pixel for pixel, in the study of `uids`."""
    image = sc.SCImage(
        pixels,
        photometric_interpretation="MONOCHROME2",
        bits_allocated=pixels.itemsize * 8,
        coordinate_system="PATIENT",
        study_instance_uid=uids("study"),
        patient_id=single_value(patient),
        laterality=laterality,
        pixel_spacing=(pixel_mm, pixel_mm),
        patient_orientation=("A", "F"),
        **new_series(CAPTURE_SERIES + nth, "copy", uids),
    )
    image.PatientOrientation = []  # highdicom wants one, but a picture does not say.
    return image
