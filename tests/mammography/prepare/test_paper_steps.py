import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from skimage import exposure, filters, morphology

from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.candidates.regions import number_regions, threshold_regions
from breastcad.mammography.prepare.enhancement import enhance
from breastcad.mammography.prepare.loading.images import DisplayedMammogram
from breastcad.mammography.prepare.registration.demons import demons
from breastcad.mammography.prepare.subtraction import contrast_ratio
from breastcad.settings.subtraction import Enhancement, Registration, Segmentation


@pytest.fixture(scope="module")
def clouds():
    smooth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(512, 512)), 6)
    return exposure.rescale_intensity(smooth, out_range=(0, 1)).astype(np.float32)


def test_the_clip_limit_means_what_it_does_in_scikit_image(clouds):
    ours = enhance(clouds, Enhancement(clahe_clip=0.01))
    gaps = {
        clip: abs(ours - exposure.equalize_adapthist(clouds, clip_limit=clip)).mean()
        for clip in (0.005, 0.01, 0.02)
    }
    assert min(gaps, key=gaps.get) == 0.01
    assert gaps[0.01] < 0.02


def test_gamma_keeps_the_brightest_pixel():
    assert enhance(np.float32([0, 0.4, 0.8]), Enhancement(gamma=2)) == pytest.approx([0, 0.2, 0.8])


def test_border_removal_agrees_with_scikit_image(clouds):
    marker = np.pad(np.zeros((510, 510)), 1, constant_values=1) * clouds
    expected = clouds - morphology.reconstruction(marker, clouds)
    assert np.allclose(enhance(clouds, Enhancement(remove_border=True)), expected, atol=1e-6)


def test_demons_recovers_a_shift(clouds):
    field = demons(clouds[10:138, 10:138], clouds[13:141, 5:133], Registration())
    assert field[64, 64] == pytest.approx((64 + 5, 64 - 3), abs=0.2)


def test_demons_agrees_with_itk_on_the_whole_image_though_it_skips_the_air(clouds):
    images = [np.pad(clouds[y : y + 90, :70], ((0, 110), (0, 130))) for y in (0, 2)]
    whole = sitk.DemonsRegistrationFilter()
    whole.SetNumberOfIterations(30)
    whole.SetStandardDeviations(2)
    whole.SetMaximumRMSError(0)
    expected = sitk.GetArrayFromImage(whole.Execute(*map(sitk.GetImageFromArray, images)))
    field = demons(*images, Registration(demons_iterations=(30,), demons_smoothing_px=2))
    assert np.allclose(field - np.dstack(np.indices((200, 200))[::-1]), expected, atol=1e-3)


def test_thresholding_agrees_with_scikit_image(clouds):
    searched = np.pad(np.ones((452, 452), bool), 30)
    image = clouds**4 * searched
    sharp = filters.unsharp_mask(image, radius=1, amount=0.5)
    eroded = ndimage.binary_erosion(sharp > filters.threshold_otsu(sharp), morphology.disk(2))
    expected = ndimage.binary_closing(eroded, morphology.disk(10))
    regions = threshold_regions(clouds**4, searched, Segmentation())
    found = number_regions(regions, image.shape) > 0
    assert (found & expected).sum() / (found | expected).sum() > 0.95
    assert regions[0].radius == max(region.radius for region in regions)


def test_the_contrast_ratio_is_a_mass_over_its_surroundings():
    y, x = np.mgrid[-100:100, :150]
    tissue = (np.hypot(x, y) < 90).astype(np.float32)
    breast = find_breast(
        DisplayedMammogram((200 * tissue).astype(np.uint8), 0.8), 0.8, oblique=False
    )
    mass = np.hypot(x - 70, y) < 10
    assert contrast_ratio(tissue + 2 * mass, mass, breast) == pytest.approx(3, rel=0.02)
    assert contrast_ratio(mass.astype(np.float32), mass, breast) is None
