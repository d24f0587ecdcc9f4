"""This module reads NRRD files with pynrrd."""

import bz2
import re
from collections.abc import Iterator
from math import prod
from typing import Any, BinaryIO, cast

import nrrd
import numpy as np
from isal import igzip
from numpy.typing import NDArray

from breastcad.io.files import valid_utf8
from breastcad.mri.index.formats.header import (
    MAX_HEADER_BYTES,
    NOT_A_VOLUME,
    SAVE_GEOMETRY,
    UnsupportedError,
    VolumeHeader,
    grid_of,
    impossible_geometry,
    length_of,
    refuse_oversize,
)

MAGIC = b"NRRD"
TO_LPS = {"lps": (1, 1, 1), "ras": (-1, -1, 1), "las": (1, -1, 1)}
MM_A_UNIT = {"m": 1000.0, "cm": 10.0, "um": 0.001, "µm": 0.001, "micron": 0.001, "microns": 0.001}
UNPACKERS: dict[str, Any] = {
    "gz": igzip.open,
    "gzip": igzip.open,
    "bz2": bz2.open,
    "bzip2": bz2.open,
}
PLAIN_ENCODINGS = ("raw", "ascii", "text", "txt")
MAX_BYTES_A_VALUE, MAX_CHARACTERS_A_VALUE = 8, 32


class NrrdFile:
    """A NrrdFile parses the header of an open file at once, and reads its voxels on request."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._stored = stored = nrrd.read_header(_lines(file))
        self._offset = file.tell()
        stored["encoding"] = stored["encoding"].lower()
        _refuse_unsupported(stored)
        sizes, signs = stored["sizes"].tolist(), _signs(stored)
        directions = np.asarray(stored["space directions"], float)[:, :3]
        is_spatial = np.nan_to_num(directions).any(axis=1).tolist()
        if len(sizes) not in (3, 4) or len(is_spatial) != len(sizes):
            raise UnsupportedError(NOT_A_VOLUME)
        size = [count for count, spatial in zip(sizes, is_spatial, strict=True) if spatial]
        self._volume_axis = is_spatial.index(False) if len(size) < len(sizes) else None
        volumes = 1 if self._volume_axis is None else sizes[self._volume_axis]
        refuse_oversize(size, volumes)
        origin = np.asarray(stored.get("space origin", (0, 0, 0)), float)[:3]
        units = [MM_A_UNIT.get(unit, 1.0) for unit in stored.get("space units", ("mm",) * 3)[:3]]
        affine = np.vstack([directions[is_spatial], origin]) * np.multiply(signs, units)
        if not (grid := grid_of(size, affine.T)):
            raise impossible_geometry()
        fields = {key: valid_utf8(value) for key, value in stored.items() if isinstance(value, str)}
        self.header = VolumeHeader(grid, volumes, fields)

    def verify(self) -> None:
        """Raise an error if the checksum is wrong, or if the file holds far too much."""
        values = prod(self.header.grid.shape) * self.header.volumes
        self._file.seek(self._offset)
        if unpack := UNPACKERS.get(self._stored["encoding"]):
            length_of(unpack(self._file), MAX_HEADER_BYTES + MAX_BYTES_A_VALUE * values)
        else:
            length_of(self._file, MAX_HEADER_BYTES + MAX_CHARACTERS_A_VALUE * values)

    def read(self, volume: int) -> NDArray[Any]:
        """Return the volume with this index as [slice, row, column]."""
        self._file.seek(self._offset)
        voxels = cast(NDArray[Any], nrrd.read_data(self._stored, self._file, index_order="C"))
        if self._volume_axis is None:
            return voxels
        return np.asarray(voxels.take(volume, axis=-1 - self._volume_axis))


def _lines(file: BinaryIO) -> Iterator[str]:
    while line := file.readline(MAX_HEADER_BYTES):
        if file.tell() > MAX_HEADER_BYTES:
            raise ValueError("its header does not end")
        yield line.decode(errors="replace")


def _refuse_unsupported(stored: dict[str, Any]) -> None:
    save = "Save it as one file, with raw or gzip encoding."
    if {"data file", "datafile"} & set(stored) or stored.get("line skip", stored.get("lineskip")):
        raise UnsupportedError(f"is a header for voxels that are kept apart from it. {save}")
    if stored["encoding"] not in (*UNPACKERS, *PLAIN_ENCODINGS):
        raise UnsupportedError(f"has the encoding {stored['encoding'][:20]!r}. {save}")
    if "complex" in stored.get("kinds", ()):
        raise UnsupportedError(NOT_A_VOLUME)


def _signs(stored: dict[str, Any]) -> tuple[int, int, int]:
    """Return the signs that convert the file's coordinates to DICOM's (LPS).

    ITK names no space in a file with four spatial dimensions, so such a file is taken to be LPS.
    """
    space = stored.get("space", "lps" if stored.get("space dimension") == 4 else "").lower()
    if not space or "space directions" not in stored:
        raise UnsupportedError(
            "does not say how it lies in the patient: it lacks its space or its space directions. "
            f"{SAVE_GEOMETRY}"
        )
    words = re.split(r"[-_ ]+", space)
    initials = space[:3] if len(words) == 1 else "".join(word[:1] for word in words[:3])
    if initials not in TO_LPS:
        raise UnsupportedError(
            f"is in the space {space[:40]!r}, which does not say how it lies in the patient. Save "
            "it in left-posterior-superior or right-anterior-superior."
        )
    return TO_LPS[initials]
