"""What a look through an archive turns up. Each way of pairing yields these."""

from collections.abc import Iterable
from typing import NamedTuple

from breastcad.cohort.case import Note
from breastcad.dicom.index import Header, Identity, identity_conflict
from breastcad.mammography.index.headers import MammogramHeader
from breastcad.mammography.index.lost_marks import LostMark
from breastcad.mammography.index.manifest import ImageSource, Pair


class Film(NamedTuple):
    """A file with what its header says."""

    source: ImageSource
    patient: str
    facts: MammogramHeader
    problem: str
    """Why there are no facts, or "" for a header that was read."""
    identity: Identity


def different_people(films: Iterable[Film]) -> str:
    """Why files with one patient ID cannot be one woman's, or ""."""
    reason = identity_conflict([Header(film.source.file, {}, "", film.identity) for film in films])
    return reason[:1].upper() + reason[1:]


class Exclusion(Note):
    """A woman or a pair that cannot be used."""


class InputWarning(Note):
    """Something that looks wrong, but stops nothing."""


class MarkWarning(InputWarning):
    """Something that looks wrong in the table of masses."""


class UnusedImage(NamedTuple):
    patient: str
    source: ImageSource
    reason: str


Found = Pair | Exclusion | InputWarning | UnusedImage | LostMark
