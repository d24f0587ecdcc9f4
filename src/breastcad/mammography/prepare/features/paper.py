"""This module computes the paper's 96 features. It needs scikit-image, which is slow to import."""

from breastcad.mammography.prepare.candidates.regions import Region
from breastcad.mammography.prepare.features import texture
from breastcad.mammography.prepare.features.shape import shape_features
from breastcad.mammography.prepare.filters import FloatImage
from breastcad.settings.subtraction import Features


def paper_features(image: FloatImage, region: Region, settings: Features) -> dict[str, float]:
    """Return the shape, intensity and co-occurrence features of a region of `image`."""
    patch, inside = region.crop(image), region.inside
    levels = texture.grey_levels(patch, inside, settings.grey_levels)
    return (
        shape_features(inside)
        | texture.intensity_features(patch[inside], levels[inside])
        | texture.glcm_features(levels, settings.grey_levels, settings.glcm_offsets_px)
    )
