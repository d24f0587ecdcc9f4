"""This module makes safe folder names from patient IDs, which may hold any character."""

import hashlib
import re
from collections.abc import Iterable

from breastcad.errors import InputError

FOLDER_PATTERN = r"[A-Za-z0-9_~-]+"
MAX_FOLDER_LENGTH = 150
"""File systems allow 255 bytes, and views, suffixes and the scheduler's logs add to a name."""


def folder_name(text: str) -> str:
    """Return `text` with each byte outside `A-Za-z0-9_-` written as `~XX`, in hexadecimal.

    SLURM would expand the usual `%XX` in the paths of its logs. A name that is too long is cut,
    and ends in `~~` and a hash of the whole.
    """
    name = re.sub(r"[^A-Za-z0-9_-]+", lambda run: "~" + run[0].encode().hex("~").upper(), text)
    if len(name) <= MAX_FOLDER_LENGTH:
        return name
    return f"{name[:120]}~~{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def refuse_unsafe_ids(patients: Iterable[str]) -> None:
    """Refuse IDs that could not each have a folder of their own on every file system."""
    seen: dict[str, str] = {}
    for patient in patients:
        twin = seen.setdefault(patient.casefold(), patient)
        if twin != patient:
            raise InputError(
                f"The patient IDs {twin!r} and {patient!r} differ only by case. "
                "Spell them alike if they are one patient, or rename one."
            )
