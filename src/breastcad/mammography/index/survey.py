"""This module defines what a survey of an archive finds. Each method of pairing yields these."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from breastcad.cohort.case import Note
from breastcad.dicom.index import Header, Identity, identity_conflict
from breastcad.mammography.index.headers import MammogramHeader
from breastcad.mammography.index.lost_marks import LostMark
from breastcad.mammography.index.manifest import ImageSource, Pair


class IndexedFile(NamedTuple):
    """An IndexedFile is one file of the archive, of any kind, with what its header says."""

    source: ImageSource
    patient: str
    facts: MammogramHeader
    problem: str
    """This says why the header could not be parsed, or is empty if it could."""
    identity: Identity

    def assuming(self, pixel_mm: float | None) -> Self:
        """Return the file with this pixel size on its source, unless its header gives one."""
        if self.facts.pixel_mm:
            return self
        return self._replace(source=self.source.model_copy(update={"pixel_mm": pixel_mm}))


def different_people(files: Iterable[IndexedFile]) -> str:
    """Return why files with one patient ID cannot be one woman's, or "" if they can."""
    reason = identity_conflict([Header(file.source.file, {}, "", file.identity) for file in files])
    return reason[:1].upper() + reason[1:]


class Exclusion(Note):
    """An Exclusion says why a woman or a pair cannot be used."""


class InputWarning(Note):
    """An InputWarning reports something that looks wrong, but does not stop the run."""


class MarkWarning(InputWarning):
    """A MarkWarning reports something that looks wrong in the table of masses."""


class UnusedImage(NamedTuple):
    """An UnusedImage is a file that is in no pair, with the reason for `unused.csv`."""

    patient: str
    source: ImageSource
    reason: str


Found = Pair | Exclusion | InputWarning | UnusedImage | LostMark
