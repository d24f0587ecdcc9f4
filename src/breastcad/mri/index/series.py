"""This module decides from headers which stacks may be phases of a dynamic run, and their order.

A dynamic run is the pre-contrast phase and the post-contrast phases of one protocol.
"""

import re
from collections.abc import Callable, Collection, Sequence
from math import cos, hypot, isclose, radians
from typing import NamedTuple

from breastcad.geometry.grids import cross, point
from breastcad.mri.index.manifest import PRE, Frame, Stack

MAX_TILT_DEGREES = 30
MAX_T1_REPETITION_MS = 1000
MIN_RUN_S = 180
"""A technique is preferred if its stacks start at three or more times that span more than this."""
TECHNIQUE_TOLERANCE = 0.25
"""The repetition times and flip angles of one run's phases may differ by this fraction."""

FAT_SUPPRESSING = re.compile(r"\b(S?FS|FS[A-Z]_GEMS|WE)\b")
NAMED_FAT_SUPPRESSED = re.compile(r"(?<!non )(?<!no )\b(fs|fat ?sat|spair|spir|e?thrive)\b")
NAMED_PRE = re.compile(r"\b(pre|precontrast|mask|native)\b")
NAMED_POST = re.compile(r"(?<![a-z])post")
NUMBERED_POST = re.compile(
    r"\b(?:ph|post ?|pass )([1-9]\d?)\b(?! ?[ms])|\b([1-9]\d?)(?:st|nd|rd|th)\b"
)
DERIVED = "derived from other images"
OTHER_PROTOCOL = "acquired otherwise than the dynamic series"
UNSUPPRESSED = "not fat-suppressed"
PLANES = ("sagittal", "coronal", "axial")
OBLIQUE = "steeply oblique"
UPRIGHT_ONLY = f"Slices must lie within {MAX_TILT_DEGREES}° of axial, sagittal or coronal."


class SeriesKind(NamedTuple):
    """A SeriesKind is a kind of series that is recognised by its ImageType or its description."""

    name: str
    image_types: str
    """This regular expression must match one whole value of ImageType."""
    words: str
    """This regular expression is searched for in the normalised series description."""

    def fits(self, frame: Frame) -> bool:
        values = frame.image_type.split("\\")
        typed = any(re.fullmatch(self.image_types, value.strip()) for value in values)
        return typed or bool(re.search(self.words, words(frame)))


WATER = SeriesKind("a Dixon water image", r"WATER|W", r"^water\b|\bw$")
NOT_PHASES = (
    SeriesKind("a localiser", r"LOCALIZER", r"\b(loc|locali[sz]er|scout|survey)\b"),
    SeriesKind("a projection", r"MIP\w*|MAX_IP|PROJECTION IMAGE", r"\bmip"),
    SeriesKind("a subtraction", r"SUB|SUBTRACT\w*", r"\bsub(s|tr\w*)?\b"),
    SeriesKind("a reformat or a map", r"MPR|REFORMATTED|ADC|SCREEN SAVE|P|PHASE", r"\b(mpr|adc)\b"),
    SeriesKind(
        "a Dixon image other than water",
        r"FAT|F|IP|OP|IN_PHASE|(OPP|OUT|OUT_OF)_PHASE",
        r"^(fat(?! ?s[au])|in ?phase|out ?phase)\b|\b(f|in|opp)$",
    ),
)


def words(frame: Frame) -> str:
    """Return the series description in lower case, with one space in place of any punctuation."""
    return " ".join(re.findall(r"[a-z0-9]+", frame.description.lower()))


def dynamic_run(
    stacks: Sequence[Stack], need_fat_suppression: bool
) -> tuple[list[Stack], dict[Stack, str]]:
    """Return the stacks that may form the dynamic run, and the reason that each other is left out.

    Only the headers are used. The stacks are not sorted by time.
    """
    reasons = {stack: why for stack in stacks if (why := not_a_phase(stack.header))}

    def remaining() -> list[Stack]:
        return [stack for stack in stacks if stack not in reasons]

    def prefer(is_better: Callable[[Frame], bool], reason: str, always: bool = False) -> None:
        worse = [stack for stack in remaining() if not is_better(stack.header)]
        if always or len(remaining()) - len(worse) > 1:
            reasons.update(dict.fromkeys(worse, reason))

    plane = _plane_of_run([stack.header for stack in remaining()], need_fat_suppression)
    planes = {stack: plane_of(stack.header) or plane for stack in remaining()}
    reasons |= {stack: other for stack, other in planes.items() if other != plane}
    prefer(_is_fat_suppressed, UNSUPPRESSED, always=need_fat_suppression)
    prefer(_is_acquired, DERIVED)
    if remaining():
        finest = _finest_technique(remaining())
        prefer(lambda frame: alike_technique(frame, finest), OTHER_PROTOCOL)
    return remaining(), reasons


def not_a_phase(frame: Frame) -> str:
    """Return the reason why the frame cannot belong to any dynamic run, or "" if it can."""
    if frame.modality != "MR":
        return f"not an MR image, but {frame.modality or 'of no modality'}"
    if frame.is_colour:
        return "a colour image"
    is_spin_echo = re.search(r"\b(SE|SPIN|EP)\b", frame.sequence) and "GR" not in frame.sequence
    if is_spin_echo or frame.repetition_ms > MAX_T1_REPETITION_MS:
        is_inverted = "IR" in frame.sequence or re.search(r"\b(tirm|stir)\b", words(frame))
        nor = "" if is_inverted or _is_fat_suppressed(frame) else ", and not fat-suppressed"
        return f"not a T1-weighted gradient echo{nor}"
    return next((kind.name for kind in NOT_PHASES if kind.fits(frame)), "")


def plane_of(frame: Frame) -> str:
    """Return the name of the frame's plane, or "" if its header does not tell."""
    if len(frame.orientation) != 6:
        return ""
    normal = [abs(x) for x in cross(point(frame.orientation[:3]), point(frame.orientation[3:]))]
    if not any(normal):
        return ""
    is_upright = max(normal) >= cos(radians(MAX_TILT_DEGREES)) * hypot(*normal)
    return PLANES[normal.index(max(normal))] if is_upright else OBLIQUE


def _plane_of_run(frames: Sequence[Frame], need_fat_suppression: bool) -> str:
    """Choose the run's plane: axial, unless only another has two stacks that could be phases."""

    def merit(plane: str) -> tuple[bool, bool, bool, int]:
        within = [frame for frame in frames if plane_of(frame) == plane]
        usable = [f for f in within if _is_fat_suppressed(f) or not need_fat_suppression]
        return len(usable) > 1, len(within) > 1, plane == "axial" and bool(within), len(within)

    return max(reversed(PLANES), key=merit)


def _is_fat_suppressed(frame: Frame) -> bool:
    named = not frame.options and NAMED_FAT_SUPPRESSED.search(words(frame))
    return bool(FAT_SUPPRESSING.search(frame.options) or named) or WATER.fits(frame)


def _is_acquired(frame: Frame) -> bool:
    return not frame.image_type.startswith("DERIVED") or WATER.fits(frame)


def alike_technique(a: Frame, b: Frame, tolerance: float = TECHNIQUE_TOLERANCE) -> bool:
    """Return whether the repetition times and the flip angles agree within a relative `tolerance`.

    A value that either header lacks counts as agreeing.
    """
    pairs = ((a.repetition_ms, b.repetition_ms), (a.flip_degrees, b.flip_degrees))
    return all(not (x and y) or isclose(x, y, rel_tol=tolerance) for x, y in pairs)


def _finest_technique(stacks: Sequence[Stack]) -> Frame:
    """Return a frame of the technique (repetition time and flip angle) that best fits a run.

    A technique that is repeated is preferred, then one that lasts long, then the one with the most
    voxels. This passes over a single late scan and an ultrafast run.
    """

    def merit(frame: Frame) -> tuple[bool, bool, int, int]:
        alike = [stack for stack in stacks if alike_technique(stack.header, frame)]
        starts = {stack.start_s for stack in alike if stack.start_s is not None}
        is_long = len(starts) > 2 and max(starts) - min(starts) > MIN_RUN_S
        voxels = max(s.slices * s.header.size[0] * s.header.size[1] for s in alike)
        return len(alike) > 1, is_long, voxels, len(alike)

    techniques = {(s.header.repetition_ms, s.header.flip_degrees): s.header for s in stacks}
    return max(techniques.values(), key=merit)


def named_phases(run: Collection[Stack]) -> dict[Stack, int | None]:
    """Return the phase number that each stack's description gives, or None if it gives none.

    A description that all the stacks share is ignored.
    """
    is_shared = len(run) > 1 and len({words(stack.header) for stack in run}) == 1
    return {stack: None if is_shared else _named_phase(stack) for stack in run}


def _named_phase(stack: Stack) -> int | None:
    said = words(stack.header)
    if stack.phases > 1 or (NAMED_PRE.search(said) and NAMED_POST.search(said)):
        return None
    if numbered := NUMBERED_POST.search(said):
        return int(numbered[1] or numbered[2])
    return PRE if NAMED_PRE.search(said) else None


def sort_keys(run: Collection[Stack]) -> dict[Stack, tuple[float, ...]]:
    """Return for each stack a key that sorts the run into the order of acquisition.

    The key holds the start time, the phase that the description names, the temporal position, the
    trigger time, the series number and the phase within the series. The first two are 0 unless
    every stack has them.
    """
    names = named_phases(run)
    is_timed = all(stack.start_s is not None for stack in run)
    is_named = None not in names.values()
    return {
        stack: (
            (stack.start_s or 0) if is_timed else 0,
            (names[stack] or 0) if is_named else 0,
            *stack.header.moment[:2],
            stack.header.number,
            stack.phase,
        )
        for stack in run
    }


def in_order(run: Collection[Stack]) -> list[Stack]:
    """Sort the stacks into the order of acquisition. See `sort_keys`."""
    return sorted(run, key=sort_keys(run).__getitem__)
