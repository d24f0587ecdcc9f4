"""The source images that DICOM results refer to, and the series that the results form."""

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
    """A source of UIDs that are equal for equal results, so that a PACS stores those once."""

    key: str = ""

    def within(self, *facts: object) -> "Uids":
        """Return the source for a part of the results that also depends on these JSON values."""
        return Uids(digest_of([self.key, facts]))

    def __call__(self, *facts: object) -> str:
        return f"2.25.{uuid5(NAMESPACE_OID, self.within(*facts).key).int}"


@contextmanager
def without_warnings() -> Iterator[None]:
    """pydicom's warnings quote the value at fault, which may be a name or a birth date."""
    with warnings.catch_warnings(action="ignore"):
        yield


def source_header(path: str | Path) -> Dataset:
    return dcmread(path, stop_before_pixels=True)


def joining_study(image: Dataset, build: Callable[[Dataset], Dataset]) -> Dataset:
    """What `build` makes from `image`, with its patient and study exactly, as a PACS needs.

    highdicom is shown none of them: it refuses values that anonymisers drop or mangle, and would
    quote a name or a birth date in its message.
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
    """`text` with a slash for each backslash, which would split it into several DICOM values."""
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
