"""This module detects normalised intensities, and restores the scanner's signal where it can.

A magnitude image is about zero in the air, and all phases of a run share one scale. Normalisation
breaks one or both of these, which would falsify every percentage of uptake.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import isclose
from typing import NamedTuple

import numpy as np

from breastcad.errors import UnusableError
from breastcad.mri.index.manifest import DynamicRun, Phase, SliceSource, Stack, StudyManifest
from breastcad.mri.index.series import not_a_phase
from breastcad.mri.prepare.scan import Flag
from breastcad.mri.prepare.volumes import sample_signal

MAX_SAMPLE = 200_000
MAX_FLOOR = 0.1
"""A lowest value above this fraction of the signal's range means that there is an offset."""
MAX_TAIL = 4.0
"""Noise around zero has a minimum at least this many times as far below 0 as its lower quartile."""
MAX_ZEROS, MAX_NEGATIVE = 0.05, 0.15
"""These are fractions of the voxels.

If the first fraction or more is exactly zero, negative values do not count as an offset. If more
than the second is well below zero, the volume counts as negative.
"""
NEGATIVE, SAME_FLOOR = 0.05, 0.01
"""These are fractions of the signal's range.

A value more than the first below zero is clearly negative. Lowest values that differ by no more
than the second are the same.
"""
MIN_RATIO, USUAL_RATIO, MAX_RATIO = 0.85, 1.12, 1.6
"""These are ratios of post-contrast to pre-contrast signal in typical tissue.

Four real studies have 1.1 to 1.3.
"""
MIN_MEAN_RATIO = 1.002
"""Contrast raises a whole volume's mean signal by at least this factor."""
AS_ACQUIRED = "Supply the phases with their intensities as acquired."


class Levels(NamedTuple):
    """Levels summarises the distribution of one volume's values."""

    lowest: float
    span: float
    """This is the range from the lowest value to the 99th percentile."""
    is_offset: bool
    """This is true if the volume's lowest value, and not zero, seems to stand for no signal."""
    is_negative: bool
    """This is true if much of the volume is well below zero."""
    mean: float
    highest: float
    at_highest: int
    """This is the number of voxels that have the highest value."""


class Intensities:
    """Intensities holds the `Levels` of every stack in one study that may be a phase."""

    def __init__(self, study: StudyManifest) -> None:
        self._levels: dict[tuple[str, int | None], Levels] = {}
        for stack in study.stacks if not study.problem else ():
            if stack.grid and stack.sources and not not_a_phase(stack.header):
                with suppress(UnusableError):  # The fault is reported if the stack is used.
                    self._levels[_key(stack.sources)] = _measure(stack)
        self.study = study._replace(stacks=[self._from_zero(stack) for stack in study.stacks])
        """In this copy of the study, each stack with an offset is shifted to start at zero."""

    def checked(self, run: DynamicRun, ratio: float) -> tuple[DynamicRun, list[Flag]]:
        """Check that the run's phases share a scale, and return the run with any warnings.

        `ratio` is the first post-contrast phase's typical signal over the pre-contrast one's. If
        the scales differ, the returned run has no kinetics, and its first post-contrast phase is
        rescaled to `USUAL_RATIO` unless `ratio` exceeds `MAX_RATIO`. Raise an UnusableError if
        either of the first two phases has many negative values that are not due to an offset.
        """
        phases = {phase.role: phase for phase in (run.pre, *run.posts)}
        keys = {role: _key(phase.sources) for role, phase in phases.items()}
        levels = {role: self._levels[key] for role, key in keys.items() if key in self._levels}
        for role in (run.pre.role, run.posts[0].role):
            if (level := levels.get(role)) and level.is_negative and not level.is_offset:
                raise UnusableError(
                    f"{phases[role]} has many negative intensities: it is a subtraction, or was "
                    f"normalised within a mask. {AS_ACQUIRED}"
                )
        first, pre = f"Series {run.posts[0].series_number}", f"series {run.pre.series_number}"
        if cause := _scaled_apart(levels, is_whole=not run.pre.is_dicom):
            cause = f"Each phase was normalised by itself: {cause}."
        elif not MIN_RATIO <= ratio <= MAX_RATIO:
            cause = (
                f"{first} is {ratio:.1f} times as bright as {pre} throughout: the gain changed, or "
                "each phase was normalised by itself, or the two are not of one dynamic run."
            )
        elif offsets := [level.lowest for level in levels.values() if level.is_offset]:
            kind = "negative intensities" if offsets[0] < 0 else "no intensities near zero"
            warning = Flag(
                f"The phases have {kind}, as after normalisation. Their common lowest value, "
                f"{offsets[0]:.3g}, was taken as zero, and uptake and washout rest on that."
            )
            return run, [warning]
        else:
            return run, []
        posts = list(run.posts)
        if 0 < ratio <= MAX_RATIO:
            sources = [source.times(USUAL_RATIO / ratio) for source in posts[0].sources]
            posts[0] = posts[0]._replace(sources=sources)
        warning = Flag(f"{cause} Uptake and washout are left empty. {AS_ACQUIRED}")
        return DynamicRun(pre=run.pre, posts=posts, has_kinetics=False), [warning]

    def _from_zero(self, stack: Stack) -> Stack:
        level = self._levels.get(_key(stack.sources)) if stack.sources else None
        if not level or not level.is_offset:
            return stack
        sources = [each._replace(intercept=each.intercept - level.lowest) for each in stack.sources]
        return replace(stack, sources=sources)


def _key(sources: Sequence[SliceSource]) -> tuple[str, int | None]:
    return sources[0].file.path, sources[0].frame


def _measure(stack: Stack) -> Levels:
    assert stack.grid
    values = sample_signal(Phase("", stack.header.number, stack.grid, stack.sources)).ravel()
    lowest, highest = float(values.min()), float(values.max())
    sample = values[:: len(values) // MAX_SAMPLE | 1]
    quartile, top = np.percentile(sample, [25, 99]).tolist()
    span = top - lowest
    is_below = MAX_TAIL * quartile < lowest < 0 and np.mean(sample == 0) < MAX_ZEROS
    is_negative = np.mean(sample < -NEGATIVE * span) > MAX_NEGATIVE
    is_offset = bool(is_below or lowest > MAX_FLOOR * span > 0)
    at_highest = int(np.count_nonzero(values == highest))
    return Levels(
        lowest, span, is_offset, bool(is_negative), float(values.mean()), highest, at_highest
    )


def _scaled_apart(levels: Mapping[str, Levels], is_whole: bool) -> str:
    """Describe the evidence that the phases do not share a scale, or return "" if there is none.

    The highest and mean values are compared only if the levels are of whole volumes (`is_whole`).
    """
    if len(levels) < 2:
        return ""
    pre, post, *_ = every = list(levels.values())
    apart = max(abs(level.lowest - pre.lowest) for level in every)
    if any(level.is_offset for level in every) and apart > SAME_FLOOR * pre.span:
        negative = "are negative intensities, and " if pre.lowest < 0 else ""
        return f"their lowest values {negative}differ"
    # If the phases were clipped at one value, more voxels would reach it after contrast.
    same_top = all(isclose(level.highest, pre.highest, rel_tol=1e-5) for level in every)
    if is_whole and same_top and post.at_highest < 1.5 * pre.at_highest + 3:
        return f"all have the same highest value, {pre.highest:.4g}"
    if is_whole and post.mean - post.lowest < MIN_MEAN_RATIO * (pre.mean - pre.lowest):
        return "the mean signal does not rise after contrast"
    return ""
