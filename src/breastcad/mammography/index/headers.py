"""This module reads what pairing needs from a DICOM header, wherever the vendor put it."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

from pydicom import Dataset, uid

from breastcad.dicom.attributes import Attributes, DecodedHeader
from breastcad.mammography.index.manifest import (
    LARGEST_PIXEL_MM,
    SMALLEST_PIXEL_MM,
    Laterality,
    View,
    is_image_size,
)

SPACING_TAGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
DATE_TAGS = ("StudyDate", "AcquisitionDate", "SeriesDate", "ContentDate")
SIDE_TAGS = ("ImageLaterality", "FrameLaterality", "Laterality")
TEXT_TAGS = (
    "ViewPosition",
    "SeriesDescription",
    "AcquisitionDeviceProcessingDescription",
    "ViewName",
    "PatientOrientation",
    "ImageComments",
    "ProtocolName",
)
"""These tags may name the side and the view in words. The first that names them is used."""
GROUP_TAGS = ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
OTHER_TAGS = (
    "AcquisitionTime ContentTime InstanceNumber PatientAge SOPClassUID SOPInstanceUID "
    "StudyInstanceUID Modality ImageType BodyPartExamined ViewCodeSequence PresentationIntentType "
    "EstimatedRadiographicMagnificationFactor PaddleDescription Rows NumberOfFrames PartialView "
    "Columns QualityControlImage SpatialResolution"
).split()
KEYWORDS = (*SPACING_TAGS, *DATE_TAGS, *SIDE_TAGS, *TEXT_TAGS, *GROUP_TAGS, *OTHER_TAGS)
FRAME_GROUPS = (
    "FrameAnatomySequence",
    "PixelMeasuresSequence",
    "FrameVOILUTSequence",
    "PixelValueTransformationSequence",
    "PatientOrientationInFrameSequence",
)

SIDES: dict[str, Laterality] = {"L": "L", "LEFT": "L", "R": "R", "RIGHT": "R"}
VIEW_CODES: dict[str, View] = {
    "R-10242": "CC",
    "399162004": "CC",
    "R-10226": "MLO",
    "399368009": "MLO",
}
"""These are the old and new SNOMED codes of the views, from DICOM's context group 4014."""
FOR_PRESENTATION = uid.DigitalMammographyXRayImageStorageForPresentation
RADIOGRAPHS = ("CR", "DX", "DR", "RG", "OT", "SC", "")
"""Mammograms are also stored under these modalities, besides MG."""
OTHER_MODALITIES = ("MR", "CT", "US", "PT", "NM")
GENERAL_POSITIONS = ("", "AP", "PA", "LL", "RL")
"""A general X-ray plate reader writes these as ViewPosition, whatever the plate shows."""
IMPLANT_DISPLACED = ("R-102D5", "399209000")
NAMED_VIEW = re.compile(
    r"\b(?:(?P<side>L|R|LEFT|RIGHT) ?)?"
    r"(?:(?P<cc>CC|CRANIO ?CAUDAL)|MLO|MEDIO ?LATERAL OBLIQUE)(?: ?ID)?\b"
)
NO_CODE = Dataset()
PUNCTUATION = re.compile(r"[\W_]+")
NAMED_SIDE = re.compile(r"\b(?:L|R|LEFT|RIGHT)\b")
NAMED_DISPLACED = re.compile(r"(CC|MLO) ?ID\b|DISPLACED|EKLUND")
OTHER_VIEW = "a view other than CC and MLO"
MIN_MAGNIFICATION = 1.3
"""A contact view is enlarged by up to 1.1, and a magnification view by 1.5 or more."""
MAX_PIXEL_STRETCH = 0.02
BIOPSY = re.compile(r"STEREO_|TOMO_SCOUT|(PRE|POST)FIRE|POSTBIOPSY|POSTMARKER")
"""These values of ImageType belong to a biopsy (DICOM PS3.3 C.8.11.7.1.4)."""
IODINE_TYPE = re.compile(r"SUBTRACT|RECOMBINED|ADDITION|IODINE")
NAMED_IODINE = re.compile(r"\b(RECOMBINED|SUBTRACT(ED|ION)|IODINE|DES)\b")
"""DES is GE's name for a dual-energy subtraction."""
PROCESSING_TAGS = ("SeriesDescription", "AcquisitionDeviceProcessingDescription")


class MammogramHeader(NamedTuple):
    """A MammogramHeader holds the facts about one file that pairing uses.

    A file that is not DICOM, or has a blank header, has the defaults.
    """

    is_mammogram: bool = False
    modality: str = ""
    laterality: Laterality | None = None
    view: View | None = None
    implant_displaced: bool = False
    study: str = ""
    instance: str = ""
    day: str = ""
    """The date of the visit is written as YYYY-MM-DD, or is empty if it is unknown."""
    age: int | None = None
    pixel_mm: float | None = None
    resolution_mm: float | None = None
    """This is the tag SpatialResolution, where film digitisers put their pixel size."""
    may_be_slice: bool = False
    """This is true of a one-frame tomosynthesis object that is not labelled synthetic 2D."""
    is_partial: bool = False
    """This is true if the header says that the image shows only part of the breast."""
    preference: tuple[int | str, ...] = ()
    """If a visit has several images of one view, the one with the greatest value is used."""
    special: str = ""
    """This says why the image is not a screening view, or is empty if it is one.

    A special view says nothing of when the woman was last screened.
    """
    unfit: str = ""
    """This says why a screening view cannot be used, or is empty if it can."""

    @property
    def is_exposure(self) -> bool:
        """Return whether this is an exposure for presentation, not a copy or synthetic image."""
        return all(self.preference[:3])  # These are the first three tests of `_preference`.

    @property
    def other_kind(self) -> str:
        """Return why this is not a standard screening image, or "" if it is one."""
        return self.special or self.unfit

    @property
    def lacking(self) -> str:
        """Return the name of the first fact that pairing needs and the header lacks, or ""."""
        size = self.pixel_mm or self.resolution_mm
        needed = {"side": self.laterality, "view": self.view, "square pixel size": size}
        return next((name for name, value in needed.items() if not value), "")


def describe(data_set: Dataset) -> dict[str, Any]:
    """Return the fields of a file's `MammogramHeader`."""
    header = DecodedHeader(data_set)
    if (
        "Rows" not in data_set
        and data_set.file_meta.get("MediaStorageSOPClassUID") == FOR_PRESENTATION
    ):
        raise EOFError  # pydicom takes a header that is cut short for a whole one.
    modality, study = _text(header, "Modality"), _text(header, "StudyInstanceUID")
    if modality not in ("MG", *RADIOGRAPHS):
        return MammogramHeader(modality=modality, study=study)._asdict()
    if any(map(header.get, GROUP_TAGS)):
        hoist_functional_groups(data_set)
        header = DecodedHeader(data_set)
    view, age = _view(header), re.fullmatch(r"(\d+)Y", _text(header, "PatientAge"))
    about = " ".join([_text(header, "BodyPartExamined"), *_descriptions(header)])
    return MammogramHeader(
        is_mammogram=modality == "MG" or bool(view or re.search("BREAST|MAMM", about)),
        modality=modality,
        laterality=laterality(header),
        view=view,
        implant_displaced=_is_displaced(header),
        study=study,
        instance=_text(header, "SOPInstanceUID"),
        day=_day(header),
        age=int(age[1]) if age else None,
        pixel_mm=pixel_size(header),
        resolution_mm=pixel_size(header, ("SpatialResolution",)),
        may_be_slice=_is_lone_frame(header) and "GENERATED_2D" not in _text(header, "ImageType"),
        is_partial=_text(header, "PartialView") == "YES",
        preference=_preference(header),
        special=_special(header, view),
        unfit=_unfit(header),
    )._asdict()


def hoist_functional_groups(header: Dataset) -> None:
    """Copy the functional groups of a one-frame object to the header's top level, in place.

    That is where other images keep these attributes. An object with more frames is left alone.
    """
    if _frames(header) > 1:
        return
    for groups in (groups for tag in GROUP_TAGS for groups in header.get(tag) or ()):
        for item in (item for tag in FRAME_GROUPS for item in groups.get(tag) or ()):
            header.update(item)


def pixel_size(header: Attributes, tags: tuple[str, ...] = SPACING_TAGS) -> float | None:
    """Return the pixel size in mm from the first of `tags` that holds a plausible one.

    A size that gives the image a possible length is preferred to one that does not. The result is
    None if no tag holds a plausible size, or if the pixels are not square.
    """
    if not any(map(header.get, tags)):
        return None
    longest_px = max(int(header.get(tag) or 0) for tag in ("Rows", "Columns"))
    stated = (re.findall(r"[\d.]+(?:E-?\d+)?", _text(header, tag)) for tag in tags)
    believable = [
        sides
        for sides in (list(map(float, texts)) for texts in stated if texts)
        if SMALLEST_PIXEL_MM <= min(sides) <= max(sides) <= LARGEST_PIXEL_MM
    ]
    if not believable:
        return None
    sides = max(believable, key=lambda sides: is_image_size(sides[0] * longest_px))
    return sides[0] if max(sides) / min(sides) - 1 <= MAX_PIXEL_STRETCH else None


def laterality(header: Attributes) -> Laterality | None:
    """Return the breast's side from its tags, or from the descriptions if those tags are empty."""
    if tagged := next(filter(None, (_text(header, tag) for tag in SIDE_TAGS)), ""):
        return SIDES.get(tagged)
    for words in _descriptions(header):
        named = {view["side"] for view in NAMED_VIEW.finditer(words) if view["side"]}
        if len(sides := {SIDES[side] for side in named or NAMED_SIDE.findall(words)}) == 1:
            return sides.pop()
    return None


def months_between(earlier: str, later: str) -> int:
    """Return the number of whole calendar months between two dates written as YYYY-MM-DD."""
    first, last = date.fromisoformat(earlier), date.fromisoformat(later)
    return (last.year - first.year) * 12 + last.month - first.month - (last.day < first.day)


def _text(header: Attributes, tag: str) -> str:
    return str(header.get(tag) or "").strip().upper()


def _words(header: Attributes, tag: str) -> str:
    return PUNCTUATION.sub(" ", text) if (text := _text(header, tag)) else ""


def _descriptions(header: Attributes) -> Iterator[str]:
    for tag in TEXT_TAGS:
        # A proper PatientOrientation is two directions, whose L and R name no breast.
        if tag != "PatientOrientation" or isinstance(header.get(tag), str):
            yield _words(header, tag)


def _frames(header: Attributes) -> int:
    return int(header.get("NumberOfFrames") or 1)


def _view_code(header: Attributes) -> Attributes:
    codes: list[Attributes] = header.get("ViewCodeSequence") or [NO_CODE]
    return codes[0]


def _modifiers(header: Attributes) -> list[Attributes]:
    return list(_view_code(header).get("ViewModifierCodeSequence") or ())


def _states_view(header: Attributes) -> bool:
    position, code = _text(header, "ViewPosition"), _text(_view_code(header), "CodeValue")
    return position not in GENERAL_POSITIONS or bool(code)


def _view(header: Attributes) -> View | None:
    code = _view_code(header)
    if (position := _words(header, "ViewPosition")) not in GENERAL_POSITIONS:
        return _only_view([NAMED_VIEW.fullmatch(position)])
    if value := _text(code, "CodeValue"):
        meaning = NAMED_VIEW.fullmatch(_words(code, "CodeMeaning"))
        return VIEW_CODES.get(value) or _only_view([meaning])
    named = (_only_view(list(NAMED_VIEW.finditer(words))) for words in _descriptions(header))
    return next((view for view in named if view), None)


def _only_view(matches: list[re.Match[str] | None]) -> View | None:
    """Return the view if the matches name only one. A protocol may list both views."""
    views: set[View] = {"CC" if match["cc"] else "MLO" for match in matches if match}
    return views.pop() if len(views) == 1 else None


def _is_displaced(header: Attributes) -> bool:
    coded = any(_text(each, "CodeValue") in IMPLANT_DISPLACED for each in _modifiers(header))
    meanings = [_words(each, "CodeMeaning") for each in _modifiers(header)]
    return coded or any(map(NAMED_DISPLACED.search, [*meanings, *_descriptions(header)]))


def _day(header: Attributes) -> str:
    for tag in DATE_TAGS:
        try:
            return date.fromisoformat(_text(header, tag).replace(".", "")).isoformat()
        except ValueError:
            continue
    return ""


def _special(header: Attributes, view: View | None) -> str:
    """Return why the image is not a screening view, or "" if it is one."""
    for modifier in _modifiers(header):
        meaning = _text(modifier, "CodeMeaning")
        if _text(modifier, "CodeValue") not in IMPLANT_DISPLACED and "DISPLACED" not in meaning:
            return f"a special view ({meaning.lower()})"
    if float(header.get("EstimatedRadiographicMagnificationFactor") or 1) >= MIN_MAGNIFICATION:
        return "a magnification view"
    tags = ("PaddleDescription", *PROCESSING_TAGS)
    if any(re.search(r"(?<![A-Z])(SPOT|MAG(?![A-Z])|MAGNIF)", _text(header, tag)) for tag in tags):
        return "a spot or magnification view"
    if BIOPSY.search(_text(header, "ImageType")):
        return "an image of a biopsy"
    if _text(header, "QualityControlImage") == "YES":
        return "a quality control image"
    if not view and _states_view(header):
        return OTHER_VIEW
    return ""


def _is_lone_frame(header: Attributes) -> bool:
    is_tomosynthesis = header.get("SOPClassUID") == uid.BreastTomosynthesisImageStorage
    return bool(is_tomosynthesis and header.get("NumberOfFrames") == 1)


def _unfit(header: Attributes) -> str:
    """Return why this type of image cannot be searched, or "" if it can."""
    kind, image_type = header.get("SOPClassUID"), _text(header, "ImageType")
    if kind == uid.BreastTomosynthesisImageStorage:
        is_flat = _is_lone_frame(header) and "PROJ" not in image_type
    else:
        # TOMO_2D is a vendor's word for the flat image of a visit that also had tomosynthesis.
        named_flat = re.search("(GENERATED|TOMO)_2D", image_type)
        is_flat = bool(named_flat) or not re.search("TOMO|VOLUME", image_type)
    if not is_flat:
        return "tomosynthesis"
    described = " ".join(_words(header, tag) for tag in PROCESSING_TAGS)
    if IODINE_TYPE.search(image_type) or (
        "LOW_ENERGY" not in image_type and NAMED_IODINE.search(described)
    ):
        return "a contrast subtraction"
    if "HIGH_ENERGY" in image_type:
        return "the high-energy image of a contrast exam"
    if (
        kind == uid.DigitalMammographyXRayImageStorageForProcessing
        or _text(header, "PresentationIntentType") == "FOR PROCESSING"
    ):
        return "a raw image (FOR PROCESSING)"
    return ""


def _preference(header: Attributes) -> tuple[int | str, ...]:
    """Return a key that is greatest for the best of a visit's images of one view.

    A complete, real exposure is preferred to its substitutes, and a repeat to the first exposure.
    """
    return (
        _frames(header) == 1,
        header.get("SOPClassUID") == FOR_PRESENTATION,
        "GENERATED_2D" not in _text(header, "ImageType") and not _is_lone_frame(header),
        _text(header, "PartialView") != "YES",
        _text(header, "AcquisitionTime") or _text(header, "ContentTime"),
        int(header.get("InstanceNumber") or 0),
    )
