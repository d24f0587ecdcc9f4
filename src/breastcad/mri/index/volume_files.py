"""This module reads NIfTI and NRRD files, after checking that their size is within limits."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from errno import EINVAL
from functools import lru_cache
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from breastcad.dicom.pixels import fail_if_unreachable
from breastcad.errors import UnusableError
from breastcad.io.files import MISSING, File
from breastcad.mri.index.formats.header import AGAIN, UnsupportedError, VolumeHeader

if TYPE_CHECKING:
    from breastcad.mri.index.formats.nifti import NiftiFile
    from breastcad.mri.index.formats.nrrd import NrrdFile

SUFFIX = re.compile(r"(\.seq|\.seg)?\.nrrd$|\.nii(\.gz)?$", re.IGNORECASE)
MAX_VALUE = 1e12
"""A larger value cannot be signal, and could overflow single precision in later arithmetic."""


def volume_name(path: str | Path) -> str:
    """Return the file's name without its suffix, or "" if it is hidden or not NIfTI or NRRD."""
    name, count = SUFFIX.subn("", Path(path).name)
    return name if count and not name.startswith(".") else ""


def read_volume_header(file: File) -> VolumeHeader:
    """Read the header of a NIfTI or NRRD file, or raise an UnusableError if it is faulty."""
    with _opened(file) as opened:
        return opened.header


def read_voxels(file: File, volume: int | None = None) -> NDArray[Any]:
    """Return the values of one volume in the file, indexed as [slice, row, column].

    `volume` counts from 0 in a 4D file. Floating-point values that are NaN, or at least `MAX_VALUE`
    in magnitude, become 0.
    """
    _refuse_damaged(file)
    with _opened(file) as opened:
        voxels = opened.read(volume or 0)
        if voxels.dtype.kind == "f":
            return np.where(np.abs(voxels) < np.float32(MAX_VALUE), voxels, 0)
        return voxels.astype(voxels.dtype.newbyteorder("="))


@lru_cache
def _refuse_damaged(file: File) -> None:
    with _opened(file) as opened:
        opened.verify()


@contextmanager
def _opened(file: File) -> "Iterator[NiftiFile | NrrdFile]":
    """Open the file as NIfTI or NRRD, by its content. Any fault in it becomes an UnusableError."""
    # A DICOM study need not wait for these libraries to load.
    from breastcad.mri.index.formats.nifti import NiftiFile
    from breastcad.mri.index.formats.nrrd import MAGIC, NrrdFile

    if file.size == MISSING:
        raise UnusableError(f"{file.path} is not there. Correct its path, or download it.")
    with fail_if_unreachable(file.path), Path(file.path).open("rb") as stream:
        is_nrrd = stream.peek(len(MAGIC)).startswith(MAGIC)
        try:
            with warnings.catch_warnings(action="ignore"):
                yield NrrdFile(stream) if is_nrrd else NiftiFile(stream)
        except UnsupportedError as error:
            raise UnusableError(f"{file.path} {error}") from error
        except Exception as error:  # A damaged file makes the parsers raise almost anything.
            is_system_error = getattr(error, "errno", None) not in (None, EINVAL)
            if is_system_error or isinstance(error, MemoryError):
                raise
            cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
            cause = shorten(cause, 120, placeholder=" …")
            raise UnusableError(
                f"{file.path} is cut short or damaged ({cause}). {AGAIN}"
            ) from error
