"""This module checks the header's orientation and voxel size against the anatomy in the pixels.

The front of the body is the side on which bright skin meets the air: the coil lies there, and the
back is dark or outside the field of view. An outline with two breasts adds to that evidence, and
the distance between them gives a scale.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.errors import UnusableError
from breastcad.geometry.grids import Grid
from breastcad.mri.index.extents import stated_size
from breastcad.mri.index.manifest import Phase
from breastcad.mri.prepare.scan import Flag
from breastcad.mri.prepare.uptake import SHRINK, Uptake
from breastcad.mri.prepare.volumes import SIZE_PX, Signal, lay_out
from breastcad.mri.tissue.body import brighter_than_air, hollow_depths

HEAD, BACK, LEFT = range(3)
"""These are the axes of a prepared volume, each named after the direction in which it runs."""
TISSUE_LEVEL, OUTLINE_LEVEL, MAX_SKIN_STEP = 0.3, 0.25, 1.5
"""These levels are on the scale of `Body.volume`, where air is 0 and typical tissue is 1."""
MIN_FIELD_MM = 120.0
"""A smaller field of view is a crop around a lesion, and may show skin on any side."""
LOBES_WEIGHT = 6.0
"""The evidence of skin is multiplied by 1 plus this many times the `strength` of its lobes."""
SURELY_TURNED, SURELY_SIDEWAYS = 0.5, 0.9
"""These are thresholds on `Body.facing`, which is at least 0.7 to the front in 13 real scans."""
MAX_FRONT_SHARE = 0.3
"""A body faces sideways only if it faces the front by less than this fraction of that score."""
MIN_LOBES = 0.12
"""An outline shows two breasts if the `strength` of its lobes reaches this."""
MIN_CLEFT_PX = 3
USUAL_DISTANCE_MM, POSSIBLE_DISTANCE_MM = (95.0, 240.0), (75.0, 290.0)
"""These ranges are for the distance between the centres of two breasts in a coil.

In 12 real scans it is 105 to 176 mm.
"""
MAX_ONE_SIDE_MM = 240.0
"""A narrower field of view cannot hold the whole width of a trunk."""


class _Lobes(NamedTuple):
    strength: float = 0.0
    """This is the least of the cleft's depth and the two lobes' widths, over the body's width."""
    distance_px: float = 0.0


class Body:
    """A Body is a coarse volume with cubic voxels, in which air is 0 and typical tissue is 1."""

    def __init__(self, volume: Signal, voxel_mm: float) -> None:
        sample = volume[::2, ::2, ::2]
        air = np.percentile(sample, 10)
        tissue = np.median(sample[brighter_than_air(sample)])
        self.volume = (volume - air) / max(tissue - air, np.float32(1e-20))
        self.voxel_mm = voxel_mm

    @classmethod
    def of(cls, uptake: Uptake, phase: Phase, grid: Grid) -> "Body":
        """Make the Body of the first post-contrast `phase`, which `uptake` holds on `grid`."""
        volume, voxel_mm = unpadded(uptake.post, phase), SHRINK * grid.voxel_mm[2]
        count = min(max(round(len(volume) * grid.voxel_mm[0] / voxel_mm), 1), SIZE_PX)
        return cls(volume[((np.arange(count) + 0.5) * len(volume) / count).astype(int)], voxel_mm)

    def facing(self, axis: int) -> float:
        """Score which way the body faces along `axis`.

        The score is positive if the body's front is at the start of the axis, and negative if it is
        at the end.
        """
        start, end = (
            _skin(np.moveaxis(self.volume, axis, 0)[::step])
            * (1 + LOBES_WEIGHT * self._lobes(axis, step).strength)
            for step in (1, -1)
        )
        return start - end

    @property
    def breast_distance_mm(self) -> float | None:
        """Return the distance between the centres of the breasts, or None unless two are seen."""
        lobes = _lobes(self._projections[HEAD])
        return lobes.distance_px * self.voxel_mm if lobes.strength >= MIN_LOBES else None

    @property
    def is_cut_out(self) -> bool:
        """Return whether the field of view is so small that it is a crop around a lesion."""
        return bool(self.volume.shape[BACK] * self.voxel_mm < MIN_FIELD_MM)

    @cached_property
    def _projections(self) -> list[Signal]:
        """Return a projection along each axis, which takes the 80th percentile of the signal."""
        return [
            np.sort(self.volume, axis).take(4 * length // 5, axis)
            for axis, length in enumerate(self.volume.shape)
        ]

    def _lobes(self, axis: int, step: int) -> _Lobes:
        """Return the clearest pair of lobes on the outline that faces one end of `axis`.

        Both projections that contain the axis are tried. `step` is 1 for its start, -1 for its end.
        """
        views = (
            np.moveaxis(image, axis - (axis > along), 0)[::step]
            for along, image in enumerate(self._projections)
            if along != axis
        )
        return max(map(_lobes, views))


def unpadded(coarse: Signal, phase: Phase) -> Signal:
    """Crop from a coarse volume of `Uptake` the padding that makes the phase's slices square."""
    top, left = (-((length - SIZE_PX) // (2 * SHRINK)) for length in lay_out(phase.grid).filled)
    _, rows, columns = coarse.shape
    top, left = min(top, rows // 2 - 1), min(left, columns // 2 - 1)
    return coarse[:, top : rows - top, left : columns - left]


def is_turned(body: Body, phase: Phase) -> bool:
    """Return whether the body's front is where the header puts its back.

    Raise an UnusableError if the body clearly faces the head, the feet or a side.
    """
    if body.is_cut_out:
        return False
    front = body.facing(BACK)
    for axis, sides in ((HEAD, ("feet", "head")), (LEFT, ("right", "left"))):
        facing = body.facing(axis)
        if abs(facing) >= SURELY_SIDEWAYS and abs(front) < MAX_FRONT_SHARE * abs(facing):
            raise UnusableError(
                f"{phase} has the wrong orientation: by its header, the breasts point towards the "
                f"patient's {sides[facing < 0]}. Its axes may have changed places. Save it with "
                "the geometry of the original images."
            )
    return front <= -SURELY_TURNED


def check_size(body: Body, phase: Phase) -> Iterator[Flag]:
    """Check the stated voxel size against the distance between the breasts.

    Yield a flag if that distance is unusual, and raise an UnusableError if it is impossible.
    """
    distance_mm = body.breast_distance_mm
    if distance_mm is None or USUAL_DISTANCE_MM[0] <= distance_mm <= USUAL_DISTANCE_MM[1]:
        return
    implied = f"{stated_size(phase.grid)}. That puts the breasts {distance_mm:.0f} mm apart"
    if not POSSIBLE_DISTANCE_MM[0] <= distance_mm <= POSSIBLE_DISTANCE_MM[1]:
        raise UnusableError(f"{phase} {implied}, which cannot be. Correct its voxel size.")
    yield Flag(f"Series {phase.series_number} {implied}, which is unusual. Check its voxel size.")


def why_no_side(body: Body, phase: Phase, grid: Grid, midline_shows: bool) -> str:
    """Return a warning if the patient's left cannot be told from her right, and otherwise ""."""
    if phase.is_turned:
        return (
            "By the header's orientation the breasts point backwards, so the scan was turned by "
            "180° for the search. It may also be mirrored, so findings have no side. Their "
            "coordinates are the header's."
        )
    if midline_shows:
        return ""
    width_mm = body.volume.shape[LEFT] * body.voxel_mm
    is_one_side = width_mm < MAX_ONE_SIDE_MM and body.breast_distance_mm is None
    if phase.grid.has_origin and not (is_one_side and abs(grid.centre_mm[0]) < width_mm / 4):
        return ""
    return (
        "Findings have no side: the body's midline was not found, and the scan's origin does not "
        "say where it is. Save the scan with the origin of the original images."
    )


def _skin(volume: Signal) -> float:
    """Return the mean squared step in signal where rays along the first axis enter tissue."""
    first = (volume > TISSUE_LEVEL).argmax(axis=0)
    places = (first + np.reshape([-3, 0, 1, 2], (4, 1, 1))).clip(0, len(volume) - 1)
    outside, *inside = np.take_along_axis(volume, places, axis=0)
    step = np.minimum(np.max(inside, axis=0) - outside, MAX_SKIN_STEP)
    return float(np.mean(np.square(step) * ((first > 0) & ~_within_body(volume[0]))))


def _within_body(face: Signal) -> NDArray[np.bool_]:
    """Return where a face of the volume cuts through the body, the lungs included.

    Rays that start there do not pass through skin.
    """
    inside = np.zeros(face.shape, np.uint8)
    if (tissue := cv2.findNonZero(_solid(face > TISSUE_LEVEL).view(np.uint8))) is not None:
        cv2.fillConvexPoly(inside, cv2.convexHull(tissue), (1,))
    return inside > 0


def _solid(tissue: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Remove specks of noise from a mask, by a morphological opening."""
    mask = np.ascontiguousarray(tissue).view(np.uint8)
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0)


def _lobes(image: Signal) -> _Lobes:
    """Measure the two lobes beside the deepest cleft in the middle third of an outline's top."""
    solid = _solid(image > OUTLINE_LEVEL)
    if not (columns := np.flatnonzero(solid.any(axis=0))).size:
        return _Lobes()
    solid = solid[:, columns[0] : columns[-1] + 1]
    top = np.where(solid.any(axis=0), solid.argmax(axis=0), len(solid))
    depths, width = hollow_depths(top), len(top)
    cleft = width // 3 + int(depths[width // 3 : width - width // 3].argmax())
    if depths[cleft] < MIN_CLEFT_PX:
        return _Lobes()
    reached = np.flatnonzero(top <= top[cleft] - depths[cleft] + depths[cleft] // 2)
    first, second = reached[reached < cleft], reached[reached > cleft]
    strength = min(depths[cleft], len(first), len(second)) / width
    return _Lobes(float(strength), float(second.mean() - first.mean()))
