"""The two ways in which input can be wrong. Any other exception is a fault of ours."""

from errno import EDQUOT, ENOSPC
from sqlite3 import SQLITE_FULL

DISK_FULL = "The disk is full, or your quota is used up. Free some space, and repeat the command."


class InputError(Exception):
    """The run cannot go on until the user fixes something. The message says what and how."""


class UnusableError(Exception):
    """One patient or pair cannot be used. The message becomes its reason in `excluded.csv`."""


def is_disk_full(error: BaseException) -> bool:
    """Return whether an error of the system or of SQLite means that nothing more can be written."""
    is_full = getattr(error, "errno", None) in (ENOSPC, EDQUOT)
    return is_full or getattr(error, "sqlite_errorcode", None) == SQLITE_FULL
