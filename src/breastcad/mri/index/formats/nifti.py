"""This module reads NIfTI-1 and NIfTI-2 files, gzipped or not. NiBabel parses their headers."""

from contextlib import suppress
from math import dist, isfinite, prod
from typing import Any, BinaryIO, cast

import numpy as np
from isal import igzip
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header
from numpy.typing import NDArray

from breastcad.geometry.grids import Grid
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

GZIP_MAGIC = b"\x1f\x8b"
SCANNER_CODE = 1
SPACE_UNIT_BITS, TIME_UNIT_BITS = 0o07, 0o70
"""These bits of the field `xyzt_units` hold the codes that the next two tables look up."""
MM_A_UNIT = {1: 1000.0, 3: 0.001}
SECONDS_A_UNIT = {8: 1.0, 16: 0.001}
RAS_TO_LPS = np.array([[-1.0], [-1.0], [1.0]])


class NiftiFile:
    """A NiftiFile parses the header of an open file at once, and reads its voxels on request."""

    def __init__(self, file: BinaryIO) -> None:
        is_compressed = file.read(2) == GZIP_MAGIC
        file.seek(0)
        self._stream: BinaryIO = cast(Any, igzip).open(file) if is_compressed else file
        self._stored = stored = _parsed(self._stream.read(Nifti2Header.sizeof_hdr))
        count, *sizes = stored["dim"].tolist()
        self._type = stored.get_data_dtype()
        if not 3 <= count <= 7 or min(sizes[:count]) < 1 or self._type.kind not in "iuf":
            raise UnsupportedError(NOT_A_VOLUME)
        volumes = prod(sizes[3:count])
        refuse_oversize(sizes[:3], volumes)
        self._offset = max(int(stored["vox_offset"]), stored.single_vox_offset)
        self._volume_bytes = prod(sizes[:3]) * self._type.itemsize
        grid, other_grid, warning = _grids(stored, sizes[:3])
        unit_s = SECONDS_A_UNIT.get(stored["xyzt_units"] & TIME_UNIT_BITS, 0)
        interval_s = float(stored["pixdim"][4]) * unit_s
        is_timed = count > 3 and volumes == sizes[3] and 0 < interval_s < np.inf
        self.header = VolumeHeader(
            grid, volumes, {}, other_grid, warning, interval_s if is_timed else 0
        )

    def verify(self) -> None:
        """Raise an error if the file is too short, or if its checksum is wrong."""
        voxel_bytes = self.header.volumes * self._volume_bytes
        self._stream.seek(0)
        length = length_of(self._stream, voxel_bytes + 16 * MAX_HEADER_BYTES)
        if length < (needed := self._offset + voxel_bytes):
            raise EOFError(f"it holds {length:,} of {needed:,} bytes")

    def read(self, volume: int) -> NDArray[Any]:
        """Return one volume as [slice, row, column], rescaled as the header says."""
        self._stream.seek(self._offset + volume * self._volume_bytes)
        voxels = np.frombuffer(self._stream.read(self._volume_bytes), self._type)
        slope, intercept = (float(self._stored[name]) for name in ("scl_slope", "scl_inter"))
        intercept = intercept if isfinite(intercept) else 0.0
        if isfinite(slope) and slope and (slope, intercept) != (1, 0):
            voxels = voxels.astype(np.float32) * slope + intercept
        return voxels.reshape(self.header.grid.shape)


def _parsed(start: bytes) -> Any:
    for kind in (Nifti1Header, Nifti2Header):
        for order, name in (("<", "little"), (">", "big")):
            size = kind.sizeof_hdr
            if len(start) < size or start[:4] != size.to_bytes(4, cast(Any, name)):
                continue
            header = cast(Any, kind)(start[:size], order, check=False)
            if header["magic"] != kind.single_magic:
                raise UnsupportedError(
                    "is an Analyze file, or the header of a pair of files. Convert the scan to "
                    "a single NIfTI file."
                )
            return header
    raise ValueError("it does not start with a NIfTI or NRRD header")


def _grids(stored: Any, size: list[int]) -> tuple[Grid, Grid | None, str]:
    """Return the grid to use and, if the qform and sform disagree, the other grid and a warning.

    Where both forms are set, the choice is ITK's, except that a default matrix always loses.
    """
    if stored["sform_code"] <= 0 and stored["qform_code"] <= 0:
        raise UnsupportedError(
            f"does not say how it lies in the patient: it has no qform or sform. {SAVE_GEOMETRY}"
        )
    mm = MM_A_UNIT.get(stored["xyzt_units"] & SPACE_UNIT_BITS, 1.0)
    forms = {
        name: grid
        for name, affine in _forms(stored).items()
        if (grid := grid_of(size, affine[:3] * RAS_TO_LPS * mm))
    }
    if not forms:
        raise impossible_geometry()
    if len(forms) == 1 or forms["sform"].matches(forms["qform"]):
        return next(iter(forms.values())), None, ""
    preferred = "sform" if stored["sform_code"] == SCANNER_CODE else "qform"
    used, other = sorted(forms, key=lambda name: (forms[name].is_default, name != preferred))
    apart_mm = max(map(dist, forms[used].corners_mm, forms[other].corners_mm))
    warning = (
        f"has a qform and an sform that place its voxels up to {apart_mm:.1f} mm apart. The {used} "
        f"is used, and other programs may use the {other}. Save it with both alike."
    )
    return forms[used], forms[other], warning


def _forms(stored: Any) -> dict[str, NDArray[Any]]:
    """Return the affine matrix of the sform and of the qform, for those that are set."""
    forms, voxel = {}, np.abs(stored["pixdim"][1:4])
    if stored["sform_code"] > 0:
        forms["sform"] = sform = stored.get_sform()
        # Some programs write only the directions here, and the voxel size in pixdim alone.
        if np.allclose(np.linalg.norm(sform[:3, :3], axis=0), 1) and (voxel > 0).all():
            sform[:3, :3] *= voxel
    if stored["qform_code"] > 0:
        stored["pixdim"][:4] = [-1 if stored["pixdim"][0] < 0 else 1, *voxel]
        with suppress(ValueError):  # Its quaternion is not a rotation.
            forms["qform"] = stored.get_qform()
    return forms
