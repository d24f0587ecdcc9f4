"""This module defines a case, which is one MRI scan, or one mammogram with its prior."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from breastcad.io.records import Record

UNREAD = "Could not be read"


class Case(Record, frozen=True):
    """A Case holds what the cohort, the folds and a model need of a case. A branch may add more."""

    patient: str
    name: str
    """This is a scan's StudyInstanceUID, or the name of a mammogram pair's folder."""
    was_read: bool
    """This says whether a radiologist's full reading is given. An unread case is not "normal"."""
    lesions: int
    """This is the number of marked lesions."""
    phantom: bool = False
    fingerprints: Sequence[str] = ()
    """These are hashes of its StudyInstanceUID and, once it is prepared, of its source pixels."""

    @property
    def is_located(self) -> bool:
        """Return whether it was read and all its lesions are marked.

        Only in such a case can a finding be called a false positive.
        """
        return self.was_read

    @property
    def has_lesion(self) -> bool:
        """Return whether it is known to have a lesion, marked or not."""
        return self.was_read and (self.lesions > 0 or not self.is_located)


class Note(NamedTuple):
    """A Note is the reason for an exclusion, or a warning.

    If `case` is empty it concerns the whole patient, and if `patient` is too, the whole archive.
    """

    patient: str
    reason: str
    case: str = ""


def fingerprint(secret: bytes) -> str:
    """Return a one-way hash by which to recognise a study, from its UID or its pixels.

    Never pass a patient ID: there are so few possible IDs that all of them could be tried.
    """
    return hashlib.sha256(secret).hexdigest()[:24]
