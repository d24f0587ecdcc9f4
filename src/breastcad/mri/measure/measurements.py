"""This module defines and stores the measurements of a scan's findings."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from breastcad.cohort.paths import EvaluationPaths
from breastcad.geometry.grids import Box
from breastcad.io.folder_names import folder_name
from breastcad.io.records import Record
from breastcad.mri.measure.kinetics import Kinetics
from breastcad.mri.prepare.scan import PreparedScan

COLUMNS = ["volume_mm3", "uptake_percent", "washout_percent"]


class Measurement(Record, frozen=True):
    """A Measurement holds one finding's volume, kinetic curve and 3D outline."""

    volume_mm3: float
    signals: list[float]
    """This is the mean signal in each phase, the pre-contrast first. It is empty if unknown."""
    runs: list[tuple[int, int]]
    """The outline is run-length encoded on the delivered grid, as (flat index, length) pairs."""
    initial: int = 1
    """This many post-contrast phases lie in the first two minutes, and there is at least one."""

    @property
    def kinetics(self) -> Kinetics:
        return Kinetics.of(self.signals, self.initial)

    @property
    def indices(self) -> NDArray[np.intp]:
        """Return the flat indices of the outline's voxels, of which there must be some."""
        return np.concatenate([np.arange(start, start + length) for start, length in self.runs])

    def bounds(self, shape: tuple[int, int, int]) -> Box | None:
        """Return the outline's box on the delivered grid, or None if it has no voxel."""
        if not self.runs:
            return None
        return Box.around(np.transpose(np.unravel_index(self.indices, shape)))


class ScanMeasurements(Record, frozen=True):
    shape: tuple[int, int, int]
    """This is the shape of the delivered grid."""
    findings: list[Measurement]
    """The findings are in order of rank."""

    def label_map(self, count: int) -> NDArray[np.uint16]:
        """Return a label map of the first `count` findings, whose voxels hold their rank from 1."""
        labels = np.zeros(self.shape, np.uint16)
        for rank, finding in enumerate(self.findings[:count], start=1):
            for start, length in finding.runs:
                labels.flat[start : start + length] = rank
        return labels


def as_runs(indices: NDArray[np.intp]) -> list[tuple[int, int]]:
    """Run-length encode sorted indices as (first index, length) pairs."""
    runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
    return [(int(run[0]), len(run)) for run in runs if len(run)]


def measurements_path(paths: EvaluationPaths, scan: PreparedScan) -> Path:
    return paths.measurements / folder_name(scan.patient) / f"{folder_name(scan.study)}.json"


def read_measurements(paths: EvaluationPaths, scan: PreparedScan) -> ScanMeasurements:
    """Read the measurements of a scan's findings. A scan without findings has no file."""
    if (path := measurements_path(paths, scan)).exists():
        return ScanMeasurements.read(path)
    return ScanMeasurements(shape=scan.delivered.shape, findings=[])


def pool_measurements(parts: Iterable[EvaluationPaths], target: EvaluationPaths) -> None:
    """Copy the measurement files of all the `parts`, such as folds, into `target`."""
    target.measurements.mkdir(parents=True, exist_ok=True)
    for part in parts:
        for folder in part.measurements.glob("*/"):
            shutil.copytree(folder, target.measurements / folder.name, dirs_exist_ok=True)
