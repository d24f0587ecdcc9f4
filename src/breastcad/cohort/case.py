"""A case: one MRI scan, or one mammogram with its prior."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from breastcad.io.records import Record

UNREAD = "Could not be read"


class Case(Record, frozen=True):
    """What the cohort, the folds and a model need to know of a case. A branch may add to it."""

    patient: str
    name: str
    """A scan's StudyInstanceUID, or the name of a pair's folder."""
    was_read: bool
    """Whether its marks are a radiologist's whole answer. Unmarked is not normal."""
    lesions: int
    phantom: bool = False
    fingerprints: Sequence[str] = ()
    """Of its StudyInstanceUID and, once it is prepared, of its source pixels."""

    @property
    def is_located(self) -> bool:
        """Whether it was read and all its lesions are marked, so that a finding can be false."""
        return self.was_read

    @property
    def has_lesion(self) -> bool:
        """Whether it is known to have a lesion, marked or not."""
        return self.was_read and (self.lesions > 0 or not self.is_located)


class Note(NamedTuple):
    """An exclusion or a warning. Without a `case` it concerns a patient, or else the archive."""

    patient: str
    reason: str
    case: str = ""


def fingerprint(secret: bytes) -> str:
    """A one-way hash by which a study is recognised, from its UID or its pixels.

    Never pass a patient ID: there are few enough of those to try them all.
    """
    return hashlib.sha256(secret).hexdigest()[:24]
