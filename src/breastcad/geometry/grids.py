"""This module defines boxes and voxel grids.

A position on a grid is (slice, row, column), from 0. Voxel `i` spans `i` to `i + 1`, so its centre
is at `i + 0.5`. A position in the patient is DICOM's (x, y, z) in millimetres.
"""

from collections.abc import Collection, Iterable
from itertools import product
from math import ceil, floor, hypot
from operator import mul, sub
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray
Point = tuple[float, float, float]

SAME_PLACE_VOXELS = 0.1
"""Two grids match if their corners are no farther apart than this, in voxels."""
EXACT_MM = 1e-4


class Box(NamedTuple):
    """A Box spans the positions on a grid from `start` up to, but not including, `stop`."""

    start: Point
    stop: Point

    @classmethod
    def around(cls, voxels: "NDArray[Any]") -> "Box":
        """Return the bounding box of some voxels, given their indices as [voxel, axis]."""
        return cls(point(voxels.min(axis=0)), point(voxels.max(axis=0) + 1))

    @property
    def slices(self) -> range:
        """Return the indices of the slices whose centres lie in the box."""
        return range(round(self.start[0]), round(self.stop[0]))

    @property
    def rectangle(self) -> tuple[float, float, float, float]:
        """Return the top, left, bottom and right edges."""
        return (*self.start[1:], *self.stop[1:])

    @property
    def centre(self) -> Point:
        return point((a + b) / 2 for a, b in zip(self.start, self.stop, strict=True))

    @property
    def size(self) -> Point:
        return minus(self.stop, self.start)

    @property
    def voxels(self) -> tuple[slice, ...]:
        """Return the array index that selects every voxel that the box touches."""
        return tuple(map(slice, map(floor, self.start), map(ceil, self.stop)))

    def contains(self, place: Point) -> bool:
        return all(a <= p < b for a, p, b in zip(self.start, place, self.stop, strict=True))


class DukeBox(NamedTuple):
    """A DukeBox is a box as tables give it: from 1, inclusive, on the images as delivered."""

    start_row: int
    end_row: int
    start_column: int
    end_column: int
    start_slice: int
    end_slice: int

    def box(self) -> Box:
        """Return the same voxels as a `Box` on the delivered grid."""
        return Box(
            (self.start_slice - 1, self.start_row - 1, self.start_column - 1),
            (self.end_slice, self.end_row, self.end_column),
        )

    @classmethod
    def of(cls, box: Box, shape: tuple[int, int, int]) -> "DukeBox":
        """Round `box` to whole voxels, keeping at least one voxel and none outside `shape`."""
        ends = []
        for axis in (1, 2, 0):
            first = min(max(round(box.start[axis]) + 1, 1), shape[axis])
            ends += [first, min(max(round(box.stop[axis]), first), shape[axis])]
        return cls(*ends)


class Grid(NamedTuple):
    """A Grid says where a volume's voxels lie in the patient."""

    shape: tuple[int, int, int]
    corner_mm: Point
    """This is the outer corner of the first voxel, which is position (0, 0, 0) on the grid."""
    steps_mm: tuple[Point, Point, Point]
    """These are the vectors from one slice, one row and one column to the next."""

    @property
    def voxel_mm(self) -> Point:
        """Return the spacing of the slices, the rows and the columns."""
        return point(hypot(*step) for step in self.steps_mm)

    @property
    def extents_mm(self) -> Point:
        """Return the length of the field of view along each axis."""
        return point(map(mul, self.shape, self.voxel_mm))

    @property
    def centre_mm(self) -> Point:
        """Return the centre of the field of view, in patient coordinates."""
        return self.to_mm(scaled(self.shape, 0.5))

    @property
    def axial_axis(self) -> int:
        """Return the axis that is most nearly parallel to the line from feet to head."""
        return max(range(3), key=lambda axis: abs(self.steps_mm[axis][2]) / self.voxel_mm[axis])

    @property
    def corners_mm(self) -> list[Point]:
        """Return the centres of the eight corner voxels, in patient coordinates."""
        return [self.to_mm(point(at)) for at in product(*((0.5, n - 0.5) for n in self.shape))]

    @property
    def has_origin(self) -> bool:
        """Return whether the grid has a real position in the patient.

        An array without one is saved with a corner at zero, so the test is that no corner voxel is
        centred on x = y = 0.
        """
        return all(hypot(x, y) > EXACT_MM for x, y, _ in self.corners_mm)

    @property
    def is_default(self) -> bool:
        """Return whether this is the grid that programs give a bare array: 1 mm, with no origin."""
        steps = (sorted(map(abs, step)) for step in self.steps_mm)
        return not self.has_origin and all(hypot(a, b, c - 1) < EXACT_MM for a, b, c in steps)

    def matches(self, other: "Grid") -> bool:
        """Return whether the grids have equal shapes, and coincide within `SAME_PLACE_VOXELS`."""
        apart = (
            minus(self.from_mm(a), self.from_mm(b))
            for a, b in zip(self.corners_mm, other.corners_mm, strict=True)
        )
        return self.shape == other.shape and all(
            max(map(abs, by)) <= SAME_PLACE_VOXELS for by in apart
        )

    def permuted(self, axes: tuple[int, int, int]) -> "Grid":
        """Return the grid of the same voxels, with these axes as slice, row and column."""
        a, b, c = axes
        steps = self.steps_mm[a], self.steps_mm[b], self.steps_mm[c]
        return Grid((self.shape[a], self.shape[b], self.shape[c]), self.corner_mm, steps)

    def index_map(self, other: "Grid") -> tuple[list[Point], Point]:
        """Return the matrix and offset that map a voxel's index here to its index on `other`."""
        centres = [(0.5, 0.5, 0.5), (1.5, 0.5, 0.5), (0.5, 1.5, 0.5), (0.5, 0.5, 1.5)]
        first, *next_along = (other.from_mm(self.to_mm(centre)) for centre in centres)
        columns = [minus(place, first) for place in next_along]
        return list(map(point, zip(*columns, strict=True))), minus(first, centres[0])

    def to_mm(self, place: Point) -> Point:
        """Convert a position on the grid to patient coordinates."""
        along = zip(self.corner_mm, zip(*self.steps_mm, strict=True), strict=True)
        return point(corner + dot(place, steps) for corner, steps in along)

    def slice_centre_mm(self, index: int) -> Point:
        """Return the centre of the slice `index`, in patient coordinates."""
        return self.to_mm((index + 0.5, self.shape[1] / 2, self.shape[2] / 2))

    def from_mm(self, mm: Point) -> Point:
        """Convert patient coordinates to a position on the grid."""
        offset = minus(mm, self.corner_mm)
        a, b, c = self.steps_mm
        volume = dot(a, cross(b, c))
        return point(dot(offset, cross(*pair)) / volume for pair in ((b, c), (c, a), (a, b)))

    def flipped(self, axes: Collection[int]) -> "Grid":
        """Return the grid of the same voxels, with these axes reversed."""
        corner = self.to_mm(point(n * (axis in axes) for axis, n in enumerate(self.shape)))
        a, b, c = (
            scaled(step, -1 if axis in axes else 1) for axis, step in enumerate(self.steps_mm)
        )
        return Grid(self.shape, corner, (a, b, c))

    def carry(self, box: Box, other: "Grid") -> Box:
        """Return `box` on another grid, whose axes parallel these in any order and direction."""
        ends = [[round(x, 4) + 0.0 for x in other.from_mm(self.to_mm(end))] for end in box]
        return Box(point(map(min, *ends)), point(map(max, *ends)))


def point(values: Iterable[float]) -> Point:
    a, b, c = map(float, values)
    return a, b, c


def minus(a: Iterable[float], b: Iterable[float]) -> Point:
    return point(map(sub, a, b))


def scaled(vector: Iterable[float], factor: float) -> Point:
    """Multiply a vector by `factor`. Adding 0.0 keeps a negative zero out of stored files."""
    return point(x * factor + 0.0 for x in vector)


def dot(a: Iterable[float], b: Iterable[float]) -> float:
    return float(sum(map(mul, a, b)))


def cross(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
