from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis.strategies import integers, sampled_from

from breastcad.detector.training.augmentation import augment
from harness.detectors import mri_settings

PAPER = mri_settings("paper").training.augmentation
NO_LIGHT = {"brightness": 0, "contrast": (1, 1), "channel_gain": (1, 1), "mottle": 0}
NO_TURNS = {"flip_horizontal": 0, "flip_vertical": 0, "rotate_90": 0}
NO_BOXES = np.empty((0, 4))


def outcomes(image, count, **changes):
    settings, random = PAPER.model_copy(update=changes), np.random.default_rng(0)
    side = len(image)
    return [augment(image, NO_BOXES, side, side, settings, random)[0] for _ in range(count)]


@given(integers(0, 400), integers(0, 400), sampled_from([(448, 448), (128, 224)]), integers(0))
def test_the_box_follows_the_pixels_and_stays_in_the_window(top, left, sides, seed):
    image = np.zeros((448, 448, 3), np.uint8)
    image[top : top + 20, left : left + 44] = 255
    box = np.array([[top, left, top + 20, left + 44]]) / 448
    settings = PAPER.model_copy(update=NO_LIGHT | {"zoom": (0.5, 2)})
    window, boxes, _ = augment(image, box, *sides, settings, np.random.default_rng(seed))
    bright = np.argwhere(window[..., 0] > 127)
    assert boxes.tolist() == [pytest.approx([*bright.min(0), *bright.max(0) + 1], abs=1)]
    assert sorted(boxes[0, 2:] - boxes[0, :2]) / np.array([20, 44]) == pytest.approx(
        np.sqrt(np.prod(boxes[0, 2:] - boxes[0, :2]) / (20 * 44))
    )


def test_a_box_outside_the_window_is_dropped():
    boxes = np.array([[0, 0, 0.1, 0.1], [0.9, 0.9, 1, 1]])
    image, random = np.zeros((448, 448, 3), np.uint8), np.random.default_rng(0)
    assert augment(image, boxes, 128, 448, PAPER, random)[1].shape == (1, 4)


def test_the_papers_flips_and_turn_give_all_eight_orientations_equally_and_exactly():
    image = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    seen = Counter(window.tobytes() for window in outcomes(image, 800, **NO_LIGHT))
    expected = {
        np.rot90(side, turns).tobytes() for side in (image, image[::-1]) for turns in range(4)
    }
    assert seen.keys() == expected
    assert all(70 < count < 130 for count in seen.values())


def test_the_papers_contrast_and_brightness_keep_to_its_limits():
    image = np.full((4, 4, 3), 28, np.uint8)
    image[2:] = 228
    windows = np.array(outcomes(image, 500, **NO_TURNS), float)
    contrasts = np.ptp(windows, axis=(1, 2, 3)) / 200
    shifts = (windows.mean(axis=(1, 2, 3)) - 128) / 255
    assert [contrasts.min(), contrasts.max()] == pytest.approx([0.5, 0.95], abs=0.01)
    assert [shifts.min(), shifts.max()] == pytest.approx([-0.05, 0.05], abs=0.003)


def test_mottle_varies_flat_tissue_about_its_own_level():
    image = np.full((448, 448, 3), 60, np.uint8)
    windows = np.array(outcomes(image, 4, **NO_LIGHT | {"mottle": 0.3}))
    assert np.median(windows) == pytest.approx(60, abs=2)
    assert 3 < windows.std() < 20
