"""Motion correction against displacements that SciPy applies."""

import numpy as np
import pytest
from scipy import ndimage

from breastcad.geometry.fields import warp
from breastcad.mri.prepare.motion import PhaseRegistration
from breastcad.phantoms.mri_anatomy import make_anatomy
from tests.mri.archives import phantom, prepare, repaint


def bending(shape, largest_mm, seed):
    """A smooth random field in millimetres, whose longest displacement is `largest_mm`."""
    coarse = np.random.default_rng(seed).normal(size=(3, 3, 5, 5))
    zoom = np.divide(shape, coarse.shape[1:])
    field = np.stack([ndimage.zoom(part, (8, 8, 8), output=np.float32) for part in coarse])
    field *= largest_mm / np.linalg.norm(field, axis=0).max()
    return [ndimage.zoom(part, zoom / 8, order=1) for part in field]


def bent(volume, voxel_mm, largest_mm, seed):
    places = np.indices(volume.shape, np.float32)
    for axis, shifts_mm in enumerate(bending(volume.shape, largest_mm, seed)):
        places[axis] += shifts_mm / voxel_mm[axis]
    return ndimage.map_coordinates(volume, places, order=1, mode="nearest")


@pytest.fixture(scope="module")
def scan():
    anatomy = make_anatomy(np.random.default_rng(0), (40, 144, 144), lesions=2)
    pre, uptake = (ndimage.gaussian_filter(v, 0.7) for v in (anatomy.suppressed, anatomy.uptake))
    breasts = np.zeros(pre.shape, bool)
    breasts[:, :70] = True
    registration = PhaseRegistration(pre + uptake, anatomy.grid, breasts, finest_mm=0)

    def corrected(volume):
        field = registration.displacements(volume)
        return warp(volume, field, anatomy.grid.voxel_mm)

    return anatomy, pre, uptake, breasts, corrected


@pytest.mark.parametrize("seed", [0, 1])
def test_false_enhancement_goes_and_the_lesions_keep_theirs(scan, seed):
    anatomy, pre, uptake, breasts, corrected = scan
    moved = bent(pre, anatomy.grid.voxel_mm, 5, seed)
    restored = corrected(moved)
    before, after = (np.count_nonzero((pre - v > 0.2) & breasts) for v in (moved, restored))
    assert after < before / 10
    for box in anatomy.lesions:
        gain = (pre + uptake - restored)[box.voxels].sum()
        assert gain == pytest.approx(uptake[box.voxels].sum(), rel=0.1)


def test_a_still_scan_gains_no_false_enhancement(scan):
    _, pre, _, breasts, corrected = scan
    assert np.mean(np.abs(corrected(pre) - pre)[breasts] > 0.1) < 0.001


def test_warping_agrees_with_scipy():
    volume = ndimage.gaussian_filter(np.random.default_rng(0).random((9, 20, 24), np.float32), 1)
    shift_mm, voxel_mm = np.float32([-3.0, 1.25, 0.5]), (2.0, 1.0, 0.5)
    field = np.ones((3, 2, 3, 3), np.float32) * shift_mm[:, None, None, None]
    expected = ndimage.shift(volume, -shift_mm / voxel_mm, order=1, mode="nearest")
    assert np.allclose(warp(volume, field, voxel_mm), expected, atol=1e-5)


def test_preparation_corrects_the_pre_contrast_phase_and_leaves_the_first_pass(tmp_path):
    volumes = {}
    for name, shift, motion in [
        ("still", 0, "none"),
        ("moved", 1, "none"),
        ("fixed", 1, "correct"),
    ]:
        study = phantom(shape=(12, 96, 96))
        repaint(study.series["pre"], lambda pixels, by=shift: np.roll(pixels, by, axis=0))
        outcome = prepare(tmp_path / name, study, preparation={"motion": motion})
        volumes[name] = outcome.volume[:, :200]
    still, moved, fixed = volumes.values()
    before, after = (np.count_nonzero(v[..., 2] - still[..., 2] > 25) for v in (moved, fixed))
    assert after < before / 10
    tissue = still[..., 1] > 20
    assert np.array_equal(fixed[..., 1][tissue], still[..., 1][tissue])
