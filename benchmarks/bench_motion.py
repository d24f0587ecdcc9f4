"""Motion correction of a real pre-contrast phase that was bent by up to 5 mm, beside elastix."""

import time
from collections.abc import Iterator
from copy import copy
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from threadpoolctl import threadpool_limits

from benchmarks.inputs import WHOLE_STUDIES
from benchmarks.measure import Row
from breastcad.cohort.paths import MriPaths
from breastcad.geometry.resampling import resize
from breastcad.mri.index.manifest import DynamicRun
from breastcad.mri.prepare.alignment import Alignment
from breastcad.mri.prepare.scan import RUN_FILE
from breastcad.mri.prepare.uptake import Uptake
from breastcad.mri.prepare.volumes import in_memory, read_volume
from harness.bending import bending, bent
from harness.support import configure, snakemake, unpack_duke

LARGEST_MM, SEED, POINTS = 5, 1, 5000
GRID_MM = 20.0
"""Between elastix's control points."""


def rows(scratch: Path) -> Iterator[Row]:
    cv2.setNumThreads(1)
    images = unpack_duke(scratch / "duke")
    snakemake(configure(scratch, mri={"images": images}), "mri_prepare")
    for patient in WHOLE_STUDIES:
        folder = MriPaths(scratch / "results/mri").patient(patient)
        with threadpool_limits(1):
            yield _row(patient, DynamicRun.read(folder / RUN_FILE.format(0)))


def _row(patient: str, run: DynamicRun) -> Row:
    """The patient moved too, so a method's error is against its own result without the bending."""
    (pre, grid), (post, _) = read_volume(run.pre), read_volume(run.posts[0])
    pre, post, mm = in_memory(pre, grid), in_memory(post, grid), np.array(grid.voxel_mm)
    moved, truth = bent(pre, mm, LARGEST_MM, SEED), bending(pre.shape, LARGEST_MM, SEED)
    alignment = Alignment(post, Uptake(moved, post), grid, run.posts[0].grid, by_site=True)
    mask = resize(alignment.mask.searched.astype(np.float32), grid.shape) > 0.5
    points = np.random.default_rng(0).choice(np.argwhere(mask & (pre > pre.mean())), POINTS)

    def ours(phase: np.ndarray) -> tuple[np.ndarray, float]:
        start = time.process_time()
        _, field = copy(alignment).correct(phase)  # A copy has yet to resample the fixed phase.
        seconds = time.process_time() - start
        return _at(field, (points + 0.5) * np.divide(field.shape[1:], grid.shape) - 0.5), seconds

    def judged(method) -> tuple[float, float]:
        (own_mm, _), (shifts_mm, seconds) = method(pre), method(moved)
        left_mm = shifts_mm + _at(truth, points + shifts_mm / mm) - own_mm
        return seconds, np.linalg.norm(left_mm, axis=1).mean()

    seconds, error = judged(ours)
    peer_seconds, peer_error = judged(lambda phase: _elastix(post, phase, mask, mm, points))
    bent_mm = np.linalg.norm(_at(truth, points), axis=1).mean()
    return Row(
        f"Motion correction of one phase of {patient}, and its mean error",
        "real, bent",
        f"{seconds:.2f} CPU s, {error:.2f} mm",
        f"elastix's B-spline: {peer_seconds:.1f} CPU s, {peer_error:.2f} mm. "
        f"Uncorrected: {bent_mm:.2f} mm",
        "2.5 CPU s; a fifth of elastix's time at no greater error",
        seconds <= min(2.5, peer_seconds / 5) and error <= peer_error,
    )


def _at(field: np.ndarray, points: np.ndarray) -> np.ndarray:
    parts = (ndimage.map_coordinates(part, points.T, order=1, mode="nearest") for part in field)
    return np.column_stack(list(parts))


def _elastix(fixed, moving, mask, voxel_mm, points) -> tuple[np.ndarray, float]:
    """Its stock B-spline map within the same mask, resampled linearly as ours is."""
    import itk

    def image(voxels):
        made = itk.image_from_array(voxels)
        made.SetSpacing(voxel_mm[::-1].tolist())
        return made

    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(1)
    maps = itk.ParameterObject.New()
    maps.AddParameterMap(maps.GetDefaultParameterMap("bspline", 3, GRID_MM))
    maps.SetParameter("FinalBSplineInterpolationOrder", "1")
    method = itk.ElastixRegistrationMethod.New(image(fixed), image(moving), parameter_object=maps)
    method.SetFixedMask(image(mask.astype(np.uint8)))
    start = time.process_time()
    method.Update()
    seconds, transform = time.process_time() - start, method.GetCombinationTransform()
    places = (points * voxel_mm)[:, ::-1]
    found = np.array([list(transform.TransformPoint(place)) for place in places.tolist()])
    return (found - places)[:, ::-1], seconds
