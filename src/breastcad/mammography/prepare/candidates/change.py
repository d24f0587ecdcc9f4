"""Whether a region is new, has grown or is stable.

Template matching finds where the prior may show the same mass, or a smaller one, and a small
network judges those matches. The search is in the prior as it was taken, about the place that
registration gives. The registered prior cannot serve: its areas change by up to a factor of two.
"""

from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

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
from breastcad.models.ready import SHIPPED

Change = Literal["new", "grown", "stable", "uncertain"]

CHANGE_WEIGHTS = SHIPPED / "change.tflite"
"""From benchmarks/build_change_model.py."""
OUTCOMES = ("new", "grown", "stable", "shrunk")
GAIN_TOLERANCE = 0.3
"""The logarithm of a ratio of tissue contrasts that compression alone can cause."""
MIN_PROBABILITY = {"new": 0.5, "grown": 0.5, "stable": 0.6}
"""A wrong `stable` does the most harm."""
MIN_CONTRAST = 1.5
"""In SDs of the tissue's pattern. A fainter region may go unmatched in the prior by chance."""


class IntervalChange(NamedTuple):
    change: Change
    prior_diameter_mm: float | None


class VisitComparer:
    def __init__(self, recent: Breast, prior: Breast, field: FloatImage) -> None:
        self.recent, self.prior, self.field = recent, prior, field

    def compare(self, region: Region) -> IntervalChange:
        recent, prior = self.patches(region)
        return judge_patches(recent, prior, self._radius(region), self._images[2])

    def patches(self, region: Region) -> tuple[FloatImage, FloatImage]:
        """The region's surroundings in both visits, at one size and turned the same way."""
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
        """Both images on one grey scale, and the SD of the tissue's pattern on it."""
        (recent, contrast), (prior, prior_contrast) = map(
            flattened_tissue, (self.recent, self.prior)
        )
        ratio = np.log(contrast / prior_contrast)
        gain = float(np.exp(ratio - np.clip(ratio, -GAIN_TOLERANCE, GAIN_TOLERANCE)))
        return recent, gain * prior, contrast


def judge_patches(
    recent: FloatImage, prior: FloatImage, radius: float, tissue_sd: float
) -> IntervalChange:
    comparison = compare_patches(recent, prior, radius)
    outputs = _network()(views=comparison.views, features=comparison.features)
    new, grown, stable, _ = outputs["probabilities"]
    smaller, same, best = (
        2 * radius * PATCH_MM * match.scale
        for match in (comparison.smaller, comparison.same, comparison.best)
    )
    is_clear = contrasts(recent, IN_PLACE, radius)[0] >= MIN_CONTRAST * tissue_sd
    if new >= MIN_PROBABILITY["new"]:
        return IntervalChange("new" if is_clear else "uncertain", None)
    if grown >= MIN_PROBABILITY["grown"] and is_clear:
        return IntervalChange("grown", smaller)
    if stable >= MIN_PROBABILITY["stable"]:
        return IntervalChange("stable", same)
    return IntervalChange("uncertain", best)


@cache
def _network() -> Any:
    from ai_edge_litert.interpreter import Interpreter  # paper.yaml need not load it.

    return Interpreter(str(CHANGE_WEIGHTS), num_threads=1).get_signature_runner()


def flattened_tissue(breast: Breast) -> tuple[FloatImage, float]:
    """The image after peripheral correction, at `PATCH_MM`, and its tissue's contrast."""
    breast = breast.trimmed()
    image = filters.rescale(
        peripheral_correction(breast.pixels, breast)[1], breast.pixel_mm / PATCH_MM
    )
    band = filters.blur(image, 0.8 / PATCH_MM) - filters.blur(image, 6 / PATCH_MM)
    return image, filters.robust_sd(band[filters.resize(breast.mask, image.shape) > 0][::9])
