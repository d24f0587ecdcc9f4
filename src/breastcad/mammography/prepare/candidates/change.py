"""This module judges whether a region is new, has grown or is stable.

Template matching finds where the prior may show the same mass, or a smaller one, and a small
network judges those matches. The unwarped prior is searched, around the place that registration
gives. The registered prior cannot be used, because warping changes areas by up to a factor of two.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.candidates.regions import Region
from breastcad.mammography.prepare.candidates.templates import (
    IN_PLACE,
    PATCH_MM,
    compare_patches,
    contrasts,
    patch_side,
)
from breastcad.mammography.prepare.enhancement import peripheral_correction
from breastcad.mammography.prepare.filters import FloatImage
from breastcad.mammography.prepare.network.card import change_network
from breastcad.mammography.prepare.network.scoring import open_network
from breastcad.settings.subtraction import Subtraction

Change = Literal["new", "grown", "stable", "uncertain"]

OUTCOMES = ("new", "grown", "stable", "shrunk")
GAIN_TOLERANCE = 0.3
"""Compression alone can change the logarithm of the tissue's contrast by this much."""
MIN_PROBABILITIES = {"template": (0.5, 0.5, 0.6), "cautious": (0.8, 0.8, 0.8)}
"""Each value of the setting `change` needs these least probabilities of new, grown and stable."""
MIN_MASS_LOGIT = -1.0
"""With `cautious`, the change is uncertain if the mass network's logits are below this.

The change network assumes that a region is a mass. One that the mass network doubts is likely to be
overlapping tissue, which differs between any two visits.
"""
MIN_CONTRAST = 1.5
"""A new or grown region must have this contrast, in SDs of the tissue's pattern.

A fainter region may go unmatched in the prior by chance.
"""


class IntervalChange(NamedTuple):
    """An IntervalChange is a region's change since the prior, and its earlier size if matched."""

    change: Change
    prior_diameter_mm: float | None


class VisitComparer:
    """A VisitComparer judges the change of regions between two visits.

    `field` gives the (x, y) in the prior's working pixels of each working pixel of `recent`.
    """

    def __init__(
        self, recent: Breast, prior: Breast, field: FloatImage, settings: Subtraction
    ) -> None:
        self.recent, self.prior, self.field = recent, prior, field
        self._method, self._network = settings.change, open_network(*change_network(settings))

    def compare(self, region: Region, features: Mapping[str, float]) -> IntervalChange:
        """Judge a region, whose `features` may hold the mass network's logits."""
        logits = [features[name] for name in ("network_mass", "network_cancer") if name in features]
        if self._method == "cautious" and max(logits, default=0) < MIN_MASS_LOGIT:
            return IntervalChange("uncertain", None)
        (recent, prior), radius = self.patches(region), self._radius(region)
        comparison = compare_patches(recent, prior, radius)
        [signature] = self._network.signatures
        outputs = self._network.run(signature, views=comparison.views, features=comparison.features)
        new, grown, stable = outputs["probabilities"][:3] >= MIN_PROBABILITIES[self._method]
        smaller, same, best = (
            2 * radius * PATCH_MM * match.scale
            for match in (comparison.smaller, comparison.same, comparison.best)
        )
        is_clear = contrasts(recent, IN_PLACE, radius)[0] >= MIN_CONTRAST * self._images[2]
        if new:
            return IntervalChange("new" if is_clear else "uncertain", None)
        if grown and is_clear:
            return IntervalChange("grown", smaller)
        return IntervalChange("stable", same) if stable else IntervalChange("uncertain", best)

    def patches(self, region: Region) -> tuple[FloatImage, FloatImage]:
        """Return aligned patches about the region in both visits, with pixels of `PATCH_MM`."""
        mm = self.recent.pixel_mm
        side = patch_side(self._radius(region))
        offsets = filters.coordinates((side, side)) - side // 2
        around = filters.directions(12)
        ring = filters.sample(self.field, (region.centre + 10 / mm * around)[None])[0]
        angle = np.angle(np.vdot(around @ (1, 1j), ring @ (1, 1j)))
        rotation = filters.rotation(angle)
        there = filters.sample(self.field, region.centre[None, None])[0, 0]
        now, then = ((each + 0.5) * mm / PATCH_MM - 0.5 for each in (region.centre, there))
        recent, prior, _ = self._images
        return filters.sample(recent, now + offsets), filters.sample(
            prior, then + offsets @ rotation
        )

    def _radius(self, region: Region) -> float:
        return region.radius * self.recent.pixel_mm / PATCH_MM

    @cached_property
    def _images(self) -> tuple[FloatImage, FloatImage, float]:
        """Return both images on one grey scale, and the SD of the recent tissue's pattern."""
        (recent, contrast), (prior, prior_contrast) = map(
            flattened_tissue, (self.recent, self.prior)
        )
        ratio = np.log(contrast / prior_contrast)
        gain = float(np.exp(ratio - np.clip(ratio, -GAIN_TOLERANCE, GAIN_TOLERANCE)))
        return recent, gain * prior, contrast


def flattened_tissue(breast: Breast) -> tuple[FloatImage, float]:
    """Return the image at `PATCH_MM` after peripheral correction, and the SD of its pattern."""
    breast = breast.trimmed()
    image = filters.rescale(
        peripheral_correction(breast.pixels, breast)[1], breast.pixel_mm / PATCH_MM
    )
    band = filters.blur(image, 0.8 / PATCH_MM) - filters.blur(image, 6 / PATCH_MM)
    return image, filters.robust_sd(band[filters.resize(breast.mask, image.shape) > 0][::9])
