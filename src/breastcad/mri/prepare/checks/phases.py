"""This module reads a run's first two phases, checks them, and corrects what it safely can."""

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
    """FirstPhases holds a run's pre-contrast and first post-contrast phase on the prepared grid."""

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
    """Read and check the first two phases, and return them with any warnings.

    Their intensity scale and orientation are corrected if necessary. Raise an UnusableError if they
    cannot be a contrast-enhanced breast MRI. `body_part` is the header's BodyPartExamined, or None
    to skip the check of the body part because the user gave the roles. With `whole`, the phases are
    held in memory.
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
