"""The mass network's scores, as features of a region."""

from breastcad.mammography.prepare.candidates.regions import Region
from breastcad.mammography.prepare.network.maps import MIN_LOGIT
from breastcad.mammography.prepare.network.scoring import ScoredImage

PRIOR_REACH_MM = 5.0
"""A mass is looked for this far from its place in the prior, for the error of registration."""
MIN_CANCER_REACH_MM = 6.0
"""Within this distance of any place lies a cell of the coarse map."""
CANCER_FEATURES = ("network_cancer", "network_cancer_coarse")


def network_features(region: Region, pixel_mm: float, image: ScoredImage) -> dict[str, float]:
    """Return the logits of mass and of malignancy at the best cell in the region's inner half,
    and the highest logit of cancer in the region at each scale."""
    place, radius = (region.centre + 0.5) * pixel_mm, region.radius * pixel_mm
    best = image.mass_near(place, radius / 2)
    return {"network_mass": best.logit, "network_suspicious": best.suspicious} | {
        name: maps.best_near(place, max(radius, MIN_CANCER_REACH_MM)).logit
        for name, maps in zip(CANCER_FEATURES, image.cancers, strict=False)
    }


def prior_features(region: Region, pixel_mm: float, image: ScoredImage | None) -> dict[str, float]:
    """Return the first two in the registered prior. Without one, they are those of clear tissue."""
    reach_mm = max(region.radius * pixel_mm / 2, PRIOR_REACH_MM)
    best = image.mass_near((region.centre + 0.5) * pixel_mm, reach_mm) if image else None
    return {
        "network_prior_mass": best.logit if best else MIN_LOGIT,
        "network_prior_suspicious": best.suspicious if best else 0.0,
    }
