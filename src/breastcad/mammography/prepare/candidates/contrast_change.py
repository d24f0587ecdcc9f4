"""This module classifies a region as new, grown or stable by its contrast in the prior."""

import numpy as np

from breastcad.mammography.prepare.candidates.blobs import NEARBY, ConvergenceMaps
from breastcad.mammography.prepare.candidates.change import Change
from breastcad.mammography.prepare.candidates.regions import Region
from breastcad.mammography.prepare.filters import Points

MISALIGNMENT_MM = 3.0
"""The same mass is looked for this far from its registered place in the prior."""
RIM = np.linspace(0.55, 0.9, 4)
"""A smaller mass would not have reached these fractions of the way to the region's outline."""
STABLE_CONTRAST = 0.55
"""A stable region's rim has at least this share of its contrast in the prior."""
CORE = np.linspace(0.1, 0.4, 4)
GROWN_CONTRAST = 0.5
"""A grown region's core has at least this share of its contrast in the prior.

A ball of half the size has about this much.
"""
SEEN_CONVERGENCE = 0.63
"""The prior shows a blob if its convergence index exceeds this share of the region's."""


def classify_change(region: Region, recent: ConvergenceMaps, prior: ConvergenceMaps) -> Change:
    """Return stable if a blob in the prior fills the region, grown if only its core, else new."""
    slack = MISALIGNMENT_MM / recent.breast.pixel_mm
    least = SEEN_CONVERGENCE * recent.peak(region.centre, region.radius, region.radius / 2)
    same, half = (prior.peak(region.centre, region.radius / n, slack) > least for n in (1, 2))

    def kept(part: Points, share: float) -> bool:
        before = region.contrasts(prior.flat, part, slack * NEARBY).mean(axis=1).max()
        return bool(before >= share * region.contrasts(recent.flat, part).mean())

    if same and kept(RIM, STABLE_CONTRAST):
        return "stable"
    return "grown" if (same or half) and kept(CORE, GROWN_CONTRAST) else "new"
