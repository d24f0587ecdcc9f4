"""This module decodes DICOM pixels, and checks their size against limits before it allocates."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from breastcad.errors import InputError, UnusableError

if TYPE_CHECKING:
    from pydicom import Dataset

MAX_PIXELS_A_SIDE = 10_000
MAX_FRAMES = 10_000
MAX_PIXELS_A_FILE = 500_000_000
UNDEFINED_LENGTH = 0xFFFF_FFFF
DEFLATED = "1.2.840.10008.1.2.1.99"


def refuse_oversize(path: str | Path, rows: int, columns: int, frames: int = 1) -> None:
    """Raise UnusableError if the image size that a file claims exceeds any of the limits."""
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
    """Raise InputError, which fails the job, if the operating system cannot read an indexed file.

    The case is not excluded, because an exclusion would remain after the file became readable.
    """
    try:
        yield
    except OSError as error:
        if error.errno is None:  # pydicom raises these itself, for a damaged file.
            raise
        raise InputError(
            f"{path} was indexed, but cannot be read now: {error.strerror}. Check that this "
            "machine can reach it, and run again."
        ) from error


def read_pixels(path: str | Path, frame: int | None = None) -> "tuple[Dataset, NDArray[Any]]":
    """Return a file's header and its stored pixel values, in any transfer syntax.

    `frame` selects one frame, counted from 0. Without it, all frames are decoded.
    """
    # The import is deferred, because uncompressed MR is read without pydicom.
    from pydicom import pixel_array

    with reading(path):
        header = read_header(path)
        frames = int(header.get("NumberOfFrames") or 1)
        refuse_oversize(path, header.Rows, header.Columns, frames)
        return header, pixel_array(header, index=frame)


class _BoundedFile(io.BufferedReader):
    """This file caps each read at its own size, so that a false length cannot exhaust memory."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(io.FileIO(os.fspath(path)))
        self.size = os.fstat(self.fileno()).st_size

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size and min(size, self.size))


def read_header(path: str | Path) -> "Dataset":
    """Read a DICOM file's attributes. Large ones, such as its pixels, are read when first used."""
    from pydicom import dcmread

    with _BoundedFile(path) as file:
        header = dcmread(file, defer_size="64 KB")
    # A deflated file is read from memory, and may hold more than its size.
    is_deflated = header.file_meta.get("TransferSyntaxUID") == DEFLATED
    for tag in [] if is_deflated else list(header.keys()):
        length = getattr(header.get_item(tag, keep_deferred=True), "length", 0)
        if file.size < length != UNDEFINED_LENGTH:
            raise EOFError(f"{tag} claims {length:,} bytes")
    return header


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Raise UnusableError, which excludes the case, if the block finds the DICOM file damaged."""
    try:
        with warnings.catch_warnings(action="ignore"), fail_if_unreachable(path):
            yield
    except (InputError, UnusableError, MemoryError):
        raise
    except Exception as error:  # A damaged file makes the decoders raise almost anything.
        cause = shorten(str(error), 120, placeholder=" …")
        raise UnusableError(
            f"{path} is cut short or cannot be decoded ({cause}). Download or export it again."
        ) from error
