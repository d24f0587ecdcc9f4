"""This module turns the mass network's scores into features of a region."""

from breastcad.mammography.prepare.candidates.regions import Region
from breastcad.mammography.prepare.network.maps import MIN_LOGIT
from breastcad.mammography.prepare.network.scoring import ScoredImage

PRIOR_REACH_MM = 5.0
"""The prior is searched at least this far from a region, to allow for errors of registration."""
MIN_CANCER_REACH_MM = 6.0
"""The maps of cancer are searched at least this far, so as to reach a cell of the coarse map."""
CANCER_FEATURES = ("network_cancer", "network_cancer_coarse")


def network_features(region: Region, pixel_mm: float, image: ScoredImage) -> dict[str, float]:
    """Return the network's logits for a region, whose pixels are `pixel_mm` wide.

    The logits of mass and of malignancy are those of the best cell within half its radius. If the
    network maps cancer, the highest logit of cancer in the region is added for each scale.
    """
    place, radius = (region.centre + 0.5) * pixel_mm, region.radius * pixel_mm
    best = image.mass_near(place, radius / 2)
    return {"network_mass": best.logit, "network_suspicious": best.suspicious} | {
        name: maps.best_near(place, max(radius, MIN_CANCER_REACH_MM)).logit
        for name, maps in zip(CANCER_FEATURES, image.cancers, strict=False)
    }


def prior_features(region: Region, pixel_mm: float, image: ScoredImage | None) -> dict[str, float]:
    """Return the logits of mass and of malignancy at the region's place in the registered prior.

    If there is no prior, `image` is None and the logits are those of clear tissue.
    """
    reach_mm = max(region.radius * pixel_mm / 2, PRIOR_REACH_MM)
    best = image.mass_near((region.centre + 0.5) * pixel_mm, reach_mm) if image else None
    return {
        "network_prior_mass": best.logit if best else MIN_LOGIT,
        "network_prior_suspicious": best.suspicious if best else 0.0,
    }
