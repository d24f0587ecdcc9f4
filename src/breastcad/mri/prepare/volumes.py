"""This module reads a phase's pixels onto the prepared grid.

That grid is axial, has a standard orientation, and is padded to a square without stretching.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.cohort.case import fingerprint
from breastcad.dicom.pixels import fail_if_unreachable, read_pixels
from breastcad.errors import InputError, UnusableError
from breastcad.geometry.grids import Grid, minus, scaled
from breastcad.mri.index.manifest import Phase, SliceSource
from breastcad.mri.index.volume_files import read_voxels

SIZE_PX = 448
MIN_WHOLE_RANGE = 32
"""Floating-point values that span less than this are taken to be normalised."""
MIN_COVERED = 0.8
MAX_SINGLE_FRAMES = 12
"""If more frames than this are needed from a compressed file, the whole file is decoded at once."""

Signal = NDArray[np.float32]
Planes = Iterable[Signal]
"""Planes are a volume's slices from feet to head. They can be iterated more than once."""


class SliceLayout(NamedTuple):
    """A SliceLayout says how a delivered volume is transposed, flipped, resized and padded."""

    axes: tuple[int, int, int]
    """These delivered axes become the slices, the rows and the columns."""
    flipped: list[int]
    """These axes are reversed, after the transposition."""
    filled: tuple[int, int]
    """The image takes up this many rows and columns, in the middle of the square."""
    grid: Grid


def lay_out(delivered: Grid, size_px: int = SIZE_PX, is_turned: bool = False) -> SliceLayout:
    """Plan how to bring a `delivered` volume to axial slices that are `size_px` pixels square.

    With `is_turned`, each slice is also rotated by 180°.
    """
    first, second = (axis for axis in range(3) if axis != delivered.axial_axis)
    x, y, _ = delivered.steps_mm[first]
    axes = (delivered.axial_axis, *((second, first) if abs(x) > abs(y) else (first, second)))
    axial = delivered.permuted(axes)
    flipped = [axis for axis, step in enumerate(axial.steps_mm) if step[2 - axis] < 0]
    if is_turned:
        flipped = sorted({*flipped} ^ {1, 2})
    upright = axial.flipped(flipped)
    extents_mm = upright.extents_mm[1:]
    height, width = (max(1, round(size_px * mm / max(extents_mm))) for mm in extents_mm)
    top, left = _margins(height, size_px)[0], _margins(width, size_px)[0]
    down = scaled(upright.steps_mm[1], upright.shape[1] / height)
    across = scaled(upright.steps_mm[2], upright.shape[2] / width)
    corner = minus(minus(upright.corner_mm, scaled(down, top)), scaled(across, left))
    grid = Grid((axial.shape[0], size_px, size_px), corner, (upright.steps_mm[0], down, across))
    return SliceLayout(axes, flipped, (height, width), grid)


def _margins(filled: int, size_px: int) -> tuple[int, int]:
    return (size_px - filled) // 2, (size_px - filled + 1) // 2


def read_slices(phase: Phase, layout: SliceLayout, indices: Sequence[int]) -> Iterator[Signal]:
    """Yield the phase's rescaled signal on each of these slices of the layout's grid."""
    _, flipped, filled, grid = layout
    delivered = [grid.shape[0] - 1 - index if 0 in flipped else index for index in indices]
    in_plane = tuple(axis - 1 for axis in flipped if axis)
    for source, pixels in _axial_slices(phase, layout.axes, delivered):
        plane = _resized(_flipped(np.ascontiguousarray(pixels, np.float32), in_plane), filled)
        if (source.slope, source.intercept) != (1, 0):
            plane = plane * source.slope + source.intercept
        if filled != grid.shape[1:]:
            plane = np.pad(plane, [_margins(length, grid.shape[1]) for length in filled])
        yield plane


@dataclass(frozen=True)
class _Streamed:
    """These Planes are read from the files on every iteration.

    Reading uncompressed slices again costs less than allocating the memory to hold them.
    """

    phase: Phase
    layout: SliceLayout

    def __iter__(self) -> Iterator[Signal]:
        is_black = True
        for plane in read_slices(self.phase, self.layout, range(self.layout.grid.shape[0])):
            is_black = is_black and not plane.max() > 0
            yield plane
        if is_black:
            raise UnusableError(
                f"{self.phase} is all black. Download it again, or give it the role other."
            )


def read_volume(phase: Phase) -> tuple[Planes, Grid]:
    """Return the phase's signal, and the prepared grid on which it lies."""
    planes = _Streamed(phase, lay_out(phase.grid, is_turned=phase.is_turned))
    is_uncompressed, grid = all(source.uncompressed for source in phase.sources), planes.layout.grid
    return planes if is_uncompressed and not is_read_whole(phase) else in_memory(planes, grid), grid


def is_read_whole(phase: Phase) -> bool:
    """Return whether all of the phase must be read to obtain any one axial slice."""
    return not phase.is_dicom or phase.grid.axial_axis != 0


def in_memory(planes: Planes, grid: Grid) -> Signal:
    """Return the planes as one array of the shape of `grid`, reading them if they are streamed."""
    if isinstance(planes, np.ndarray):
        return planes
    volume = np.empty(grid.shape, np.float32)
    for target, plane in zip(volume, planes, strict=True):
        target[:] = plane
    return volume


def read_onto(phase: Phase, grid: Grid, elsewhere: Planes) -> Planes:
    """Return the phase's signal on `grid`, resampled if it lies on another grid.

    Voxels outside the phase's field of view are copied from `elsewhere`, so that they show no
    enhancement. Raise an UnusableError if the phase covers less than `MIN_COVERED` of the grid.
    """
    planes, source_grid = read_volume(phase)
    if source_grid.matches(grid):
        return planes
    volume = _resampled(in_memory(planes, source_grid), source_grid, grid)
    if (covered := np.isfinite(volume).mean()) < MIN_COVERED:
        raise UnusableError(
            f"{phase} covers only {covered:.0%} of the first post-contrast phase. "
            "Check its role and its slices."
        )
    for plane, other in zip(volume, elsewhere, strict=True):
        np.copyto(plane, other, where=np.isnan(plane))
    return volume


def source_fingerprints(phase: Phase) -> list[str]:
    """Return a hash of the sorted source values of each middle axial slice that is not constant.

    Sorting makes the hash independent of the orientation, and no setting affects it.
    """
    layout = lay_out(phase.grid)
    count = layout.grid.shape[0]
    middle = _axial_slices(phase, layout.axes, range((count - 1) // 2, count // 2 + 1))
    slices = (np.sort(pixels, axis=None) for _, pixels in middle)
    return [fingerprint(_as_bytes(values)) for values in slices if np.ptp(values)]


def _as_bytes(values: NDArray[Any]) -> bytes:
    """Encode the values as integers, or as floats if they are normalised to a narrow range.

    As integers, the normalised values of every scan would be alike.
    """
    is_normalised = values.dtype.kind == "f" and np.ptp(values) < MIN_WHOLE_RANGE
    return values.astype("<f4" if is_normalised else "<i4").tobytes()


def sample_signal(phase: Phase) -> Signal:
    """Return the signal of a whole NIfTI or NRRD volume, or of a DICOM series' middle image."""
    source = phase.sources[len(phase.sources) // 2]
    if phase.is_dicom:
        (stored,) = _stored([source], phase.grid.shape[1:])
    else:
        stored = read_voxels(source.file, source.frame)
    signal = stored.astype(np.float32)
    signal *= source.slope
    signal += source.intercept
    return signal


def _axial_slices(
    phase: Phase, axes: tuple[int, int, int], indices: Sequence[int]
) -> Iterator[tuple[SliceSource, NDArray[Any]]]:
    """Yield the source and the pixels at each index along `axes[0]`, in the order of `axes`.

    The pixels still need the slope and intercept of the source that comes with them.
    """
    if not phase.is_dicom:
        (source,) = phase.sources
        voxels = read_voxels(source.file, source.frame).transpose(axes)
        yield from ((source, voxels[index]) for index in indices)
        return
    if axes[0] != 0:
        # An axial slice crosses every file, and each file may have its own scale.
        stored = zip(phase.sources, _stored(phase.sources, phase.grid.shape[1:]), strict=True)
        signal = np.stack([np.float32(pixels) * s.slope + s.intercept for s, pixels in stored])
        unscaled = phase.sources[0]._replace(slope=1, intercept=0)
        yield from ((unscaled, signal.transpose(axes)[index]) for index in indices)
        return
    sources = [phase.sources[index] for index in indices]
    for source, pixels in zip(sources, _stored(sources, phase.grid.shape[1:]), strict=True):
        yield source, pixels.T if axes[1] > axes[2] else pixels


def _stored(sources: Sequence[SliceSource], shape: tuple[int, int]) -> Iterator[NDArray[Any]]:
    for file, group in groupby(sources, key=lambda source: source.file):
        frames, decoded = list(group), None
        for source in frames:
            if source.uncompressed:
                yield _read_uncompressed(file.path, *source.uncompressed, shape)
            elif source.frame is not None and len(frames) <= MAX_SINGLE_FRAMES:
                yield read_pixels(file.path, source.frame)[1]
            else:
                if decoded is None:
                    decoded = read_pixels(file.path)[1].reshape(-1, *shape)
                yield decoded[source.frame or 0]


def _read_uncompressed(
    path: str, offset: int, kind: str, bits: int, shape: tuple[int, int]
) -> NDArray[Any]:
    with fail_if_unreachable(path):
        pixels: NDArray[Any] = np.fromfile(path, kind, shape[0] * shape[1], offset=offset)
    if pixels.size < shape[0] * shape[1]:
        raise InputError(f"{path} is shorter than when it was indexed. Run again.")
    # The bits above BitsStored may hold anything. Shifting clears them, or extends the sign.
    spare = 8 * pixels.itemsize - bits
    if spare > 0:
        pixels <<= spare
        pixels >>= spare
    return pixels.reshape(shape)


def _flipped(pixels: Signal, axes: tuple[int, ...]) -> Signal:
    """Flip a slice along `axes` with OpenCV, since NumPy is slow to copy a mirrored array."""
    return np.asarray(cv2.flip(pixels, axes[0] if len(axes) == 1 else -1)) if axes else pixels


def _resized(pixels: Signal, shape: tuple[int, int]) -> Signal:
    if pixels.shape == shape:
        return pixels
    # Averaging over areas is slow, and needed only where interpolation would skip pixels.
    skips = max(np.divide(pixels.shape, shape)) > 1.5
    method = cv2.INTER_AREA if skips else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, shape[::-1], interpolation=method), np.float32)


def _resampled(volume: Signal, source_grid: Grid, grid: Grid) -> Signal:
    """Resample `volume` linearly onto `grid`, with NaN outside its field of view."""
    from scipy.ndimage import affine_transform  # Few studies need it, and it is slow to load.

    matrix, offset = map(np.array, grid.index_map(source_grid))
    # A border lets the outermost voxels reach their own edges.
    bordered, offset = np.pad(volume, 1, "edge"), offset + 1
    return np.asarray(affine_transform(bordered, matrix, offset, grid.shape, order=1, cval=np.nan))
