import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.transform import downscale_local_mean

from breastcad.geometry.resampling import resize

SMALL = st.tuples(*[st.integers(1, 5)] * 3)


@given(SMALL, SMALL)
def test_shrinking_averages_and_enlarging_interpolates(shape, factors):
    large = np.random.default_rng(0).random(np.multiply(shape, factors), np.float32)
    small = resize(large, shape)
    assert np.allclose(small, downscale_local_mean(large, factors), atol=1e-5)
    enlarged = ndimage.zoom(small, factors, order=1, mode="nearest", grid_mode=True)
    assert np.allclose(resize(small, large.shape), enlarged, atol=1e-5)
