"""A run's first two phases, read and held against anatomy, and corrected where that is sure."""

from collections.abc import Iterator
from typing import NamedTuple

from breastcad.geometry.grids import Grid
from breastcad.mri.index.manifest import DynamicRun
from breastcad.mri.index.volume_files import read_volume_header
from breastcad.mri.prepare.checks.anatomy import Body, check_size, is_turned
from breastcad.mri.prepare.checks.intensities import Intensities
from breastcad.mri.prepare.checks.quality import check_anatomy, refuse_without_uptake
from breastcad.mri.prepare.scan import Flag
from breastcad.mri.prepare.uptake import Uptake
from breastcad.mri.prepare.volumes import Planes, in_memory, read_onto, read_volume


class FirstPhases(NamedTuple):
    """The pre-contrast and the first post-contrast phase of a run, on the prepared grid."""

    run: DynamicRun
    pre: Planes
    post: Planes
    grid: Grid
    uptake: Uptake
    body: Body

    @classmethod
    def read(cls, run: DynamicRun, whole: bool) -> "FirstPhases":
        """Read the two phases, and hold them in memory if they are needed `whole`."""
        post, grid = read_volume(run.posts[0])
        pre = read_onto(run.pre, grid, elsewhere=post)
        if whole:
            pre, post = in_memory(pre, grid), in_memory(post, grid)
        uptake = Uptake(pre, post)
        return cls(run, pre, post, grid, uptake, Body.of(uptake, run.posts[0], grid))


def checked_phases(
    run: DynamicRun, intensities: Intensities, body_part: str | None, whole: bool
) -> tuple[FirstPhases, list[Flag]]:
    """Return the phases to search, and what is doubtful about them. Refuse what is impossible.

    `body_part` is what the header says, or None if the user has vouched that it is the breasts.
    """
    phases = FirstPhases.read(run, whole)
    corrected, warnings = intensities.checked(run, phases.uptake.typical_ratio())
    if is_turned(phases.body, run.posts[0]):
        corrected = corrected.turned()
    if corrected is not run:
        del phases
        phases = FirstPhases.read(corrected, whole)
    if body_part is not None:
        warnings += check_anatomy(corrected, phases.uptake, phases.grid, body_part)
    refuse_without_uptake(corrected, phases.uptake)
    warnings += check_size(phases.body, run.posts[0])
    return phases, [*warnings, *_of_header(run)]


def _of_header(run: DynamicRun) -> Iterator[Flag]:
    """Warn once if the header of either of the first two phases contradicts itself."""
    for phase in (run.posts[0], run.pre):
        if not phase.is_dicom and (warning := read_volume_header(phase.sources[0].file).warning):
            yield Flag(f"The file of series {phase.series_number} {warning}")
            return
