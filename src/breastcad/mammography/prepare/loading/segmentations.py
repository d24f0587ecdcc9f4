"""This module reads one segment of a DICOM segmentation as a mask of its mammogram."""

import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread, uid

from breastcad.dicom.pixels import fail_if_unreachable, read_pixels
from breastcad.errors import UnusableError
from breastcad.mammography.index.manifest import ImageSource, MaskMark

LABEL_MAP_STORAGE = "1.2.840.10008.5.1.4.1.1.66.7"
ANATOMY = re.compile(r"(left |right |whole )?breast( tissue)?|.*(gland|muscle|pectoral|nipple).*")


def is_segmentation(source: ImageSource) -> bool:
    return _header(source).get("SOPClassUID") in (uid.SegmentationStorage, LABEL_MAP_STORAGE)


def read_segment(mark: MaskMark, image: ImageSource | None) -> NDArray[np.uint8]:
    """Return a mask that is 1 inside the mark's segment and 0 elsewhere.

    `image` is the mammogram if that is a DICOM file, or else None. Frames that refer to other
    images are left out, and a segmentation that refers only to other images is refused.
    """
    header, stored = read_pixels(mark.source.path)
    frames = stored.reshape(-1, *stored.shape[-2:])
    number, instance = _segment_number(header, mark), image and _header(image).get("SOPInstanceUID")
    inside, drawn_on = np.zeros(frames.shape[1:], bool), set()
    for index, frame in enumerate(frames):
        sources = {
            item.get("ReferencedSOPInstanceUID")
            for derivation in _group(header, index, "DerivationImageSequence")
            for item in derivation.get("SourceImageSequence") or ()
        }
        drawn_on |= sources
        if not (instance and sources) or instance in sources:
            inside |= _inside(header, index, frame, number)
    if image and instance and drawn_on and instance not in drawn_on:
        raise UnusableError(
            f"The segmentation {mark.source.name} was drawn on another image than {image.name}. "
            "Check the row's laterality and view, or add the image that it was drawn on."
        )
    return inside.view(np.uint8)


def _inside(header: Dataset, index: int, frame: NDArray[Any], number: int) -> Any:
    if header.get("SegmentationType") == "LABELMAP":
        return frame == number
    items = _group(header, index, "SegmentIdentificationSequence")
    is_segment = any(item.get("ReferencedSegmentNumber") == number for item in items)
    return is_segment and frame >= (header.get("MaximumFractionalValue") or 1) / 2


def _group(header: Dataset, index: int, keyword: str) -> list[Dataset]:
    per_frame = list(header.get("PerFrameFunctionalGroupsSequence") or ())[index : index + 1]
    groups = [*per_frame, *(header.get("SharedFunctionalGroupsSequence") or ())]
    return next((list(group[keyword].value) for group in groups if keyword in group), [])


def _segment_number(header: Dataset, mark: MaskMark) -> int:
    labels = {
        number: str(segment.get("SegmentLabel") or "")
        for segment in header.get("SegmentSequence") or ()
        if (number := int(segment.get("SegmentNumber") or 0))
    }
    if wanted := mark.segment.casefold().removesuffix(".0"):
        chosen = [n for n, label in labels.items() if wanted in (label.casefold(), str(n))]
    else:
        is_mass = len(labels) == 1 and not ANATOMY.fullmatch(min(labels.values()).casefold())
        chosen = list(labels) if is_mass else []
    if len(chosen) != 1:
        listed = ", ".join(f"{number} ({label})" for number, label in labels.items())
        raise UnusableError(
            f"The segmentation {mark.source.name} has the segments {listed}. Give the mass's "
            "number or label in a column named segment, with a row for each mass."
        )
    return chosen[0]


def _header(source: ImageSource) -> Dataset:
    try:
        with fail_if_unreachable(source.path):
            tags = ["SOPClassUID", "SOPInstanceUID"]
            return dcmread(source.path, stop_before_pixels=True, specific_tags=tags)
    except (EOFError, OSError, ValueError, NotImplementedError, struct.error):
        return Dataset()  # Decoding the file then says what is wrong with it.
