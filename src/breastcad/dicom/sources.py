"""This module ties DICOM results to their source images' study, and gives them series and UIDs."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from pydicom import DataElement, Dataset, dcmread
from pydicom.datadict import dictionary_VR

from breastcad import __version__
from breastcad.io.files import digest_of

IDENTITY = (
    "AccessionNumber",
    "PatientBirthDate",
    "PatientID",
    "PatientName",
    "PatientSex",
    "ReferringPhysicianName",
    "StudyDate",
    "StudyID",
    "StudyTime",
)


@dataclass(frozen=True)
class Uids:
    """A Uids derives UIDs from facts about a result, so that a PACS stores equal results once.

    Call it with JSON values to get a UID. The same key and values always give the same UID.
    """

    key: str = ""

    def within(self, *facts: object) -> "Uids":
        """Return the generator for a part of the results that also depends on these JSON values."""
        return Uids(digest_of([self.key, facts]))

    def __call__(self, *facts: object) -> str:
        return f"2.25.{uuid5(NAMESPACE_OID, self.within(*facts).key).int}"


@contextmanager
def without_warnings() -> Iterator[None]:
    """Silence warnings, since pydicom's quote the faulty value, which may identify a patient."""
    with warnings.catch_warnings(action="ignore"):
        yield


def source_header(path: str | Path) -> Dataset:
    return dcmread(path, stop_before_pixels=True)


def joining_study(image: Dataset, build: Callable[[Dataset], Dataset]) -> Dataset:
    """Return `build(image)`, with the image's exact patient and study attributes, as a PACS needs.

    `build` receives a copy whose `IDENTITY` attributes are empty, and they are restored in its
    result. highdicom refuses values that anonymisers drop or mangle, and would quote a name or a
    birth date in its message.
    """
    nameless = deepcopy(image)
    for keyword in IDENTITY:
        nameless[keyword] = DataElement(keyword, dictionary_VR(keyword), None)
    result = build(nameless)
    for keyword in filter(image.__contains__, IDENTITY):
        result[keyword] = image[keyword]
    if result["PatientID"].VM > 1:
        result.add_new("PatientID", "LO", single_value("\\".join(image.PatientID)))
    return result


def single_value(text: str) -> str:
    """Replace each backslash, which would split `text` into several DICOM values, with a slash."""
    return text.replace("\\", "/")


def new_series(number: int, content: str, uids: Uids) -> dict[str, Any]:
    """Return highdicom's arguments for an object that is a new series of its own."""
    return {
        "series_instance_uid": uids("series", number),
        "series_number": number,
        "series_description": f"breastcad {content} (research only)",
        "sop_instance_uid": uids("instance", number),
        "instance_number": 1,
        "manufacturer": "breastcad",
        "manufacturer_model_name": "breastcad",
        "software_versions": __version__,
        "device_serial_number": "none",
        "specific_character_set": "ISO_IR 192",
    }
