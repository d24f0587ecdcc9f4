"""This module builds DICOM segmentations, and DICOM copies of PNG or JPEG images to carry them."""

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
    """Return the description of the segment that holds one finding. `number` counts from 1."""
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
    """Return a DICOM segmentation of a 2D image, with one segment for each filled polygon.

    A polygon's vertices are (x, y) pixel indices. `nth` is the image's number among the patient's,
    which is added to the series number.
    """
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
    """Place a 2D segmentation where viewers place its image: at the origin, without rotation.

    A mammogram has no position in patient coordinates, but dcmqi and OHIF load no segmentation
    without one.
    """
    outlines.FrameOfReferenceUID = image.get("FrameOfReferenceUID") or uids(image.SOPInstanceUID)
    outlines.PositionReferenceIndicator = None
    shared = outlines.SharedFunctionalGroupsSequence[0]
    shared.PixelMeasuresSequence = PixelMeasuresSequence((pixel_mm, pixel_mm), 1, 1)
    shared.PlaneOrientationSequence = PlaneOrientationSequence("PATIENT", (1, 0, 0, 0, 1, 0))
    for frame in outlines.PerFrameFunctionalGroupsSequence:
        frame.PlanePositionSequence = PlanePositionSequence("PATIENT", (0, 0, 0))


def _finished(outlines: Dataset, uids: Uids) -> Dataset:
    """Replace the one UID that highdicom draws at random with a reproducible one."""
    for item in (*outlines.DimensionOrganizationSequence, *outlines.DimensionIndexSequence):
        item.DimensionOrganizationUID = uids("dimensions", outlines.SeriesNumber)
    return outlines


def with_class_of(image: Dataset, result: Dataset) -> Dataset:
    """Restore the image's SOP class in the references of a result built on `as_projection(image)`.

    The result is changed in place, and returned.
    """
    for element in result.iterall():
        if element.keyword == "ReferencedSOPClassUID":
            element.value = image.SOPClassUID
    return result


def as_projection(image: Dataset) -> Dataset:
    """Return the header of a 2D image in a form that highdicom treats as 2D.

    highdicom takes any tomosynthesis object for a volume, so such a header is copied and given the
    SOP class of a mammogram. Any other header is returned as it is.
    """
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
    """Return a DICOM segmentation of a label volume on adjacent slices.

    Args:
        slices: For each slice, its file's header and its frame index from 0. The index is None
            unless the file is a multi-frame one.
        labels: Each voxel's segment number, or 0, as [slice, row, column].
        steps_mm: The vectors in patient coordinates from one slice, one row and one column to the
            next.
        segments: The description of each segment.
        uids: The generator of the segmentation's UIDs.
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
    """Return a copy of the header with the volume's frame of reference, spacing and orientation.

    highdicom needs these to be complete, and equal on every slice.
    """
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
    """Return the unchanged pixels of a PNG or JPEG as a DICOM secondary capture.

    Its study's UID comes from `uids`. `nth` is the image's number among the patient's.
    """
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
    image.PatientOrientation = []  # highdicom requires one, but a PNG or JPEG has none.
    return image
