"""This module measures outlines and kinetic curves in a scan's source images.

The prepared PNGs are not used, because they have only 8 bits.
"""

import logging
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.errors import UnusableError
from breastcad.geometry.fields import Field
from breastcad.geometry.grids import Box, Grid
from breastcad.geometry.nifti import read_labels
from breastcad.geometry.resampling import Volume
from breastcad.mri.index.manifest import DynamicRun
from breastcad.mri.measure.kinetics import initial_phases
from breastcad.mri.measure.measurements import Measurement, ScanMeasurements, as_runs
from breastcad.mri.measure.outline import outline
from breastcad.mri.prepare.motion import PhaseRegistration
from breastcad.mri.prepare.scan import PreparedScan
from breastcad.mri.prepare.volumes import in_memory, read_onto, read_volume

log = logging.getLogger(__name__)

Places = NDArray[np.float64]
"""Places are [axis, point] indices on the prepared grid, with whole numbers at voxel centres."""

MARGIN, MARGIN_MM = 0.15, 3.0
"""An outline may extend beyond its box by this fraction of the box's size, plus this distance."""
LATE_PHASE_MM = 3.5
"""Later phases are registered no finer than this, since only regional means are read from them."""


class _Phase(NamedTuple):
    """A _Phase is a volume with an optional displacement field.

    Findings fill little of a scan, so motion is corrected only at the points that are sampled.
    """

    volume: Volume
    grid: Grid
    motion: Field | None = None

    def at(self, places: Places) -> Volume:
        if self.motion is not None:
            scale = np.divide(self.motion.shape[1:], self.grid.shape)[:, None]
            shifts_mm = [_sample(part, (places + 0.5) * scale - 0.5) for part in self.motion]
            places = places + shifts_mm / np.reshape(self.grid.voxel_mm, (3, 1))
        return _sample(self.volume, places)

    def means(self, regions: Sequence[Places]) -> list[float]:
        return [float(self.at(region).mean()) if region.size else 0.0 for region in regions]


def measure_scan(
    scan: PreparedScan, run: DynamicRun, folder: Path, boxes: Sequence[Box]
) -> ScanMeasurements:
    """Measure the findings whose boxes on the delivered grid are given, best first.

    `folder` is the patient's. A voxel belongs to the first finding that reaches it.
    """
    grid = scan.grid
    post = in_memory(read_volume(run.posts[0])[0], grid)
    pre = in_memory(read_onto(run.pre, grid, elsewhere=post), grid)
    motion = np.load(folder / scan.displacements) if scan.displacements else None
    tissue = read_labels(folder / scan.mask) > 0 if scan.mask else np.ones((1, 1, 1), bool)
    before, after = _Phase(pre, grid, motion), _Phase(post, grid)
    voxels, regions = _outlines(before, after, tissue, scan, boxes)
    curves = [before.means(regions), after.means(regions)]
    del pre, before
    initial, registration = initial_phases([phase.start_s for phase in run.posts]), None
    if scan.displacements and run.posts[1:]:
        registration = PhaseRegistration(post, grid, tissue, LATE_PHASE_MM)
    for phase in run.posts[1:]:
        try:
            late = in_memory(read_onto(phase, grid, elsewhere=post), grid)
        except UnusableError as error:
            log.warning(f"{scan.patient}: washout is unknown without {phase.role}. {error}")
            del curves[1 + initial :]
            break
        motion = registration.displacements(late) if registration else None
        curves.append(_Phase(late, grid, motion).means(regions))
    findings = [
        Measurement(
            volume_mm3=round(len(indices) * prod(scan.delivered.voxel_mm), 1),
            signals=signals if len(indices) and run.has_kinetics else [],
            initial=initial,
            runs=as_runs(indices),
        )
        for indices, signals in zip(voxels, np.transpose(curves).tolist(), strict=True)
    ]
    return ScanMeasurements(shape=scan.delivered.shape, findings=findings)


def _outlines(
    pre: _Phase, post: _Phase, tissue: NDArray[np.bool_], scan: PreparedScan, boxes: Sequence[Box]
) -> tuple[list[NDArray[np.intp]], list[Places]]:
    """Return each finding's flat indices on the delivered grid, and where to sample its curve."""
    shape, voxel_mm = scan.delivered.shape, scan.delivered.voxel_mm
    matrix, offset = map(np.array, scan.delivered.index_map(scan.grid))
    to_mask = np.divide(tissue.shape, scan.grid.shape)
    taken = np.zeros(shape, bool)
    voxels, regions = [], []
    for box in boxes:
        margin = MARGIN * np.array(box.size) + np.divide(MARGIN_MM, voxel_mm)
        start = np.floor(box.start - margin).clip(0).astype(int)
        stop = np.minimum(np.ceil(box.stop + margin), shape).astype(int)
        window, size = tuple(map(slice, start, stop)), tuple(stop - start)
        centre = matrix @ start + (offset + 0.5)
        places = matrix @ np.indices(size).reshape(3, -1) + (centre - 0.5)[:, None]
        near = (post.at(places) - pre.at(places)).reshape(size)
        searched = ndimage.affine_transform(
            tissue, to_mask[:, None] * matrix, to_mask * centre - 0.5, size, order=0, mode="nearest"
        )
        inside = np.zeros(size, bool)
        inside[tuple(map(slice, *(np.subtract(end, start).astype(int) for end in box)))] = True
        found = outline(near, inside, searched & ~taken[window], voxel_mm)
        taken[window] |= found.voxels
        voxels.append(np.ravel_multi_index(tuple((np.argwhere(found.voxels) + start).T), shape))
        regions.append(places[:, found.sampled.ravel()])
    return voxels, regions


def _sample(volume: Volume, places: Places) -> Volume:
    return np.asarray(ndimage.map_coordinates(volume, places, order=1, mode="nearest"))
