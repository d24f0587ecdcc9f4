"""This module gives each stack of a study its role: pre, post1, post2 and so on, or other.

Acquisition times or series numbers give an order, and the series descriptions check it. The pixels
show which stacks are phases and when contrast arrives. Where the order and the descriptions
disagree, the study is refused and nothing is guessed.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from breastcad.errors import UnusableError
from breastcad.geometry.grids import Box, Grid
from breastcad.mri.index.manifest import PRE, PhaseRole, Stack
from breastcad.mri.index.selection import (
    UNLIKE,
    PhaseSelection,
    PixelEvidence,
    is_fast,
    select_phases,
    spans_time,
)
from breastcad.mri.index.series import (
    DERIVED,
    NAMED_POST,
    NAMED_PRE,
    OBLIQUE,
    OTHER_PROTOCOL,
    PLANES,
    UNSUPPRESSED,
    UPRIGHT_ONLY,
    dynamic_run,
    in_order,
    named_phases,
    not_a_phase,
    sort_keys,
    words,
)

OVERRULE = "Download any missing series, or give the roles in mri.roles."
FIXES = {
    UNSUPPRESSED: "Set mri.preparation.fat_suppression: optional to admit it.",
    OBLIQUE: UPRIGHT_ONLY,
}


def assign_roles(
    stacks: Sequence[Stack],
    overrides: Mapping[int, PhaseRole],
    need_fat_suppression: bool,
    pixels: PixelEvidence | None = None,
) -> tuple[dict[Stack, PhaseRole], str]:
    """Return each stack's role, and the reason why the study cannot be used, or "".

    `overrides` holds the roles that the user gave, by series number. Without `pixels`, only the
    headers are used.
    """
    overruled = _overruled(stacks, overrides)
    given = {role.phase for role in overruled.values()} - {None}
    kept = [s for s in stacks if s not in overruled or overruled[s].phase is not None]
    roles, problem = _inferred(kept, need_fat_suppression, pixels, by_name=bool(given))
    if problem and len(kept) < len(stacks):
        # Leaving a phase out can make a gap in the run, so try again with all the stacks.
        whole, gap = _inferred(stacks, need_fat_suppression, pixels, by_name=False)
        roles, problem = (roles, problem) if gap else (whole, "")
    taken = PhaseRole(None, "mri.roles gives its role to another series")
    roles = {stack: taken if role.phase in given else role for stack, role in roles.items()}
    roles |= overruled
    problem = _lacking(roles.values()) if given or not problem else problem
    if len(parts := _parts_of_body(dynamic_run(stacks, need_fat_suppression)[0])) > 1:
        roles, problem = _one_part(parts, roles, problem, is_chosen=bool(given))
    return {stack: roles[stack] for stack in stacks}, problem


def _parts_of_body(stacks: Sequence[Stack]) -> list[list[Stack]]:
    """Group the stacks by the region that they cover, as when each breast is scanned separately.

    Only groups of at least two stacks are returned.
    """
    parts: dict[Grid, list[Stack]] = {}
    for stack in stacks:
        if grid := stack.grid:
            centre_mm = grid.centre_mm
            holding = (g for g in parts if Box((0, 0, 0), g.shape).contains(g.from_mm(centre_mm)))
            parts.setdefault(next(holding, grid), []).append(stack)
    return [part for part in parts.values() if len(part) > 1]


def _one_part(
    parts: Sequence[Sequence[Stack]], roles: dict[Stack, PhaseRole], problem: str, is_chosen: bool
) -> tuple[dict[Stack, PhaseRole], str]:
    """Return the roles and the problem of a run whose `parts` cover different regions.

    The study is refused unless the user has chosen one part by giving roles. The other parts are
    then left out, with a warning that they were not searched.
    """
    if not is_chosen:
        listed = " and ".join(map(_listed, parts))
        return roles, (
            f"the run is in {len(parts)} parts that cover different tissue: {listed}. One part is "
            "not the whole exam. Give each its own study, or give one's roles in mri.roles."
        )
    for part in parts:
        if not any(roles[stack].phase == PRE for stack in part):
            numbers = ", ".join(dict.fromkeys(str(stack.header.number) for stack in part))
            warning = f"Part of the exam was not searched: series {numbers} cover other tissue."
            roles = roles | dict.fromkeys(part, other := PhaseRole(None, "covers other tissue"))
            roles[part[0]] = other._replace(warning=warning)
    return roles, problem or _lacking(roles.values())


def _inferred(
    stacks: Sequence[Stack], need_fat_suppression: bool, pixels: PixelEvidence | None, by_name: bool
) -> tuple[dict[Stack, PhaseRole], str]:
    """Infer the roles from headers and any pixels, and return them with the problem, or "".

    If the order is in doubt and `by_name` is set, each stack takes the phase that it is named as.
    """
    proposed, reasons = dynamic_run(stacks, need_fat_suppression)
    selection = PhaseSelection(in_order(proposed), {}, 0, False)
    if pixels and len(proposed) > 1:
        selection = _selected(proposed, reasons, need_fat_suppression, pixels)
    reasons = {s: why for s, why in (reasons | selection.dropped).items() if s not in selection.run}
    others = {stack: PhaseRole(None, reason) for stack, reason in reasons.items()}
    try:
        roles = _phases(selection)
    except UnusableError as error:
        problem = str(error) if len(selection.run) > 1 else _why_no_run(selection.run, reasons)
        names = named_phases(selection.run) if by_name else {}
        return others | {stack: _doubtful(names.get(stack)) for stack in selection.run}, problem
    return others | roles | _skipped_phases(roles, reasons), ""


def _selected(
    proposed: Sequence[Stack],
    reasons: Mapping[Stack, str],
    need_fat_suppression: bool,
    pixels: PixelEvidence,
) -> PhaseSelection:
    """Select the phases from the `proposed` stacks, or from a second choice if those show no run.

    If no contrast arrives in the proposed stacks, it may do so in stacks that were left out as
    derived, as of another technique or as of another plane.
    """
    selection = select_phases(proposed, pixels)
    spare = [stack for stack in reasons if reasons[stack] in (DERIVED, OTHER_PROTOCOL, *PLANES)]
    second_choice, _ = dynamic_run(spare, need_fat_suppression)
    is_run = spans_time(selection.run) or not spans_time(second_choice)
    if (selection.baselines and is_run) or len(second_choice) < 2:
        return selection
    other = select_phases(second_choice, pixels)
    if not other.is_clear or is_fast(other.run[-1], other.run):
        return selection
    passed_over = dict.fromkeys(proposed, "no contrast arrives in it")
    return other._replace(dropped=passed_over | other.dropped)


def _skipped_phases(
    roles: Mapping[Stack, PhaseRole], reasons: Mapping[Stack, str]
) -> dict[Stack, PhaseRole]:
    """Add a warning to each stack that was dropped as unlike the run, but may be its first pass.

    Such a stack lies in time between the pre-contrast and the first post-contrast phase, and motion
    may have spoilt it.
    """
    used = {
        role.phase: stack.start_s or 0 for stack, role in roles.items() if role.phase is not None
    }
    pre_s, post_s = (used[phase] for phase in sorted(used)[:2])
    return {
        stack: PhaseRole(
            None,
            reason,
            f"Series {stack.header.number} is not used: {reason}. It precedes the first "
            "post-contrast phase. If it is that phase, give its role in mri.roles.",
        )
        for stack, reason in reasons.items()
        if reason == UNLIKE and pre_s < (stack.start_s or 0) < post_s
    }


def _overruled(
    stacks: Sequence[Stack], overrides: Mapping[int, PhaseRole]
) -> dict[Stack, PhaseRole]:
    """Return the roles that the user's `overrides` give to stacks.

    In a series of several time points, the first takes the given phase and the others follow it.
    """
    overruled: dict[Stack, PhaseRole] = {}
    for number, role in overrides.items():
        series = [stack for stack in stacks if stack.header.number == number]
        if role.phase is None:
            overruled |= dict.fromkeys(series, role)
        else:
            series = [stack for stack in series if not not_a_phase(stack.header)] or series
            overruled |= {stack: role._replace(phase=role.phase + stack.phase) for stack in series}
    return overruled


def _doubtful(named_phase: int | None) -> PhaseRole:
    if named_phase is not None:
        return PhaseRole(named_phase, "by description")
    return PhaseRole(None, "dynamic, but its phase is in doubt")


def _lacking(roles: Collection[PhaseRole]) -> str:
    phases = [role.phase for role in roles if role.phase is not None]
    if PRE in phases and len(set(phases)) == len(phases) > 1:
        return ""
    return "mri.roles must leave one pre series, and at least one post series, each role once."


def _why_no_run(run: Sequence[Stack], reasons: Mapping[Stack, str]) -> str:
    for reason, fix in FIXES.items():
        if len(refused := [stack for stack in reasons if reasons[stack] == reason]) > 1:
            return f"the dynamic run is {reason}: {_listed(refused)}. {fix}"
    if not run:
        return f"no dynamic series among {_listed(list(reasons))}. {OVERRULE}"
    if unlike := [stack for stack in reasons if reasons[stack] == UNLIKE]:
        return (
            f"a pre-contrast and a post-contrast phase are needed, but {_listed(unlike)} does not "
            f"look like {_listed(run)}. {OVERRULE}"
        )
    return (
        "the download looks cut short: a pre-contrast and a post-contrast series are needed, and "
        f"there are only {run[0].slices} slices of {_listed(run)}. {OVERRULE}"
    )


def _listed(stacks: Sequence[Stack]) -> str:
    names = dict.fromkeys(f"{s.header.number} {s.header.description!r}" for s in stacks)
    example = f" ({stacks[0].header.file.path})" if stacks else ""
    return f"series {', '.join(names) or 'not overruled'}{example}"


def _is_called_post(stack: Stack) -> bool:
    said = words(stack.header)
    return bool(NAMED_POST.search(said) and not NAMED_PRE.search(said))


def _names(selection: PhaseSelection) -> dict[Stack, int | None]:
    """Return the phase numbers that the descriptions give, counted from any arrival of contrast."""
    names = named_phases(selection.run)
    before, after = selection.run[: selection.baselines], selection.run[selection.baselines :]
    # Late phases enhance a little over one another, so weak enhancement does not overrule a
    # description that calls the first stack post-contrast.
    is_trusted = selection.is_clear or len({words(stack.header) for stack in selection.run}) == 1
    if not before or (not is_trusted and (names[before[0]] or _is_called_post(before[0]))):
        return names
    last = names[before[-1]] or 0
    counted = {s: number - last if (number := names[s] or 0) > last else None for s in after}
    return dict.fromkeys(before, PRE) | counted


def _phases(selection: PhaseSelection) -> dict[Stack, PhaseRole]:
    """Number the selected stacks' phases, or raise an UnusableError if their order is in doubt."""
    run, names = selection.run, _names(selection)
    keys = sort_keys(run).values()
    if len(set(keys)) < len(run):
        raise UnusableError(f"nothing tells the order of {_listed(run)}. {OVERRULE}")
    clue = "time" if len({(key[0], *key[2:4]) for key in keys}) > 1 else "number"
    named = [(at, phase) for at, stack in enumerate(run) if (phase := names[stack]) is not None]
    # The last series called pre, and the first that is numbered, each say where the run starts.
    by_pre = [at for at, phase in named if phase == PRE][-1:]
    by_number = [at - phase for at, phase in named if phase][:1]
    start = [*by_pre, *by_number, 0][0]
    rising = all(a < b or a == b == PRE for (_, a), (_, b) in pairwise(named))
    has_first = any(phase == 1 for _, phase in named)
    if not rising or (by_number and by_number[0] != start and not has_first):
        raise UnusableError(
            f"by {clue}, the phases are {_listed(run)}, but their descriptions say that one "
            f"is missing or out of order. {OVERRULE}"
        )
    if start >= len(run) - 1:
        raise UnusableError(f"no post-contrast phase among {_listed(run)}. {OVERRULE}")
    if start < 0 or (names[run[start]] != PRE and _is_called_post(run[start])):
        raise UnusableError(
            "the pre-contrast or an early post-contrast phase is missing from "
            f"{_listed(run)}. {OVERRULE}"
        )
    reason = f"by {clue}"
    if any(phase is not None for phase in named_phases(run).values()):
        reason += ", description" if selection.baselines else " and description"
    if selection.baselines:
        reason += " and the arrival of contrast"
    return {
        **dict.fromkeys(run[:start], PhaseRole(None, "before the pre-contrast phase")),
        **dict.fromkeys(run[start:], PhaseRole(None, "between two numbered phases")),
        **{stack: PhaseRole(n, reason) for n, stack in _numbered(run[start:], names).items()},
    }


def _numbered(run: Sequence[Stack], names: Mapping[Stack, int | None]) -> dict[int, Stack]:
    """Number the phases consecutively, but keep any number that a description gives.

    The numbers can therefore have a gap, where a phase is missing.
    """
    phases: dict[int, Stack] = {}
    for stack in run:
        number = names[stack] or max(phases, default=-1) + 1
        phases = {n: earlier for n, earlier in phases.items() if n < number} | {number: stack}
    return phases
