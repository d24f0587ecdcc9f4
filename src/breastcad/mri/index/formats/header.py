"""This module defines one form of header for NIfTI and NRRD files, and the checks on it."""

from collections.abc import Sequence
from math import prod
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from breastcad.dicom.pixels import MAX_PIXELS_A_FILE, MAX_PIXELS_A_SIDE
from breastcad.geometry.grids import Grid, point

MAX_VOLUMES = 100
MAX_VOXELS_A_VOLUME = 300_000_000
MAX_HEADER_BYTES = 2**22
CHUNK_BYTES = 2**22
MIN_SQUARENESS = 0.5
"""A voxel's volume must be at least this fraction of the product of its three edges."""
MAX_COORDINATE_MM = 1e9
AGAIN = "Download or convert it again."
SAVE_GEOMETRY = "Save it with the geometry of the original images."
NOT_A_VOLUME = f"is not a 3D or 4D volume of real values. {AGAIN}"


class UnsupportedError(Exception):
    """This error means that a file cannot be used, though it may be undamaged.

    The message is written to follow the file's name.
    """


class VolumeHeader(NamedTuple):
    """A VolumeHeader holds the geometry and other facts from a NIfTI or NRRD file's header."""

    grid: Grid
    """The grid's column, row and slice are the file's first, second and third spatial index."""
    volumes: int
    """This is the number of phases in a 4D image, or of layers in a segmentation."""
    fields: dict[str, str] = {}
    """These are a NRRD file's text fields, in which 3D Slicer names its segments."""
    other_grid: Grid | None = None
    """If a NIfTI file's qform and sform disagree, this is the grid of the one that is not used."""
    warning: str = ""
    """This says how the header contradicts itself, if it does. It follows the file's name."""
    interval_s: float = 0.0
    """This is the stated time from one volume to the next in seconds, or 0 if none is stated."""

    @property
    def grids(self) -> list[Grid]:
        return [self.grid, self.other_grid] if self.other_grid else [self.grid]


def refuse_oversize(size: Sequence[int], volumes: int) -> None:
    """Raise an UnsupportedError if the image is not 3D or 4D, or is too large to read.

    `size` is the number of voxels along each spatial axis.
    """
    if len(size) != 3 or min(*size, volumes) < 1:
        raise UnsupportedError(NOT_A_VOLUME)
    for amount, limit, unit in (
        (max(size), MAX_PIXELS_A_SIDE, "voxels a side"),
        (volumes, MAX_VOLUMES, "volumes a file"),
        (prod(size), MAX_VOXELS_A_VOLUME, "voxels a volume"),
        (prod(size) * volumes, MAX_PIXELS_A_FILE, "voxels a file"),
    ):
        if amount > limit:
            raise UnsupportedError(
                f"claims {volumes:,} volume(s) of {' × '.join(map(str, size))} voxels, past the "
                f"limit of {limit:,} {unit}. Crop it, or keep fewer phases."
            )


def grid_of(size: Sequence[int], affine: NDArray[Any]) -> Grid | None:
    """Return the grid of an affine matrix, or None if the matrix is degenerate or out of range.

    The 3 × 4 `affine` takes the file's voxel indices to DICOM patient coordinates (LPS) in
    millimetres. `size` is in the file's order of axes, which is the reverse of the grid's.
    """
    if not (np.abs(affine) < MAX_COORDINATE_MM).all():
        return None
    steps, origin = affine[:, :3].T, affine[:, 3]
    edges = np.linalg.norm(steps, axis=1)
    if edges.min() < 1 / MAX_COORDINATE_MM:
        return None
    if abs(np.linalg.det(steps / edges[:, None])) < MIN_SQUARENESS:
        return None
    across, down, up = (point(step + 0.0) for step in steps)
    corner = point(origin - steps.sum(axis=0) / 2)
    return Grid((size[2], size[1], size[0]), corner, (up, down, across))


def impossible_geometry() -> UnsupportedError:
    return UnsupportedError(f"has an impossible voxel size or orientation. {SAVE_GEOMETRY}")


def length_of(stream: BinaryIO, limit: int) -> int:
    """Read a stream to its end and return the bytes counted, or raise EOFError beyond `limit`.

    Reading a compressed stream also verifies its checksum.
    """
    length = 0
    while chunk := stream.read(CHUNK_BYTES):
        length += len(chunk)
        if length > limit:
            raise EOFError("it holds more than its header says")
    return length
