"""This module reads an MR file's DICOM header into one `Frame` for each image in the file."""

import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from math import isfinite
from typing import Any

from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.multival import MultiValue
from pydicom.tag import Tag

from breastcad.dicom.index import PIXEL_DATA, PLAIN_SYNTAXES, Header, Reader
from breastcad.io.files import File
from breastcad.mri.index.manifest import CUT_SHORT, Frame

CLOCKS = ("FrameAcquisitionDateTime", "AcquisitionTime", "AcquisitionDateTime", "ContentTime")
KEYWORDS = """
    Modality StudyInstanceUID StudyDate Manufacturer ManufacturerModelName BodyPartExamined
    SeriesInstanceUID SeriesNumber SeriesDescription ImageType FrameType
    ScanOptions SpectrallySelectedSuppression SpectrallySelectedExcitation
    ScanningSequence EchoPulseSequence RepetitionTime FlipAngle EchoTime EffectiveEchoTime
    FrameAcquisitionDateTime AcquisitionTime AcquisitionDateTime ContentTime SeriesTime TriggerTime
    TemporalPositionIdentifier TemporalPositionIndex AcquisitionNumber
    SOPInstanceUID InstanceNumber InStackPositionNumber NumberOfFrames
    ImagePositionPatient ImageOrientationPatient PixelSpacing Rows Columns PhotometricInterpretation
    BitsAllocated BitsStored PixelRepresentation RescaleSlope RescaleIntercept
""".split()
PHILIPS_CREATOR = "Philips MR Imaging DD 001"
PHILIPS_SLOPES = {0x2005_0010 + block: 0x2005_100E + 0x100 * block for block in range(6)}
"""This maps the creator tag of each private block that Philips may use to its scale slope tag."""
PHILIPS_TAGS = [*PHILIPS_SLOPES, *PHILIPS_SLOPES.values()]
SHARED, PER_FRAME = "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"
ASCII_VRS = {"CS", "DA", "DS", "DT", "IS", "TM", "UI"}
WANTED = {int(Tag(keyword)): (keyword, dictionary_VR(keyword)) for keyword in KEYWORDS}


def frames_of(header: Header) -> list[Frame]:
    """Rebuild a file's frames from the cached values that `describe` returned.

    The cache is JSON, which stores the tuple `Frame.uncompressed` as a list.
    """
    return [
        Frame._make((header.file, *values, uncompressed and tuple(uncompressed)))
        for *values, uncompressed in header.facts.get("frames", ())
    ]


def describe(header: Dataset) -> dict[str, Any]:
    """Return the values to cache for a DICOM header: those of each `Frame`, without its file.

    The result is empty if the header names no series, or is of an MR image without a size.
    """
    tags = _texts(header) | _scale_slope(header)
    is_mr = tags.get("Modality") == "MR"
    if "SeriesInstanceUID" not in tags or (is_mr and "Columns" not in tags):
        return {}
    if not is_mr or PER_FRAME not in header:
        return {"frames": [_frame(header, tags, None)[1:]]}
    for shared in header.get(SHARED, ()):
        tags |= _group_texts(shared)
    frames = (
        _frame(header, tags | {"InstanceNumber": str(index + 1)} | _group_texts(group), index)
        for index, group in enumerate(header[PER_FRAME].value)
    )
    return {"frames": [frame[1:] for frame in frames]}


READER = Reader(3, (*KEYWORDS, *PHILIPS_TAGS, SHARED, PER_FRAME, "PixelData"), describe)


def _texts(dataset: Dataset) -> dict[str, str]:
    """Return the values of the wanted tags as text, by keyword, leaving out empty ones.

    Most are decoded straight from their bytes, because pydicom's conversion is slow.
    """
    texts = {}
    for tag, element in list(dataset.items()):
        keyword, vr = WANTED.get(int(tag), ("", ""))
        if vr in ASCII_VRS and isinstance(element.value, bytes):
            texts[keyword] = element.value.decode("latin-1").strip(" \0")
        elif vr == "US" and isinstance(element, RawDataElement) and element.is_little_endian:
            texts[keyword] = str(int.from_bytes(element.value or b"", "little"))
        elif keyword and (value := dataset[tag].value) is not None:
            many = isinstance(value, MultiValue)
            texts[keyword] = "\\".join(map(str, value)) if many else str(value)
    return {keyword: text for keyword, text in texts.items() if text}


def _group_texts(group: Dataset) -> dict[str, str]:
    """Return the values in an enhanced file's functional group, as `_texts` does for a header."""
    texts: dict[str, str] = {}
    for macro in (element for element in group if element.VR == "SQ"):
        for item in macro.value:
            texts |= _scale_slope(item) if macro.is_private else _texts(item)
    return texts


def _scale_slope(dataset: Dataset) -> dict[str, str]:
    """Return Philips' private scale slope under the key "ScaleSlope", if the dataset has it.

    Anonymisers may remove the tag's private creator, or lose its value representation.
    """
    for creator, tag in PHILIPS_SLOPES.items():
        if (element := dataset.get_item(tag)) is None:
            continue
        name = dataset[creator].value if creator in dataset else PHILIPS_CREATOR
        if PHILIPS_CREATOR in str(name):
            value = element.value
            if isinstance(value, bytes) and len(value) == struct.calcsize("f"):
                is_little = getattr(element, "is_little_endian", True)
                (value,) = struct.unpack("<f" if is_little else ">f", value)
            return {"ScaleSlope": str(value)}
    return {}


def _frame(header: Dataset, tags: Mapping[str, str], index: int | None) -> Frame:
    def text(*keywords: str) -> str:
        return next(filter(None, map(tags.get, keywords)), "")

    def number(*keywords: str, default: float = 0) -> float:
        return (_numbers(text(*keywords)) or [default])[0]

    counters = ("InstanceNumber", "InStackPositionNumber")
    size = [int(number("Rows")), int(number("Columns"))]
    fault, uncompressed = _storage(header, tags, size[0] * size[1], index)
    return Frame(
        file=File("", 0, 0),
        fault=fault,
        study=text("StudyInstanceUID"),
        date=text("StudyDate"),
        scanner=f"{text('Manufacturer')} {text('ManufacturerModelName')}".strip(),
        series=text("SeriesInstanceUID"),
        modality=text("Modality"),
        body_part=text("BodyPartExamined"),
        number=int(number("SeriesNumber")),
        description=text("SeriesDescription"),
        is_colour=text("PhotometricInterpretation").startswith(("RGB", "YBR", "PALETTE")),
        image_type=text("FrameType", "ImageType"),
        options="\\".join(filter(None, [text("ScanOptions"), _spectral_option(tags)])),
        sequence=text("ScanningSequence", "EchoPulseSequence"),
        repetition_ms=number("RepetitionTime"),
        echo_ms=number("EchoTime", "EffectiveEchoTime"),
        flip_degrees=number("FlipAngle"),
        clock_s=_seconds(text(*CLOCKS, "SeriesTime")),
        moment=[
            number("TemporalPositionIndex", "TemporalPositionIdentifier"),
            number("TriggerTime"),
            number("AcquisitionNumber"),
        ],
        instance=int(number(*(counters if index is None else counters[::-1]))),
        position=_numbers(text("ImagePositionPatient")),
        orientation=_numbers(text("ImageOrientationPatient")),
        spacing=_numbers(text("PixelSpacing")),
        size=size,
        frame_count=int(number("NumberOfFrames", default=1)),
        sop_uid=text("SOPInstanceUID"),
        frame=index,
        uncompressed=uncompressed,
        slope=number("RescaleSlope", default=1),
        intercept=number("RescaleIntercept"),
        scale=max(number("ScaleSlope") * number("RescaleSlope", default=1), 0),
    )


def _storage(
    header: Dataset, tags: Mapping[str, str], pixels: int, index: int | None
) -> tuple[str, tuple[int, str, int] | None]:
    """Return the `fault` and `uncompressed` fields of frame `index`, which has `pixels` pixels."""
    element = header.get_item(PIXEL_DATA, keep_deferred=True)
    if not isinstance(element, RawDataElement):
        return CUT_SHORT, None
    photometric = tags.get("PhotometricInterpretation", "MONOCHROME2")
    if photometric != "MONOCHROME2":
        return f"is {photometric}, and not MONOCHROME2", None
    is_uncompressed = header.file_meta.get("TransferSyntaxUID") in PLAIN_SYNTAXES.values()
    if not is_uncompressed or tags.get("BitsAllocated") != "16":
        return "", None
    if element.length != 2 * pixels * int(tags.get("NumberOfFrames", 1)):
        return "holds another number of pixels than its header says", None
    kind = "<i2" if tags.get("PixelRepresentation") == "1" else "<u2"
    offset = element.value_tell + 2 * pixels * (index or 0)
    return "", (offset, kind, int(tags.get("BitsStored", 16)))


def _spectral_option(tags: Mapping[str, str]) -> str:
    """Return the classic ScanOptions code for fat suppression that is stated in other tags.

    Enhanced files and Philips' headers state it in the spectral selection tags.
    """
    if tags.get("SpectrallySelectedExcitation") == "WATER":
        return "WE"
    return "FS" if "FAT" in tags.get("SpectrallySelectedSuppression", "") else ""


@lru_cache(maxsize=4096)
def _numbers(text: str) -> list[float]:
    with suppress(ValueError):
        numbers = [float(part) for part in text.split("\\")]
        if all(map(isfinite, numbers)):
            return numbers
    return []


def _seconds(text: str) -> float | None:
    """Return the seconds since midnight in a DICOM time or date-time, or None if it has none."""
    clock = re.fullmatch(r"(?:\d{8})?(\d\d):?(\d\d):?(\d\d(?:\.\d*)?)?(?:[+-]\d{4})?", text)
    return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3] or 0) if clock else None
