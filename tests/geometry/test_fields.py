import numpy as np
import pytest
from scipy import ndimage

from breastcad.geometry.fields import SmoothField, interpolation, warp


def test_warping_agrees_with_scipy():
    volume = ndimage.gaussian_filter(np.random.default_rng(0).random((9, 20, 24), np.float32), 1)
    shift_mm, voxel_mm = np.float32([-3.0, 1.25, 0.5]), (2.0, 1.0, 0.5)
    field = np.ones((3, 2, 3, 3), np.float32) * shift_mm[:, None, None, None]
    expected = ndimage.shift(volume, -shift_mm / voxel_mm, order=1, mode="nearest")
    assert np.allclose(warp(volume, field, voxel_mm), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_interpolation_agrees_with_scipy(seed):
    random = np.random.default_rng(seed)
    shape, cells = random.integers(1, 40, (3, 1)), random.integers(2, 9, (3, 1))
    values, points = random.random(cells.ravel()), np.float32(random.integers(shape, size=(3, 50)))
    places = (points + 0.5) * cells / shape - 0.5
    expected = ndimage.map_coordinates(values, places, order=1, mode="nearest")
    matrix = interpolation(points, tuple(shape.ravel().tolist()), values.shape)
    assert matrix @ values.ravel() == pytest.approx(expected, abs=1e-5)


def test_a_broad_bend_is_recovered_from_noise_and_across_a_gap():
    cells, random = (16, 30, 30), np.random.default_rng(0)
    bend = np.float32(3 * np.sin(np.indices(cells)[::-1] * 8 * 2 * np.pi / 200))
    seen = np.ones(cells, np.float32)
    seen[6:10, 12:16, 12:16] = 0
    hessians = np.eye(3, dtype=np.float32)[..., None, None, None] * seen
    measured = bend + random.standard_normal(bend.shape, np.float32)
    field = SmoothField(cells, [8 * count for count in cells])
    for _ in range(2):
        field.update(hessians, seen * (measured - field.values))
    assert abs(field.values - bend).mean() < 0.2
    assert abs(field.values - bend)[:, seen == 0].mean() < 0.2
