"""This module uses the pixels to select one run's phases from the stacks that headers propose.

Parametric maps are recognised because they do not resemble the phases. Pre-contrast phases are told
from post-contrast ones by their enhancement. Of duplicate reconstructions of one acquisition, and
of interleaved protocols, only one is kept.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from math import inf, isclose
from statistics import median
from typing import NamedTuple, Protocol

from breastcad.grouping import grouped
from breastcad.mri.index.manifest import Stack
from breastcad.mri.index.series import (
    OTHER_PROTOCOL,
    alike_technique,
    in_order,
    named_phases,
    words,
)

MAX_SPREAD, MAX_BASELINE_SPREAD = 0.3, 0.5
"""These are the largest values of `PixelEvidence.spread` between two phases of one run.

The second applies between the first two groups of similar stacks, when nothing else shows the
arrival of contrast. On two real studies, phases reach 0.2 and maps start at 0.34. A tumour that
fills the field of view raises the spread.
"""
MIN_ARRIVAL, CLEAR_ARRIVAL = 0.2, 0.6
"""Enhancement of at least the first value, as a log ratio, shows that contrast has arrived.

The second value can be reached only if the run's first phase is a pre-contrast one.
"""
BASELINE_SHARE = 0.2
"""A phase with less than this fraction of the run's strongest enhancement is pre-contrast."""
MIN_OTHER_CONTRAST = 0.4
"""Two stacks differ in image contrast if each has this much signal that the other lacks.

It is a log ratio. Between two phases of one run, the signal lost is under 0.2.
"""
MAX_CONTRASTS = 4
"""A Dixon sequence gives up to four image contrasts: water, fat, in-phase and opposed-phase."""
SAME_MOMENT_S = 1.0
"""Two stacks that start within this time of each other may be of one acquisition."""
FAST_S = 30.0
MAX_DELAY_S = 180.0
"""A first post-contrast phase starts within this time of the earliest image with contrast."""
PROTOCOL_TOLERANCE = 0.1
PHASE_WORDS = re.compile(r"\d+(st|nd|rd|th)?|\b(pre\w*|post\w*|mask|native|pass|ph)\b|\bph(?=\d)")

UNLIKE = "its pixels do not look like the dynamic phases'"
OTHER_CONTRAST = "the same phase in another contrast, such as Dixon's in-phase or fat image"
DUPLICATE = "another reconstruction of a phase"


class PixelEvidence(Protocol):
    """PixelEvidence compares two stacks by their pixels, and gives None if one cannot be read."""

    def spread(self, a: Stack, b: Stack) -> float | None:
        """Return how much two stacks differ, apart from enhancement. Identical stacks give 0."""

    def change(self, before: Stack, after: Stack) -> tuple[float, float] | None:
        """Return the signal gained and the signal lost from `before` to `after`, as log ratios.

        A change of receiver gain or of the patient's position counts as neither.
        """


class PhaseSelection(NamedTuple):
    """A PhaseSelection holds the stacks chosen as phases, and why the others were dropped."""

    run: list[Stack]
    """The phases are in order of acquisition."""
    dropped: dict[Stack, str]
    baselines: int
    """This many leading phases are pre-contrast. It is 0 if no arrival of contrast is seen."""
    is_clear: bool
    """This is true if the strongest enhancement reaches `CLEAR_ARRIVAL`."""


def select_phases(proposed: Sequence[Stack], pixels: PixelEvidence) -> PhaseSelection:
    """Select the phases of one run from the `proposed` stacks, and find where contrast arrives."""
    one_contrast = _of_one_contrast(in_order(proposed), pixels)
    run = _alike(one_contrast, pixels)
    dropped = dict.fromkeys(set(proposed) - set(one_contrast), OTHER_CONTRAST)
    dropped |= dict.fromkeys(set(one_contrast) - set(run), UNLIKE)
    levels = _enhancement(run, pixels)
    strongest = _strongest(levels)
    if arrived := strongest >= MIN_ARRIVAL:
        enhanced = {stack for stack in run if levels[stack] >= BASELINE_SHARE * strongest}
    else:
        enhanced = {stack for stack in run[1:] if not _same_moment(stack, run[0])}
    dropped |= dict.fromkeys(_duplicates(run, enhanced), DUPLICATE)
    run = [stack for stack in run if stack not in dropped]
    dropped |= _other_protocols(run, enhanced)
    run = [stack for stack in run if stack not in dropped]
    baselines = next((at for at, stack in enumerate(run) if stack in enhanced), 0)
    return PhaseSelection(run, dropped, baselines if arrived else 0, strongest >= CLEAR_ARRIVAL)


def is_fast(stack: Stack, run: Sequence[Stack]) -> bool:
    """Return whether the stack belongs to an ultrafast sequence within the `run`.

    Such a sequence has at least three like-named stacks, typically under `FAST_S` seconds apart.
    """
    starts = sorted({s.start_s for s in run if s.start_s is not None and _stem(s) == _stem(stack)})
    return len(starts) > 2 and median(b - a for a, b in pairwise(starts)) < FAST_S


def _stem(stack: Stack) -> frozenset[str]:
    """Return the words of the series description, without those that name a phase."""
    return frozenset(PHASE_WORDS.sub(" ", words(stack.header)).split())


def spans_time(stacks: Sequence[Stack]) -> bool:
    """Return whether the stacks come from more than one time point, or may do so."""
    return not all(_same_moment(stack, stacks[0]) for stack in stacks)


def _enhancement(run: Sequence[Stack], pixels: PixelEvidence) -> dict[Stack, float]:
    """Return each stack's enhancement over the first, as a log ratio.

    An unreadable stack gets infinity, so that it stays a phase and fails where it is used.
    """
    first, levels = run[0], {run[0]: 0.0}
    for stack in run[1:]:
        gained, lost = pixels.change(first, stack) or (inf, 0)
        # Another reconstruction has other distortions, so it gains about as much as it loses.
        is_other_type = stack.header.image_type != first.header.image_type
        may_be_duplicate = is_other_type or _same_moment(first, stack)
        levels[stack] = max(gained - lost, 0) if may_be_duplicate else gained
    return levels


def _strongest(levels: dict[Stack, float]) -> float:
    return max(level for level in levels.values() if level < inf)


def _of_one_contrast(ordered: list[Stack], pixels: PixelEvidence) -> list[Stack]:
    """If the stacks are one run in several image contrasts, keep the contrast that enhances most.

    Otherwise return all the stacks. This applies to NIfTI and NRRD files, which do not name their
    image contrast, and may hold the runs one after another or interleaved.
    """

    def differ(a: Stack, b: Stack) -> bool:
        return min(pixels.change(a, b) or (0, 0)) >= MIN_OTHER_CONTRAST

    if any(len(stack.sources) > 1 for stack in ordered):
        return ordered
    for count in range(2, MAX_CONTRASTS + 1):
        length, left_over = divmod(len(ordered), count)
        if left_over or length < 2:
            continue
        in_turn = [ordered[at * length : (at + 1) * length] for at in range(count)]
        for runs in (in_turn, [ordered[at::count] for at in range(count)]):
            if any(differ(runs[0][0], run[0]) for run in runs[1:]) and not any(
                differ(run[0], stack) for run in runs for stack in run[1:]
            ):
                return max(runs, key=lambda run: _strongest(_enhancement(run, pixels)))
    return ordered


def _alike(ordered: list[Stack], pixels: PixelEvidence) -> list[Stack]:
    """Group the stacks by resemblance, and return the group that is most like a dynamic run.

    Unreadable stacks are kept.
    """
    unreadable = [stack for stack in ordered if pixels.spread(stack, stack) is None]
    groups: list[list[Stack]] = []
    for stack in (stack for stack in ordered if stack not in unreadable):
        near = [
            group
            for group in groups
            if any((pixels.spread(other, stack) or 0) <= MAX_SPREAD for other in reversed(group))
        ]
        groups = [group for group in groups if group not in near]
        groups.append([*(other for group in near for other in group), stack])
    if len(groups) < 2:
        return ordered

    def merit(group: list[Stack]) -> tuple[int, ...]:
        """Rank a group so that parametric maps lose to the dynamic series.

        Maps are made after their run, each as a series of its own, and add words to its name.
        """
        arrives = _strongest(_enhancement(in_order(group), pixels)) >= MIN_ARRIVAL
        is_one_series = any(stack.phases > 1 for stack in group)
        lowest = min(stack.header.number for stack in group)
        is_plain = not any(_stem(other[0]) < _stem(group[0]) for other in groups)
        is_corrected = any(map(_is_corrected, group))
        return arrives, spans_time(group), is_one_series, is_corrected, is_plain, -lowest

    best = max(groups, key=merit)
    first, second, *_ = sorted(map(in_order, groups), key=lambda group: ordered.index(group[0]))
    if not merit(best)[0] and (pixels.spread(first[-1], second[0]) or 0) <= MAX_BASELINE_SPREAD:
        best = first + second
    return in_order(best + unreadable)


def _same_moment(a: Stack, b: Stack) -> bool:
    if a.start_s is None or b.start_s is None or a.phase != b.phase:
        return False
    return (
        abs(a.start_s - b.start_s) <= SAME_MOMENT_S and a.header.moment[:2] == b.header.moment[:2]
    )


def _is_corrected(stack: Stack) -> bool:
    """Return whether the stack is distortion-corrected. Siemens marks other images as ND."""
    return "ND" not in stack.header.image_type.split("\\")


def _acquisitions(run: Sequence[Stack], enhanced: Collection[Stack]) -> list[list[Stack]]:
    """Group the stacks that agree in their time, in their named phase and in having enhanced."""
    names = named_phases(run)
    groups: list[list[Stack]] = []
    for stack in run:
        for group in groups:
            same_state = (stack in enhanced) == (group[0] in enhanced)
            if same_state and names[stack] == names[group[0]] and _same_moment(stack, group[0]):
                group.append(stack)
                break
        else:
            groups.append([stack])
    return groups


class _Reconstruction(NamedTuple):
    """A _Reconstruction holds what tells a stack from the others of its acquisition."""

    image_type: str
    words: frozenset[str]


def _duplicates(run: Sequence[Stack], enhanced: Collection[Stack]) -> list[Stack]:
    """Return the duplicate reconstructions to drop.

    Each acquisition keeps the reconstruction that most acquisitions have. A tie goes to the one
    that is distortion-corrected, and then to the one with the plainest description.
    """
    names, groups = named_phases(run), _acquisitions(run, enhanced)
    differing = {word for group in groups for s in group for word in _stem(s) ^ _stem(group[0])}
    kinds = {s: _Reconstruction(s.header.image_type, _stem(s) & differing) for s in run}
    counts = Counter(kind for group in groups for kind in {kinds[stack] for stack in group})
    # Some exports give every series the same time. So unnamed series that no tag tells apart count
    # as duplicates only if every time point has the same number of them.
    equal_sizes = len({len(group) for group in groups}) == 1
    duplicates = []
    for group in groups:
        kept = max(group, key=lambda s: (counts[kinds[s]], _is_corrected(s), -len(kinds[s].words)))
        is_sure = equal_sizes or names[kept] is not None
        duplicates += [s for s in group if s is not kept and (is_sure or kinds[s] != kinds[kept])]
    return duplicates


def _voxel_mm(stack: Stack) -> list[float]:
    """Return the voxel's edges in ascending order, or only the pixel's if there is no grid."""
    return sorted(stack.grid.voxel_mm) if stack.grid else sorted(stack.header.spacing)


def _other_protocols(run: Sequence[Stack], enhanced: Collection[Stack]) -> dict[Stack, str]:
    """Return the stacks to drop as unlike the first post-contrast phase in protocol, with reasons.

    A pre-contrast phase of another protocol is kept if there is none of the same protocol. So is a
    numbered post-contrast phase whose number no kept stack has.
    """
    fast = {stack for stack in run if is_fast(stack, run)}

    def same_protocol(a: Stack, b: Stack) -> bool:
        sizes = zip(_voxel_mm(a), _voxel_mm(b), strict=False) if a.grid and b.grid else ()
        return (
            all(isclose(x, y, rel_tol=PROTOCOL_TOLERANCE) for x, y in sizes)
            and alike_technique(a.header, b.header, PROTOCOL_TOLERANCE)
            and (a in fast) == (b in fast)
        )

    def baselines(post: Stack) -> list[Stack]:
        return [s for s in run[: run.index(post)] if s not in enhanced and same_protocol(s, post)]

    def has_own_baseline(post: Stack) -> bool:
        """Return whether there is a pre-contrast phase of the same protocol and image type."""
        return any(s.header.image_type == post.header.image_type for s in baselines(post))

    posts = [stack for stack in run if stack in enhanced]
    if not posts:
        return {}
    earliest_s = posts[0].start_s
    timely = [s for s in posts if (s.start_s or 0) - (earliest_s or 0) <= MAX_DELAY_S]
    # The first post-contrast phase should have a baseline, not be ultrafast, have the smallest
    # voxels and be distortion-corrected, in that order of importance.
    first = max(
        timely,
        key=lambda s: (
            bool(baselines(s)),
            s not in fast and bool(baselines(s)),
            -round(sum(_voxel_mm(s)), 1) if baselines(s) else 0,
            has_own_baseline(s) and _is_corrected(s),
        ),
    )
    names = named_phases(run)
    kept = [s for s in run if same_protocol(s, first)]
    kept += [] if baselines(first) else [s for s in run[: run.index(first)] if s not in enhanced]
    numbers = {names[stack] for stack in kept}
    kept += [stack for stack in posts if names[stack] and names[stack] not in numbers]
    dropped = {stack: OTHER_PROTOCOL for stack in run if stack not in kept}
    kinds = grouped(kept, lambda stack: stack.header.image_type)
    complete_kinds = {
        stack.header.image_type for stack in posts if stack in kept and has_own_baseline(stack)
    }
    for kind in complete_kinds - {first.header.image_type} if has_own_baseline(first) else ():
        dropped |= dict.fromkeys(kinds[kind], DUPLICATE)
    return dropped
