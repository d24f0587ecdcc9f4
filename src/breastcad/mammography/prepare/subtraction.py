"""This module registers the prior to the recent image, matches their grey levels, and subtracts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.enhancement import enhance
from breastcad.mammography.prepare.filters import FloatImage, Mask
from breastcad.mammography.prepare.registration.known import Registrations
from breastcad.settings.subtraction import Subtraction

MATCH_MM = 1.0
"""Grey levels are compared at this pixel size."""
MATCHED_QUANTILES = (0.002, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9)
"""These quantiles are matched. The brightest tenth is left out, since a mass may lie there."""
TREND_MM = 25.0
"""A blur with this SD estimates differences of thickness. It is too wide to follow a mass."""
MATCH_ITERATIONS = 3
SURROUNDINGS_MM = 10.0


@dataclass(frozen=True)
class RegisteredPair:
    """A RegisteredPair holds both enhanced images on the recent breast's working grid."""

    breast: Breast
    recent: FloatImage
    prior: FloatImage
    """The prior is registered, and is matched in grey level if the settings ask for that."""
    in_prior: Mask
    """This mask is true where the prior shows the same part of the breast."""
    field: FloatImage | None = None
    """This holds each pixel's (x, y) in the prior's working pixels, or is None without a prior."""

    @cached_property
    def difference(self) -> FloatImage:
        """Return the recent image minus the prior within the breast, and 0 outside it."""
        return np.asarray((self.recent - self.prior) * self.breast.mask)

    @cached_property
    def subtraction(self) -> FloatImage:
        """Return the positive part of the difference, which is what has become brighter."""
        return self.difference.clip(0)


def without_prior(breast: Breast, recent: FloatImage) -> RegisteredPair:
    """Return a pair with a blank prior, whose subtraction is the recent breast itself."""
    return RegisteredPair(breast, recent, np.zeros_like(recent), np.zeros_like(breast.mask))


def compare(
    breast: Breast,
    earlier: Breast | None,
    settings: Subtraction,
    known: Registrations | None = None,
) -> RegisteredPair:
    """Enhance both images, and register `earlier` to `breast`. `known` caches registrations."""
    recent = enhance(breast.pixels, settings.enhancement)
    if earlier is None:
        return without_prior(breast, recent)
    prior = enhance(earlier.pixels, settings.enhancement)
    if settings.registration.method == "demons":
        from breastcad.mammography.prepare.registration.demons import demons

        field = demons(recent, prior, settings.registration)
    else:
        field = (known or Registrations()).between(breast, earlier)
    prior = filters.sample(prior, field)
    in_prior = breast.mask & earlier.shows(field)
    if settings.registration.match_intensities:
        matched = match_intensities(recent, prior, in_prior, breast.pixel_mm)
        prior = np.where(in_prior, matched, _local_mean(breast, recent))
    return RegisteredPair(breast, recent, prior, in_prior, field)


def match_intensities(
    recent: FloatImage, prior: FloatImage, in_prior: Mask, pixel_mm: float
) -> FloatImage:
    """Map the prior to the recent image's grey levels by a monotonic curve and a smooth offset.

    Each iteration fits both on the tissue that agreed in the one before, so that a new mass affects
    neither.
    """
    fixed, moving = (filters.rescale(image, pixel_mm / MATCH_MM) for image in (recent, prior))
    agreeing = inside = filters.resize(in_prior, fixed.shape) > 0.99
    if not inside.any():
        return prior
    for _ in range(MATCH_ITERATIONS):
        knots = [np.quantile(image[agreeing], MATCHED_QUANTILES) for image in (moving, fixed)]
        residue = fixed - _mapped_levels(moving, *knots)
        trend = filters.blur_within(residue, agreeing, TREND_MM / MATCH_MM)
        change = filters.blur_within(residue - trend, inside, 2 / MATCH_MM)
        change -= np.median(change[inside])
        agreeing = inside & (abs(change) <= 2 * filters.robust_sd(change[inside]))
    return _mapped_levels(prior, *knots) + filters.resize(trend, prior.shape)


def _mapped_levels(image: FloatImage, old: FloatImage, new: FloatImage) -> FloatImage:
    """Map grey levels piecewise linearly from `old` to `new`.

    Above the last knot, the curve goes on with its mean slope above the median.
    """
    slope = (new[-1] - new[-4]) / (old[-1] - old[-4] + filters.TINY)
    return np.asarray(np.interp(image, old, new) + slope * (image - old[-1]).clip(0), np.float32)


def _local_mean(breast: Breast, image: FloatImage) -> FloatImage:
    """Return the local mean of `image`, which replaces the prior where that shows no breast."""
    return filters.blur_within(image, breast.mask, SURROUNDINGS_MM / breast.pixel_mm) * breast.mask


def contrast_ratio(image: FloatImage, mass: Mask, breast: Breast) -> float | None:
    """Return the mean of a mass divided by the mean of the breast within 10 mm of it.

    The result is None if the mass is empty, or its surroundings are all 0.
    """
    distance = filters.distance_inside(~mass) * breast.pixel_mm
    around = breast.mask & ~mass & (distance <= SURROUNDINGS_MM)
    if not (mass.any() and image[around].any()):
        return None
    return float(image[mass].mean() / image[around].mean())
