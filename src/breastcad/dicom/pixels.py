"""Decoding pixels, within limits that are checked before anything is allocated."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from breastcad.errors import InputError, UnusableError

if TYPE_CHECKING:
    from pydicom import Dataset

MAX_PIXELS_A_SIDE = 10_000
MAX_FRAMES = 10_000
MAX_PIXELS_A_FILE = 500_000_000


def refuse_oversize(path: str | Path, rows: int, columns: int, frames: int = 1) -> None:
    if max(rows, columns) > MAX_PIXELS_A_SIDE:
        limit = f"{MAX_PIXELS_A_SIDE:,} pixels a side"
    elif frames > MAX_FRAMES:
        limit = f"{MAX_FRAMES:,} frames"
    elif rows * columns * frames > MAX_PIXELS_A_FILE:
        limit = f"{MAX_PIXELS_A_FILE:,} pixels a file"
    else:
        return
    raise UnusableError(
        f"{path} claims {frames:,} frame(s) of {rows:,} × {columns:,} pixels, past the limit of "
        f"{limit}. Its header may be damaged: export it again."
    )


@contextmanager
def fail_if_unreachable(path: str | Path) -> Iterator[None]:
    """Fail the job if an indexed file is out of reach. An exclusion would outlast the cause."""
    try:
        yield
    except OSError as error:
        if error.errno is None:  # pydicom's own, about a damaged file.
            raise
        raise InputError(
            f"{path} was indexed, but cannot be read now: {error.strerror}. Check that this "
            "machine can reach it, and run again."
        ) from error


def read_pixels(path: str | Path, frame: int | None = None) -> "tuple[Dataset, NDArray[Any]]":
    """A file's header and its stored values, in any transfer syntax: all, or one frame's."""
    # Uncompressed MR is read without pydicom, and need not wait for it to load.
    from pydicom import dcmread, pixel_array

    with reading(path):
        header = dcmread(path, defer_size="64 KB")
        frames = int(header.get("NumberOfFrames") or 1)
        refuse_oversize(path, header.Rows, header.Columns, frames)
        return header, pixel_array(header, index=frame)


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Exclude the case if what is read of this DICOM file proves damaged."""
    try:
        with warnings.catch_warnings(action="ignore"), fail_if_unreachable(path):
            yield
    except (InputError, UnusableError, MemoryError):
        raise
    except Exception as error:  # A damaged file makes the decoders raise almost anything.
        cause = " ".join(str(error).split())[:120]
        raise UnusableError(
            f"{path} is cut short or cannot be decoded ({cause}). Download or export it again."
        ) from error
