"""Sites, positions and background enhancement on phantoms, whose anatomy is drawn to measure."""

import numpy as np
import pytest

from breastcad.cohort.paths import MriPaths
from breastcad.geometry.grids import Box
from breastcad.mri.measure.tissue import ScanTissue
from breastcad.mri.prepare.scan import read_scans
from breastcad.mri.tissue.background import background_map, background_uptake, gland_uptake_percent
from breastcad.mri.tissue.sites import Site, find_sites
from breastcad.phantoms.mri_anatomy import FIELD_MM, make_anatomy
from tests.mri.archives import phantom, prepare

SHAPE = (16, 96, 96)
VOXEL_MM = tuple(np.divide(FIELD_MM, SHAPE))


def voxel(z, y, x):
    """The voxel at these millimetres from the middle of a phantom's field."""
    return tuple(((np.array([z, y, x]) + np.divide(FIELD_MM, 2)) / VOXEL_MM).astype(int))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("columns", [slice(None), slice(48, None)], ids=["both", "left alone"])
def test_lesions_are_in_the_breast_and_the_heart_is_not_searched(seed, columns):
    made = make_anatomy(np.random.default_rng(seed), SHAPE, lesions=4)
    pre, post = made.suppressed[..., columns], (made.suppressed + made.uptake)[..., columns]
    labels = np.zeros(SHAPE, np.uint8)
    labels[..., columns] = find_sites(pre, post, VOXEL_MM, None if columns.start else 0.5).labels
    for box in made.lesions:
        if box.start[2] >= (columns.start or 0):
            assert (labels[box.voxels] == Site.BREAST).all()
    assert labels[voxel(-20, 55, 30)] == 0
    # The muscle is 14 mm thick, and its middle is an ellipse of 75 by 136 mm around y = 75.
    assert labels[voxel(0, 75 - 75 * 0.835, 75)] == Site.CHEST_WALL


@pytest.fixture(scope="module")
def tissue(once):
    def make(folder):
        prepare(folder, phantom(shape=SHAPE), preparation={"mask": "anatomy"})

    paths = MriPaths(once("sites", make) / "results")
    return ScanTissue(paths, *read_scans(paths, ["P"]))


def cube(tissue, z, y, x):
    centre = np.array([z, y, x]) / tissue.scan.voxel_mm + np.divide(tissue.scan.grid.shape, 2)
    half = 4 / np.array(tissue.scan.voxel_mm)
    return Box(tuple(centre - half), tuple(centre + half))


@pytest.mark.parametrize(
    ("place", "quadrant", "clocks"),
    [
        ((30, -50, 105), "upper outer", {1, 2}),
        ((30, -50, -105), "upper outer", {10, 11}),
        ((-30, -50, 45), "lower inner", {7, 8}),
        ((-30, -50, -45), "lower inner", {4, 5}),
    ],
)
def test_a_place_gets_its_quadrant_clock_and_distance(tissue, place, quadrant, clocks):
    """The apexes are at z = 0 and x = ±75 mm, and at y = -105 to -130 mm."""
    found = tissue.locate(cube(tissue, *place))
    assert (found.site, found.quadrant) == ("breast", quadrant)
    assert found.clock in clocks
    assert np.hypot(42, 55) - 6 < found.from_nipple_mm < np.hypot(42, 80) + 6


def test_the_axilla_and_the_chest_wall_are_named_and_count_less(tissue):
    places = {"axilla": (40, 40, 146), "chest wall": (0, 8, 20)}
    for site, place in places.items():
        box = cube(tissue, *place)
        assert tissue.locate(box)[:3] == (site, None, None)
        assert tissue.weight(box) < 0.75
    assert tissue.weight(tissue.scan.lesions[0]) == 1


def test_the_gland_s_uptake_is_reported_for_each_side(tissue):
    """A phantom's gland gains 25 % of its signal, and each of the two varies by 15 %."""
    found = tissue.background_percent(tissue.scan.lesions)
    assert found == pytest.approx({"left": 25, "right": 25}, abs=9)


def two_breasts(right, left):
    """Blocks of 470 mL, of which a third is gland that gains these shares of its signal."""
    breasts = np.zeros((2, 30, 30, 70), bool)
    breasts[0, 2:28, 2:28, 2:28] = breasts[1, 2:28, 2:28, 42:68] = True
    gland = np.random.default_rng(0).random(breasts.shape[1:]) < 1 / 3
    pre = np.float32(breasts.any(axis=0) * np.where(gland, 0.3, 0.1))
    return pre, np.float32(pre * (1 + gland * np.where(breasts[0], right, left))), list(breasts)


def test_symmetric_enhancement_is_background_even_if_the_coil_favours_one_side():
    pre, post, breasts = two_breasts(1.2, 1.2)
    coil = np.where(np.arange(70) < 35, 1, 2).astype(np.float32)
    level = background_map(pre * coil, post * coil, breasts)
    assert level[15, 15, [15, 55]] == pytest.approx([0.36, 0.72], rel=0.05)
    assert gland_uptake_percent(pre, post, breasts[0]) == 120
    assert background_uptake(pre, post, breasts) == pytest.approx(1.2)


def test_enhancement_of_one_whole_breast_is_not_background():
    pre, post, breasts = two_breasts(1.2, 0.1)
    assert background_map(pre, post, breasts).max() < 0.04
    assert background_uptake(pre, post, breasts) == pytest.approx(0.1)
    assert not background_map(pre, post, breasts[:1]).any()


def test_a_cancer_in_each_breast_is_not_background():
    pre, post, breasts = two_breasts(0.1, 0.1)
    for column in (10, 50):
        post[10:20, 10:20, column : column + 10] += 0.5  # It is 27 mL.
    assert background_map(pre, post, breasts).max() < 0.06
