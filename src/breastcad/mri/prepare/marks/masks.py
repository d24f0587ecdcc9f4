"""This module resamples a user's masks onto a scan's grid, and splits them into lesions.

Masks are placed by their patient coordinates, and never by voxel index.
"""

import re
from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.errors import UnusableError
from breastcad.geometry.grids import Box, Grid
from breastcad.geometry.morphology import Mask
from breastcad.mri.index.formats.header import VolumeHeader
from breastcad.mri.index.manifest import MaskFile
from breastcad.mri.index.volume_files import read_volume_header, read_voxels, volume_name
from breastcad.mri.prepare.marks.dicom_seg import Segment, read_segmentation

MIN_LESION_MM3, MIN_LESION_VOXELS = 20.0, 3
"""A connected component below either size is dropped as a speck, unless it is the largest."""
MAX_LESIONS = 100
MIN_SHARED_FIELD, MIN_INSIDE = 0.8, 0.95
"""A mask must share these fractions of its field of view and its marked voxels with its scan."""
LATTICE_POINTS, MAX_SAMPLE = 20, 100_000
"""Those fractions are estimated from this many points along each axis, and this many voxels."""
MAX_LABEL_ERROR = 0.05
EVERY_SEGMENT = "all"
NORMAL_TISSUE = re.compile(r"breast|tissue|\bfat|gland|\bfgt|vessel|muscle|skin|nipple|implant")
LESION = re.compile(r"lesion|tumou?r|mass|cancer|carcinoma|neoplas|malign|benign|enhanc|finding")
NAME_THEM = "Name the lesions' in the column segment of a table of masks, or write all."


class _Selection(NamedTuple):
    voxels: Mask
    grid: Grid


def lesion_labels(
    marks: Sequence[MaskFile], scan: Grid, stated: Sequence[Grid] = ()
) -> NDArray[np.uint8]:
    """Return a label map on the grid `scan` of the masks' connected components.

    The components are numbered from 1, the largest first, and specks are dropped. `stated` are
    other grids that the scan's header gives to the same voxels.
    """
    marked = np.zeros(scan.shape, bool)
    for mark in marks:
        is_volume = volume_name(mark.file.path)
        selection = _from_volume(mark, scan, stated) if is_volume else _from_seg(mark, scan)
        _place(selection, scan, marked, mark)
    labels = np.zeros(scan.shape, np.uint8)
    if not (window := _bounds(marked)):
        return labels
    pieces, _ = ndimage.label(marked[window], np.ones((3, 3, 3)))
    sizes = np.bincount(pieces[pieces > 0])
    least = min(max(MIN_LESION_MM3 / prod(scan.voxel_mm), MIN_LESION_VOXELS), sizes.max())
    kept = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= least)]
    if len(kept) > MAX_LESIONS:
        raise UnusableError(
            f"{marks[0].file.path} has {len(kept):,} separate pieces, past the limit of "
            f"{MAX_LESIONS}. Check that it marks lesions only."
        )
    numbers = np.zeros(len(sizes), np.uint8)
    numbers[kept] = np.arange(1, len(kept) + 1)
    labels[window] = numbers[pieces]
    return labels


def lesion_boxes(labels: NDArray[np.uint8], grid: Grid) -> list[tuple[Box, list[Box]]]:
    """Return for each label its bounding box, and its bounding box on each of its axial slices."""
    lesions = []
    for number, window in enumerate(ndimage.find_objects(labels), start=1):
        voxels = np.argwhere(labels[window] == number) + [part.start for part in window]
        levels = voxels[:, grid.axial_axis]
        sections = [Box.around(voxels[levels == level]) for level in np.unique(levels)]
        lesions.append((Box.around(voxels), sections))
    return lesions


def _bounds(voxels: Mask) -> tuple[slice, ...] | None:
    windows: list[tuple[slice, ...]] = ndimage.find_objects(voxels.view(np.uint8))
    return windows[0] if windows else None


def _from_seg(mark: MaskFile, scan: Grid) -> _Selection:
    segmentation = read_segmentation(mark.file, scan)
    chosen = _chosen(mark, segmentation.segments)
    return _Selection(segmentation.voxels(chosen), segmentation.grid)


def _from_volume(mark: MaskFile, scan: Grid, stated: Sequence[Grid]) -> _Selection:
    """Read the lesions' voxels from a NIfTI or NRRD mask.

    3D Slicer names its segments in the header, and puts those that overlap into separate layers.
    """
    header = read_volume_header(mark.file)
    grid, layers, fields = _grid_of_mask(mark, header, scan, stated), header.volumes, header.fields
    described = [key.removesuffix("_ID") for key in fields if re.fullmatch(r"Segment\d+_ID", key)]
    if layers > 1 and not described:
        raise UnusableError(f"{mark.file.path} holds {layers} volumes. Save the mask as one.")
    if not described:
        values, present = _labels(mark, read_voxels(mark.file))
        chosen = _chosen(mark, [Segment(value, "") for value in present]) if present else []
        return _Selection(np.isin(values, [segment.number for segment in chosen]), grid)
    segments = [
        Segment(
            number=_whole(fields.get(f"{key}_LabelValue"), 1),
            name=fields.get(f"{key}_Name", ""),
            layer=_whole(fields.get(f"{key}_Layer"), _whole(key.removeprefix("Segment"), 0)),
        )
        for key in described
    ]
    voxels = np.zeros(grid.shape, bool)
    for segment in _chosen(mark, segments):
        voxels |= read_voxels(mark.file, min(segment.layer, layers - 1)) == segment.number
    return _Selection(voxels, grid)


def _grid_of_mask(mark: MaskFile, header: VolumeHeader, scan: Grid, stated: Sequence[Grid]) -> Grid:
    """Return the mask's grid, which is the scan's if any of their stated grids match.

    Programs differ in which of NIfTI's qform and sform they read, and in which they write.
    """
    if any(
        mine.matches(its)
        for mine in header.grids
        for its in (scan, *stated)
        if its.shape == scan.shape
    ):
        return scan
    if header.other_grid:
        raise UnusableError(
            f"{mark.file.path} has a qform and an sform that disagree, and neither is its scan's. "
            "Save it with both alike."
        )
    return header.grid


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() else default


def _labels(mark: MaskFile, values: NDArray[Any]) -> tuple[NDArray[Any], list[int]]:
    """Return the voxels' labels as whole numbers, and the labels other than 0 that occur.

    The values are rounded, because a file's scale slope can leave a label slightly off.
    """
    present = np.unique(values)
    whole = np.rint(present.astype(float))
    is_whole = np.abs(present - whole).max() <= MAX_LABEL_ERROR and np.diff(whole).all()
    if len(present) > MAX_LESIONS + 1 or not is_whole or whole[0] < 0:
        raise UnusableError(
            f"{mark.file.path} is not a mask: it should hold 0, and a whole number for each "
            "segment. Threshold it if it holds probabilities."
        )
    labels = np.rint(values) if values.dtype.kind == "f" else values
    return labels, [int(value) for value in whole if value]


def _chosen(mark: MaskFile, segments: Sequence[Segment]) -> list[Segment]:
    """Return the segments that are lesions, which are those that the user names.

    If the user names none, there must be a single segment, not named like normal tissue.
    """
    listed = ", ".join(f"{s.number} {s.name!r}" if s.name else str(s.number) for s in segments)
    held = f"{mark.file.path} has the segment(s) {listed}"
    if not mark.segments:
        names = " ".join(segment.name for segment in segments).casefold().replace("_", " ")
        if len(segments) > 1:
            raise UnusableError(f"{held}. {NAME_THEM}")
        if NORMAL_TISSUE.search(names) and not LESION.search(names):
            raise UnusableError(f"{held}, which seems to be normal tissue. {NAME_THEM}")
        return list(segments)
    chosen = []
    for wanted in map(str.casefold, mark.segments):
        matches = [s for s in segments if s.name.casefold() == wanted] or [
            s for s in segments if wanted.removesuffix(".0") in (str(s.number), EVERY_SEGMENT)
        ]
        if not matches and segments:
            raise UnusableError(
                f"{held}, and none is {wanted!r}. Correct the column segment. If the study has no "
                "lesion, give it an empty mask."
            )
        chosen += matches
    return chosen


def _place(selection: _Selection, scan: Grid, marked: Mask, mark: MaskFile) -> None:
    """Add the selected voxels to `marked`, by the nearest neighbour."""
    voxels, grid = selection
    window = _bounds(voxels)
    # 3D Slicer saves an empty segmentation as one voxel, anywhere.
    if window is None and voxels.size == 1:
        return
    matrix, offset = map(np.array, grid.index_map(scan))
    places = np.argwhere(voxels[window]) + [part.start for part in window] if window else None
    inside = _share_inside(places, grid, scan) if places is not None else 1
    # A mask may be cropped or padded, so one field of view need only lie within the other. But a
    # mask with the scan's dimensions must have the scan's field of view.
    shares = [_share_inside(_lattice(a), a, b) for a, b in ((grid, scan), (scan, grid))]
    shared = min(shares) if sorted(grid.shape) == sorted(scan.shape) else max(shares)
    if inside < MIN_INSIDE or shared < MIN_SHARED_FIELD:
        raise UnusableError(
            f"{mark.file.path} does not lie on its scan: their fields overlap by {shared:.0%}, and "
            f"{inside:.0%} of its marked voxels are inside. Check that it was drawn on this "
            "study, and saved with the images' origin, spacing and orientation."
        )
    if window is None or places is None:
        return
    corners = np.array(list(product(*((part.start - 0.5, part.stop - 0.5) for part in window))))
    reached = corners @ matrix.T + offset + 0.5
    start = np.floor(reached.min(axis=0)).clip(0).astype(int)
    stop = np.minimum(np.ceil(reached.max(axis=0)), scan.shape).astype(int)
    back, origin = map(np.array, scan.index_map(grid))
    placed = ndimage.affine_transform(
        voxels, back, back @ start + origin, tuple(stop - start), order=0, mode="grid-constant"
    )
    marked[tuple(map(slice, start, stop))] |= placed
    if not placed.any():  # The mask is thinner than a voxel, and misses every voxel's centre.
        nearest = np.rint(places @ matrix.T + offset).clip(0, np.subtract(scan.shape, 1))
        marked[tuple(nearest.astype(int).T)] = True


def _lattice(grid: Grid) -> NDArray[np.floating]:
    """Return the voxel indices of points that are spread evenly through the grid."""
    steps = (
        (np.arange(LATTICE_POINTS) + 0.5) * length / LATTICE_POINTS - 0.5 for length in grid.shape
    )
    return np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 3)


def _share_inside(indices: NDArray[Any], grid: Grid, other: Grid) -> float:
    matrix, offset = map(np.array, grid.index_map(other))
    places = indices[:: len(indices) // MAX_SAMPLE + 1] @ matrix.T + offset + 0.5
    return float(((places >= 0) & (places <= other.shape)).all(axis=1).mean())
