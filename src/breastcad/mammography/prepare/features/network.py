"""The mass network's scores, as features of a region."""

from breastcad.mammography.prepare.candidates.regions import Region
from breastcad.mammography.prepare.network.scoring import MIN_LOGIT, ScoredImage

PRIOR_REACH_MM = 5.0
"""Allows for the error of registration."""


def network_features(region: Region, pixel_mm: float, image: ScoredImage) -> dict[str, float]:
    """The logits of mass and of malignancy, at the best cell in the region's inner half."""
    best = image.best_near((region.centre + 0.5) * pixel_mm, region.radius * pixel_mm / 2)
    return {"network_mass": best.mass, "network_suspicious": best.suspicious}


def prior_features(region: Region, pixel_mm: float, image: ScoredImage | None) -> dict[str, float]:
    """The same in the registered prior. Without one, they are those of clear tissue."""
    reach_mm = max(region.radius * pixel_mm / 2, PRIOR_REACH_MM)
    best = image.best_near((region.centre + 0.5) * pixel_mm, reach_mm) if image else None
    return {
        "network_prior_mass": best.mass if best else MIN_LOGIT,
        "network_prior_suspicious": best.suspicious if best else 0.0,
    }
