"""This module checks whether another tool's findings use the coordinate system of their images.

A finding in other units or axes misses every lesion, so a perfect detector would score nothing. The
findings are therefore also tried in each coordinate system ("frame") that tools commonly use.
Nothing is corrected, since a frame that was chosen by its hits would flatter the tool.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import permutations, starmap
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from breastcad.errors import UnusableError
from breastcad.geometry.grids import Box, Grid, point

if TYPE_CHECKING:
    from breastcad.mammography.prepare.loading.marks import Mark

Places = NDArray[np.float64]
"""This has one row of coordinates for each finding, in order of falling score."""
OtherFrames = Iterator[tuple[str, Places]]
"""This yields each other frame, as a clause to follow "if", with the findings' places in it."""

BEST_FINDINGS, MAX_MARKED_CASES = 3, 300
"""The other frames are tried on a case's `BEST_FINDINGS`, in at most `MAX_MARKED_CASES` cases."""
MIN_SHARE_HIT, MIN_GAIN = 0.3, 2
"""Another frame is suggested only if it hits at least `MIN_SHARE_HIT` of the lesions.

It must also hit more than `MIN_GAIN` times as many as the findings do as they stand.
"""
RESIZED_PX = (224, 256, 512, 640, 1024, 2048)
MRI_AXES = ("slice", "row", "column")


class PlacedFindings(NamedTuple):
    """PlacedFindings holds one case's findings, in the indices of its image.

    `places` and `size` are in the order (x, y) for a mammogram, and (slice, row, column) for MRI.
    """

    patient: str
    places: Places
    size: Sequence[int]
    lesions: int
    count_hits: Callable[[Places], int]
    """This function returns how many of the lesions contain one of the places."""
    other_frames: Callable[[], OtherFrames]


def frame_warnings(table: str, cases: Iterable[PlacedFindings]) -> Iterator[str]:
    """Warn of findings that lie off their images, and of a frame in which far more of them hit."""
    total, outside, first = 0, 0, ""
    marked, lesions, hit, hit_if = 0, 0, 0, Counter[str]()
    for case in cases:
        is_off = ((case.places < -1) | (case.places > np.add(case.size, 1))).any(axis=1)
        total, outside = total + len(case.places), outside + int(is_off.sum())
        first = first or (case.patient if is_off.any() else "")
        if case.lesions and (marked := marked + 1) <= MAX_MARKED_CASES:
            lesions += case.lesions
            hit += case.count_hits(case.places[:BEST_FINDINGS])
            hit_if.update({how: case.count_hits(places) for how, places in case.other_frames()})
    if outside:
        yield (
            f"{outside:,} of {total:,} findings in {table} lie outside their image, the first of "
            f"them for {first}. They count as false. Check the table's units and its order of axes."
        )
    for how, count in hit_if.most_common(1):
        if count > MIN_GAIN * hit and count >= MIN_SHARE_HIT * lesions:
            yield (
                f"The best findings in {table} hit {hit:,} of {lesions:,} lesions, but would hit "
                f"{count:,} if {how}. They were scored as they stand. Convert them if that is so."
            )


def on_mammograms(
    findings: pd.DataFrame,
    size_of: Callable[[str], tuple[tuple[int, int], float]],
    marks: Mapping[str, Sequence["Mark"]],
) -> Iterator[PlacedFindings]:
    """Yield the findings of each mammogram that has any, for the check of their frame.

    `size_of` takes a pair's name, and returns its (rows, columns) and its pixel size in
    millimetres.
    """

    def count_hits(pair: str, places: Places) -> int:
        return len([mark for mark in marks[pair] if any(starmap(mark.contains, places.tolist()))])

    places, patients = findings[["x", "y"]].to_numpy(float), findings["patient"].to_numpy()
    for pair, rows in findings.groupby("pair").indices.items():
        with suppress(UnusableError):  # Scoring never opened an unmarked image, so it may be bad.
            (height, width), pixel_mm = size_of(name := str(pair))
            best = places[rows[:BEST_FINDINGS]]
            yield PlacedFindings(
                patients[rows[0]],
                places[rows],
                (width, height),
                len(marks.get(name, ())),
                partial(count_hits, name),
                partial(_pixel_frames, best, np.array([width, height], float), pixel_mm),
            )


def _pixel_frames(places: Places, size: Places, pixel_mm: float) -> OtherFrames:
    yield "x and y had changed places", places[:, ::-1]
    yield "x and y were in millimetres", places / pixel_mm
    yield "x and y were shares of the image's width and height", places * size
    yield "x and y were percentages of the image's width and height", places * size / 100
    for axes, how in (
        ([True, False], "x counted from the right, as on a mirrored image"),
        ([False, True], "y counted from the bottom"),
        ([True, True], "x counted from the right and y from the bottom"),
    ):
        yield how, np.where(axes, size - 1 - places, places)
    for factor in (2, 4, 8):
        yield f"they were found on an image {factor} times smaller", places * factor
        yield f"they were found on an image {factor} times larger", places / factor
    for side in RESIZED_PX:
        yield f"they were found on an image resized to {side} × {side}", places * size / side
        yield f"they were found on an image {side} pixels long", places * size.max() / side


def on_scans(
    findings: pd.DataFrame, scans: Mapping[tuple[str, str], tuple[Grid, Sequence[Box]]]
) -> Iterator[PlacedFindings]:
    """Yield the findings of each MRI scan that has any, for the check of their frame.

    `scans` maps (patient, study) to the grid of the source files, and the lesions' boxes on it.
    """

    def count_hits(lesions: Sequence[Box], places: Places) -> int:
        return sum(any(box.contains(point(place)) for place in places) for box in lesions)

    centres = findings[["x_mm", "y_mm", "z_mm"]].to_numpy(float)
    rows_of = findings.groupby(["patient", "study"]).indices
    for key, (grid, lesions) in scans.items():
        if (rows := rows_of.get(key)) is not None:
            yield PlacedFindings(
                key[0],
                _on_grid(grid, centres[rows]),
                grid.shape,
                len(lesions),
                partial(count_hits, lesions),
                partial(_scan_frames, centres[rows[:BEST_FINDINGS]], grid),
            )


def _on_grid(grid: Grid, mm: Places) -> Places:
    return np.asarray((mm - grid.corner_mm) @ np.linalg.inv(grid.steps_mm))


def _scan_frames(mm: Places, grid: Grid) -> OtherFrames:
    places, shape = _on_grid(grid, mm), np.array(grid.shape)
    for factors, how in (
        ((-1, -1, 1), "x_mm and y_mm were negated, from NIfTI's RAS to DICOM's LPS"),
        ((1, -1, 1), "y_mm were negated, from LAS to DICOM's LPS"),
        ((-1, 1, 1), "x_mm were negated"),
        (10, "their centres were in centimetres"),
        (1000, "their centres were in metres"),
    ):
        yield how, _on_grid(grid, mm * factors)
    yield "x_mm and z_mm had changed places", _on_grid(grid, mm[:, ::-1])
    yield "x_mm, y_mm and z_mm were a column, a row and a slice", mm[:, ::-1] + 0.5
    yield "x_mm, y_mm and z_mm were a slice, a row and a column", mm + 0.5
    yield "their millimetres counted from the first voxel", mm[:, ::-1] / grid.voxel_mm + 0.5
    for order in [*permutations(range(3))][1:]:
        names = ", ".join(MRI_AXES[axis] for axis in order)
        yield f"their {names} were taken as slice, row, column", places[:, order]
    for axes in ([0], [1], [2], [1, 2]):
        names = " and ".join(f"{MRI_AXES[axis]}s" for axis in axes)
        flipped = np.where(np.isin(range(3), axes), shape - places, places)
        yield f"their {names} counted from the other end", flipped
    yield "their boxes were shares of the volume's size", (places + 0.5) * shape
