"""This module assembles a dynamic run from a study's stacks, and checks that it is complete."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import dist, isclose

from breastcad.errors import UnusableError
from breastcad.geometry.grids import Grid
from breastcad.mri.index.manifest import DynamicRun, Phase, PhaseRole, SliceSource, Stack
from breastcad.mri.index.series import OBLIQUE, UPRIGHT_ONLY, plane_of
from breastcad.mri.index.stacks import AGAIN

MIN_PHASE_S = 1.0


def whole_run(roles: Mapping[Stack, PhaseRole]) -> DynamicRun:
    """Return the dynamic run of the stacks that have a phase, the pre-contrast one included.

    Raise an UnusableError if a phase is faulty, is steeply oblique or lacks slices.
    """
    phases = {role.phase: stack for stack, role in roles.items() if role.phase is not None}
    grids = {phases[phase]: _grid(phases[phase]) for phase in sorted(phases)}
    if all(len(stack.sources) > 1 for stack in grids):
        _refuse_missing_ends(grids)
    earliest = min(grids, key=lambda stack: stack.first_instance)
    if earliest.starts_late:  # The boxes' slice numbers would point at the wrong slices.
        raise UnusableError(
            f"series {earliest.header.number} starts at number {earliest.first_instance}: the "
            f"slices before {earliest.sources[0].file.path} are missing. {AGAIN}"
        )
    sources = _on_one_scale([stack.sources for stack in grids])
    pre, *posts = (
        Phase(roles[stack].name, stack.header.number, grid, slices, start_s)
        for (stack, grid), slices, start_s in zip(
            grids.items(), sources, _starts_s(list(grids)), strict=True
        )
    )
    return DynamicRun(pre=pre, posts=posts)


def _starts_s(stacks: Sequence[Stack]) -> Sequence[float | None]:
    """Return each phase's start time in seconds, from the clock or else from TriggerTime.

    The times must rise from each post-contrast phase to the next. If neither kind does, return None
    for every phase.
    """
    clocks = [stack.start_s for stack in stacks if stack.start_s is not None]
    triggers = [stack.header.moment[1] / 1000 for stack in stacks]
    for times in (clocks, triggers):
        if len(times) == len(stacks) and all(b - a > MIN_PHASE_S for a, b in pairwise(times[1:])):
            return times
    return [None] * len(stacks)


def _grid(stack: Stack) -> Grid:
    if plane_of(stack.header) == OBLIQUE:
        raise UnusableError(f"{stack} ({stack.header.file.path}) is {OBLIQUE}. {UPRIGHT_ONLY}")
    if stack.grid is None:
        raise UnusableError(stack.fault)
    return stack.grid


def _refuse_missing_ends(grids: Mapping[Stack, Grid]) -> None:
    """Refuse phases that have lost slices at an end, which leaves no gap to be seen."""
    longest = max(grids, key=lambda stack: stack.slices)
    for stack, grid in grids.items():
        step_mm, longest_step_mm = grid.voxel_mm[0], grids[longest].voxel_mm[0]
        for kept, lost in ((0, -1), (-1, 0)):
            apart_mm = dist(_end_mm(grid, kept), _end_mm(grids[longest], kept))
            alike = apart_mm + abs(step_mm - longest_step_mm) * stack.slices < step_mm / 2
            if alike and stack.slices < longest.slices:
                raise UnusableError(
                    f"{stack} has {stack.slices} slices and {longest} has {longest.slices}; those "
                    f"beyond {stack.sources[lost].file.path} are missing. {AGAIN}"
                )


def _end_mm(grid: Grid, index: int) -> Sequence[float]:
    return grid.to_mm((index % grid.shape[0] + 0.5, 0.5, 0.5))


def _on_one_scale(phases: list[list[SliceSource]]) -> list[list[SliceSource]]:
    """Rescale all phases to the intensity scale of the first post-contrast one.

    Philips scales each series separately. The signal is the rescaled value over the product of
    RescaleSlope and the private scale slope (Chenevert et al. 2014, doi:10.1593/tlo.13811).
    """
    if not all(source.scale for sources in phases for source in sources):
        return phases
    reference = phases[1][0].scale

    def rescaled(source: SliceSource) -> SliceSource:
        factor = reference / source.scale
        return source if isclose(factor, 1, rel_tol=1e-4) else source.times(factor)

    return [list(map(rescaled, sources)) for sources in phases]
