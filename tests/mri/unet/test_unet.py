"""The U-Net's input, its training patches, and the lesions that are cut from its map."""

import numpy as np
import pytest
from scipy.special import expit

from breastcad.errors import InputError
from breastcad.geometry.grids import Box
from breastcad.geometry.linking import IN_3D, link
from breastcad.mri.unet.inputs import with_neighbours
from breastcad.mri.unet.patches import PATCH_PX, ChosenSlice, Patches, cut_patches
from breastcad.mri.unet.search import TEMPERATURE, clear_background, lesions_in
from breastcad.settings.detector import Linking
from breastcad.settings.run import check
from tests.mri.study.made_up import boxes, detections, scan


@pytest.mark.parametrize("slice_mm", [1, 2, 3.3, 6])
def test_the_neighbours_lie_as_far_away_whatever_the_slices_thickness(slice_mm):
    z_mm = np.float32(slice_mm * np.arange(21)).reshape(-1, 1, 1)
    _, here, below, above = with_neighbours(z_mm, z_mm, slice_mm)[10, 0, 0]
    assert (below - here, above - here) == pytest.approx((-4, 4), abs=0.3)


def test_a_large_cancer_s_parts_are_one_lesion_and_distant_ones_are_not():
    logits = np.full((40, 100, 100), -6, np.float32)
    logits[5:30, 10:50, 10:50] = 3
    logits[10:14, 53:58, 20:25] = 6
    logits[10:14, 80:85, 80:85] = 2
    logits[30:33, 70:74, 10:14] = -2
    found = lesions_in(logits)
    assert [lesion.box for lesion in found] == [
        Box((5, 10, 10), (30, 58, 50)),
        Box((10, 80, 80), (14, 85, 85)),
        Box((30, 70, 10), (33, 74, 14)),
    ]
    assert [each.score for each in found] == pytest.approx(
        expit(np.divide([6, 2, -2], TEMPERATURE))
    )


@pytest.mark.parametrize(("gland_uptake", "sides"), [(1.0, 14), (0.2, 50)])
def test_a_cancer_is_cut_out_of_a_marked_background_and_a_large_one_is_not(gland_uptake, sides):
    """The whole block of 125 mL is on the map. It doubles its signal, and its core triples it."""
    logits, signals = np.full((60, 60, 60), -6, np.float32), np.full((60, 60, 60, 2), 0.2, "f4")
    logits[5:55, 5:55, 5:55], signals[20:34, 20:34, 20:34, 1] = 3, 0.4
    clear_background(logits, signals, (1, 1, 1), gland_uptake)
    (lesion,) = lesions_in(logits)
    assert lesion.box.size == pytest.approx([sides] * 3, abs=2)


def test_a_score_in_3d_does_not_depend_on_the_lesion_s_depth():
    one = scan("P")
    rows = detections(boxes(one, [10, 11], 0.9)).assign(detector=0)
    (slicewise,), (whole,) = (
        link(table, one.voxel_mm, Linking()) for table in (rows, rows.assign(**{IN_3D: True}))
    )
    assert whole.score == 0.9
    assert slicewise.score == pytest.approx(0.9 * (1 - np.exp(-4 / 12)))


def test_a_window_s_target_is_what_enhances_in_the_box(tmp_path):
    signals = np.zeros((3, 150, 150, 5), np.float32)
    signals[:, 60:76, 60:76, 1] = signals[:, 60:76, 95:105, 1] = 0.4
    chosen = ChosenSlice(1, [Box((0, 50, 50), (3, 86, 86))], ignored=slice(75, 150))
    random = np.random.default_rng(0)
    patch, _ = patches = list(cut_patches(signals, signals[..., 0] == 0, chosen, random))
    *_, lesion, unknown = np.moveaxis(patch, -1, 0)
    assert lesion.sum() == pytest.approx(16**2, rel=0.05)
    assert lesion[PATCH_PX // 2, PATCH_PX // 2] == 1
    assert unknown[:, 70:].all()
    assert not unknown[:, :25].any()
    np.save(tmp_path / "patches.npy", np.float16(patches))
    images, targets, weights = Patches(tmp_path / "patches.npy").batch(20, random)
    enhancing = images[:, ::2, ::2, 1] > 0.15
    assert enhancing[targets == 1].all()
    # The unmarked spot is never taught as normal.
    assert np.mean(enhancing[(targets == 0) & (weights > 0)]) < 0.002


def test_the_unet_is_refused_without_the_pre_contrast_phase():
    unet = {"experiments": {"a": {"detector": {"architecture": "unet"}}}}
    with pytest.raises(InputError, match=r"mri\.preparation\.channels: .*enhancement"):
        check({"mri": unet | {"preparation": {"channels": "post-contrast"}}})
