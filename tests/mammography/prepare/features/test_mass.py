import numpy as np
import pytest
from scipy import ndimage

from breastcad.mammography.prepare.analysis import Analysis
from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.loading.images import DisplayedMammogram
from breastcad.mammography.prepare.subtraction import without_prior
from breastcad.settings.subtraction import Subtraction

MM = 0.4
Y, X = np.mgrid[:400, :300] * MM
AWAY, ANGLE = np.hypot(X - 40, Y - 80), np.arctan2(Y - 80, X - 40)
DISC = (AWAY < 7).astype(float)


def signs(mass, gain=1.0):
    """Of the strongest region of a half-ellipse of tissue, with `mass` on it."""
    tissue = 0.5 + 0.05 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=X.shape), 2)
    image = gain * (tissue + 0.15 * mass) * (np.hypot(X / 100, (Y - 80) / 72) < 1)
    breast = find_breast(
        DisplayedMammogram((image * 65535).astype(np.uint16), MM), MM, oblique=False
    )
    settings = Subtraction(pixel_mm=MM, segmentation={"method": "blobs"})
    analysis = Analysis(without_prior(breast, breast.pixels), settings)
    _, features = analysis.measure("subtraction")[0]
    return {name[5:]: value for name, value in features.items() if name.startswith("mass_")}


@pytest.fixture(scope="module")
def disc():
    return signs(DISC)


def test_a_disc_has_its_size_and_place(disc):
    assert np.exp(disc["size"]) == pytest.approx(14, rel=0.06)
    assert disc["forward"] == pytest.approx(0.4, abs=0.01)
    assert disc["roundness"] == pytest.approx(0, abs=0.04)
    assert disc["isolation"] == pytest.approx(np.tanh(1), abs=0.06)
    assert (disc["rank"], disc["enclosed"]) == (0, 1)


def test_no_sign_depends_on_the_grey_scale(disc):
    assert signs(DISC, gain=0.5) == pytest.approx(disc, abs=0.03)


def test_spicules_and_a_vague_margin_show(disc):
    spicules = (abs(np.sin(8 * ANGLE)) * AWAY / 8 < 0.5) & (AWAY < 20)
    star = signs(np.maximum(DISC, spicules / 2))
    assert star["spiculation"] > disc["spiculation"] + 0.5
    assert star["star"] > disc["star"] + 0.1
    assert signs(ndimage.gaussian_filter(DISC, 2 / MM))["margin"] < disc["margin"] / 2
