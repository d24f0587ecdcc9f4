"""This module reads a DICOM segmentation (SEG) of a volume, placing each frame by its position."""

import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.misc import is_dicom

from breastcad.dicom.pixels import fail_if_unreachable, read_pixels, refuse_oversize
from breastcad.errors import UnusableError
from breastcad.geometry.grids import Grid, point
from breastcad.io.files import MISSING, File

POSITION_TOLERANCE = 0.05
"""A frame may lie this fraction of the slice step from its place in an evenly spaced stack."""


class Segment(NamedTuple):
    number: int
    name: str
    layer: int = 0


@dataclass(frozen=True)
class VolumeSegmentation:
    """A VolumeSegmentation holds the frames of a DICOM SEG, and the grid on which they lie."""

    grid: Grid
    segments: list[Segment]
    frames: NDArray[Any]
    slices: list[int]
    """This gives each frame's slice index on the grid."""
    numbers: list[int] | None
    """This gives each frame's segment number, or is None if the pixels hold the numbers."""
    threshold: float

    def voxels(self, segments: Collection[Segment]) -> NDArray[np.bool_]:
        """Return a mask on `grid` of the voxels in any of these segments."""
        wanted = [segment.number for segment in segments]
        voxels = np.zeros(self.grid.shape, bool)
        for at, (frame, index) in enumerate(zip(self.frames, self.slices, strict=True)):
            if self.numbers is None:
                voxels[index] |= np.isin(frame, wanted)
            elif self.numbers[at] in wanted:
                voxels[index] |= frame >= self.threshold
        return voxels


def read_segmentation(file: File, scan: Grid) -> VolumeSegmentation:
    """Read a DICOM SEG, or raise an UnusableError if it cannot be used.

    A SEG may omit its empty frames, so the slice step of the segmented `scan` may be needed.
    """
    if file.size == MISSING:
        raise UnusableError(f"{file.path} is not there. Correct its path, or download it.")
    with fail_if_unreachable(file.path):
        if not is_dicom(file.path):
            raise UnusableError(f"{file.path} is not a NIfTI, NRRD or DICOM file. Convert it.")
    header, pixels = read_pixels(file.path)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _segmentation(file, header, pixels, scan)
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise UnusableError(
            f"{file.path} is not a DICOM segmentation with the position of each frame "
            f"({type(error).__name__}). Export it again, as SEG, NIfTI or NRRD."
        ) from error


def _segmentation(
    file: File, header: Dataset, pixels: NDArray[Any], scan: Grid
) -> VolumeSegmentation:
    def items(keyword: str) -> Iterator[Dataset]:
        for group in header.PerFrameFunctionalGroupsSequence:
            yield (group.get(keyword) or header.SharedFunctionalGroupsSequence[0].get(keyword))[0]

    measures = next(items("PixelMeasuresSequence"))
    orientation = next(items("PlaneOrientationSequence")).ImageOrientationPatient
    across, down = np.array(orientation, float).reshape(2, 3)
    normal = np.cross(across, down)
    positions = np.array([i.ImagePositionPatient for i in items("PlanePositionSequence")], float)
    heights = positions @ normal
    first = positions[heights.argmin()]
    scan_mm = max(abs(normal @ step) for step in scan.steps_mm)
    stated = [measures.get("SpacingBetweenSlices"), scan_mm, measures.get("SliceThickness")]
    step_mm = _even_step(heights - heights.min(), [abs(float(mm)) for mm in stated if mm])
    slices = np.rint((heights - heights.min()) / step_mm).astype(int)
    row_mm, column_mm = map(float, measures.PixelSpacing)
    steps = np.array([normal * step_mm, down * row_mm, across * column_mm])
    aside_mm = np.linalg.norm(positions - first - np.outer(slices, steps[0]), axis=1).max()
    if not aside_mm < max(row_mm, column_mm) / 2 or not abs(np.linalg.det(steps)) > 0:
        raise UnusableError(f"{file.path}: its frames are not stacked. Export it as NIfTI or NRRD.")
    shape = int(slices.max()) + 1, int(header.Rows), int(header.Columns)
    refuse_oversize(file.path, *shape[1:], shape[0])
    is_label_map = header.SegmentationType == "LABELMAP"
    identifications = () if is_label_map else items("SegmentIdentificationSequence")
    is_fractional = header.SegmentationType == "FRACTIONAL"
    return VolumeSegmentation(
        grid=Grid(
            shape,
            point(first - steps.sum(axis=0) / 2),
            (point(steps[0]), point(steps[1]), point(steps[2])),
        ),
        segments=[
            Segment(int(segment.SegmentNumber), str(segment.get("SegmentLabel", "")))
            for segment in header.SegmentSequence
            if segment.SegmentNumber  # 0 is a label map's background.
        ],
        frames=pixels.reshape(len(slices), *shape[1:]),
        slices=slices.tolist(),
        numbers=[int(item.ReferencedSegmentNumber) for item in identifications] or None,
        threshold=header.MaximumFractionalValue / 2 if is_fractional else 1,
    )


def _even_step(heights: NDArray[np.float64], candidates_mm: list[float]) -> float:
    """Return the first candidate step of which all heights are multiples, or else the least gap."""
    for step in candidates_mm:
        if np.abs(heights / step - np.rint(heights / step)).max() < POSITION_TOLERANCE:
            return step
    return float(np.diff(np.unique(heights.round(2))).min())
