"""This module sorts a study's frames into stacks, each a volume of one series at one time."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest
from math import dist, hypot
from operator import attrgetter
from statistics import median_low

from breastcad.dicom.pixels import refuse_oversize
from breastcad.errors import UnusableError
from breastcad.geometry.grids import Grid, cross, dot, minus, point, scaled
from breastcad.grouping import grouped
from breastcad.mri.index.extents import refuse_impossible_grid
from breastcad.mri.index.manifest import CUT_SHORT, Frame, SliceSource, Stack

DAY_S = 86_400
MAX_SLICES = 1_000
SLICE_TOLERANCE = 0.2
"""The step between two slices may differ from the median step by this fraction of its length."""
COSINE_TOLERANCE = 0.01
AGAIN = "Download or export the series again."


def stacks_of(study: Sequence[Frame]) -> list[Stack]:
    """Return the study's stacks, sorted by series number.

    A series is split by image type and echo time, since it may hold several kinds of image, such as
    water and fat, and then by time point. A faulty stack has a `fault` and no grid.
    """
    kinds = grouped(_past_midnight(study), lambda f: (f.number, f.series, f.image_type, f.echo_ms))
    numbers = {(frame.series, frame.instance) for frame in study}
    stacks = []
    for kind in sorted(kinds):
        phases = _split_by_time(_distinct(kinds[kind]))
        stacks += [_stack(frames, at, len(phases), numbers) for at, frames in enumerate(phases)]
    return stacks


def _stack(
    frames: list[Frame], phase: int, phases: int, numbers: Collection[tuple[str, int]]
) -> Stack:
    """Build the stack of one time point from its frames, sorted by InstanceNumber.

    `numbers` holds the series UID and InstanceNumber of every frame in the study. It is needed
    because other images of the series, such as Dixon fat images, may hold the first numbers.
    """
    first, header = frames[0], min(frames, key=lambda frame: bool(frame.fault))
    stack = Stack(
        header=header,
        slices=len(frames),
        grid=None,
        fault="",
        sources=list(map(SliceSource._make, map(attrgetter(*SliceSource._fields), frames))),
        phase=phase,
        phases=phases,
        start_s=None if header.clock_s is None else min(frame.clock_s or 0 for frame in frames),
        first_instance=first.instance,
        starts_late=not all((first.series, n) in numbers for n in range(1, first.instance)),
    )
    try:
        return replace(stack, grid=_grid(stack, frames))
    except UnusableError as error:
        return replace(stack, fault=str(error))


def _past_midnight(study: Sequence[Frame]) -> list[Frame]:
    """Add a day to the clock times that fall after midnight in a study that began before it.

    The study is taken to start after the longest gap between its times of day, because a derived
    object, such as a SEG or a MIP, may be made at any hour.
    """
    clocks = sorted({frame.clock_s for frame in study if frame.clock_s is not None}) or [0]
    pauses = pairwise([clocks[-1] - DAY_S, *clocks])
    _, start_s = max(pauses, key=lambda pause: pause[1] - pause[0])
    return [
        frame._replace(clock_s=frame.clock_s + DAY_S)
        if frame.clock_s is not None and frame.clock_s < start_s
        else frame
        for frame in study
    ]


def _distinct(frames: Sequence[Frame]) -> list[Frame]:
    """Drop duplicate images, even those with different UIDs, keeping a faultless copy if any."""
    copies = grouped(frames, lambda f: (f.instance, f.clock_s, *f.moment, *f.position))
    return [min(same, key=lambda frame: bool(_fault(frame))) for same in copies.values()]


def _split_by_time(frames: Sequence[Frame]) -> list[list[Frame]]:
    """Split the frames by time point, and return each one's frames in order of InstanceNumber."""
    in_time = sorted(frames, key=lambda f: (f.moment[0], f.clock_s or 0, f.moment, f.instance))
    places = grouped(in_time, lambda frame: tuple(round(mm, 1) for mm in frame.position))
    if () in places:
        return [in_time]
    phases = zip_longest(*places.values())
    return [sorted(filter(None, phase), key=attrgetter("instance")) for phase in phases]


def _grid(stack: Stack, frames: Sequence[Frame]) -> Grid:
    """Return the stack's grid if its slices are complete and evenly spaced.

    Otherwise raise an UnusableError that names the file at fault.
    """
    _refuse_odd_frames(stack, frames)
    first, last, count = frames[0], frames[-1], len(frames)
    if count < 2:
        raise UnusableError(f"{stack} has only the slice {first.file.path}. {AGAIN}")
    if count > MAX_SLICES:
        raise UnusableError(
            f"{stack} ({first.file.path}) has {count:,} slices, past the limit of {MAX_SLICES:,}."
        )
    _refuse_gaps(stack, frames)
    steps = (
        scaled(minus(last.position, first.position), 1 / (count - 1)),
        scaled(first.orientation[3:], first.spacing[0]),
        scaled(first.orientation[:3], first.spacing[1]),
    )
    if abs(dot(steps[0], cross(*steps[1:]))) < 0.5 * hypot(*steps[0]) * hypot(*cross(*steps[1:])):
        raise UnusableError(f"{stack} ({first.file.path}): its slices are not stacked. {AGAIN}")
    corner = minus(first.position, (sum(parts) / 2 for parts in zip(*steps, strict=True)))
    grid = Grid((count, first.size[0], first.size[1]), corner, steps)
    refuse_impossible_grid(grid, f"{stack} ({first.file.path})")
    return grid


def _fault(frame: Frame) -> str:
    if frame.fault:
        return frame.fault
    pixel_bytes = 2 * frame.size[0] * frame.size[1]
    if frame.uncompressed and frame.uncompressed[0] + pixel_bytes > frame.file.size:
        return CUT_SHORT
    if (len(frame.position), len(frame.orientation), len(frame.spacing)) != (3, 6, 2):
        return "lacks its position, orientation or pixel spacing"
    normal = cross(point(frame.orientation[:3]), point(frame.orientation[3:]))
    if min(*frame.spacing, *frame.size) <= 0 or abs(hypot(*normal) - 1) > COSINE_TOLERANCE:
        return "has an impossible size, orientation or pixel spacing"
    return ""


def _refuse_odd_frames(stack: Stack, frames: Sequence[Frame]) -> None:
    for frame in frames:
        refuse_oversize(frame.file.path, frame.size[0], frame.size[1], frame.frame_count)
        if fault := _fault(frame):
            raise UnusableError(f"{stack}: {frame.file.path} {fault}. {AGAIN}")
    planes = [(*frame.size, *frame.spacing, *frame.orientation) for frame in frames]
    usual = Counter(planes).most_common(1)[0][0]
    for frame, plane in zip(frames, planes, strict=True):
        if dist(plane, usual) > COSINE_TOLERANCE:
            raise UnusableError(
                f"{stack}: {frame.file.path} is of another size or orientation than the other "
                f"slices ({frame.size[0]} × {frame.size[1]}, against {usual[0]} × {usual[1]}). "
                f"{AGAIN}"
            )


def _refuse_gaps(stack: Stack, frames: Sequence[Frame]) -> None:
    pairs = list(pairwise(frames))
    steps = [minus(after.position, before.position) for before, after in pairs]
    usual = median_low((hypot(*step), step) for step in steps)[1]
    for (before, after), step in zip(pairs, steps, strict=True):
        if before.instance == after.instance:
            raise UnusableError(
                f"{stack}: {before.file.path} and {after.file.path} have the same InstanceNumber, "
                f"so its slices cannot be counted. {AGAIN}"
            )
        if dist(step, usual) > SLICE_TOLERANCE * hypot(*usual):
            skipped = after.instance - before.instance > 1 and stack.phases == 1
            cause = f"number {before.instance + 1}" if skipped else "a slice"
            raise UnusableError(
                f"{stack}: {cause} is missing or out of order after {before.file.path}; the next "
                f"lies {hypot(*step):.1f} mm on, and not {hypot(*usual):.1f}. {AGAIN}"
            )
