"""Motion correction against displacements that SciPy applies."""

import numpy as np
import pytest
from scipy import ndimage

from breastcad.geometry.fields import warp
from breastcad.mri.prepare.motion import PhaseRegistration
from breastcad.phantoms.mri_anatomy import make_anatomy
from harness.bending import bent
from tests.mri.archives import phantom, prepare, repaint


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


@pytest.mark.parametrize("shape", [(1, 30, 30), (2, 3, 40), (6, 30, 30)])
@pytest.mark.parametrize(("signal", "is_tissue"), [(0, True), (100, True), (100, False)])
def test_a_thin_blank_or_unmasked_scan_does_not_move_against_itself(scan, shape, signal, is_tissue):
    volume = signal * np.random.default_rng(0).random(shape, np.float32)
    grid, tissue = scan[0].grid._replace(shape=shape), np.full(shape, is_tissue)
    assert not PhaseRegistration(volume, grid, tissue, finest_mm=0).displacements(volume).any()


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
