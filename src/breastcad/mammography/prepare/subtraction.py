"""Comparing a breast with its prior: registration, matched grey levels, and the difference."""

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
"""The pixel size at which grey levels are compared."""
MATCHED_QUANTILES = (0.002, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9)
"""The brightest tenth is left out, since a mass may lie there."""
TREND_MM = 25.0
"""The SD of the blur that takes out differences of thickness: too wide to follow a mass."""
MATCH_ROUNDS = 3
SURROUNDINGS_MM = 10.0


@dataclass(frozen=True)
class RegisteredPair:
    """Enhanced images on the recent breast's working grid."""

    breast: Breast
    recent: FloatImage
    prior: FloatImage
    """Registered, and matched in grey level if the settings ask."""
    seen: Mask
    """Where the prior shows the same part of the breast."""
    field: FloatImage | None = None
    """Each pixel's (x, y) among the prior's working pixels."""

    @cached_property
    def difference(self) -> FloatImage:
        return np.asarray((self.recent - self.prior) * self.breast.mask)

    @cached_property
    def subtraction(self) -> FloatImage:
        """What has become brighter."""
        return self.difference.clip(0)


def without_prior(breast: Breast, recent: FloatImage) -> RegisteredPair:
    """A comparison with a blank prior, whose subtraction is the recent image itself."""
    return RegisteredPair(breast, recent, np.zeros_like(recent), np.zeros_like(breast.mask))


def compare(
    breast: Breast,
    earlier: Breast | None,
    settings: Subtraction,
    known: Registrations | None = None,
) -> RegisteredPair:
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
    seen = breast.mask & earlier.shows(field)
    if settings.registration.match_intensities:
        matched = match_intensities(recent, prior, seen, breast.pixel_mm)
        prior = np.where(seen, matched, _local_mean(breast, recent))
    return RegisteredPair(breast, recent, prior, seen, field)


def match_intensities(
    recent: FloatImage, prior: FloatImage, seen: Mask, pixel_mm: float
) -> FloatImage:
    """The prior in the recent image's grey levels: one monotonic curve, and a smooth offset.

    Each round fits both on the tissue that agreed in the last, so that a new mass moves neither.
    """
    fixed, moving = (filters.rescale(image, pixel_mm / MATCH_MM) for image in (recent, prior))
    agreeing = inside = filters.resize(seen, fixed.shape) > 0.99
    if not inside.any():
        return prior
    for _ in range(MATCH_ROUNDS):
        knots = [np.quantile(image[agreeing], MATCHED_QUANTILES) for image in (moving, fixed)]
        residue = fixed - _through(moving, *knots)
        trend = filters.blur_within(residue, agreeing, TREND_MM / MATCH_MM)
        change = filters.blur_within(residue - trend, inside, 2 / MATCH_MM)
        change -= np.median(change[inside])
        agreeing = inside & (abs(change) <= 2 * filters.robust_sd(change[inside]))
    return _through(prior, *knots) + filters.resize(trend, prior.shape)


def _through(image: FloatImage, old: FloatImage, new: FloatImage) -> FloatImage:
    """The curve through the knots, continued upwards with its slope above the median."""
    slope = (new[-1] - new[-4]) / (old[-1] - old[-4] + filters.TINY)
    return np.asarray(np.interp(image, old, new) + slope * (image - old[-1]).clip(0), np.float32)


def _local_mean(breast: Breast, image: FloatImage) -> FloatImage:
    """What stands in wherever the prior does not show the breast."""
    return filters.blur_within(image, breast.mask, SURROUNDINGS_MM / breast.pixel_mm) * breast.mask


def contrast_ratio(image: FloatImage, mass: Mask, breast: Breast) -> float | None:
    """The mean of a mass over the mean of the breast within 10 mm of it; None if that is 0."""
    distance = filters.distance_inside(~mass) * breast.pixel_mm
    around = breast.mask & ~mass & (distance <= SURROUNDINGS_MM)
    if not (mass.any() and image[around].any()):
        return None
    return float(image[mass].mean() / image[around].mean())
