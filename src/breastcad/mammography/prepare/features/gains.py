"""This module adds the features `gain_*`: how much more mass-like a region is than in the prior.

They are 0 where there is no prior, and the classifiers give them no negative weight. So a prior can
raise a score, and the lack of one never does.
"""

import pandas as pd

GAIN_SOURCES = {"gain_mass": "network_prior_mass", "gain_contrast": "mass_contrast_change"}
"""This maps each feature to the measurement that it needs."""
GAIN_FEATURES = tuple(GAIN_SOURCES)


def with_gain_features(regions: pd.DataFrame, images: pd.DataFrame) -> pd.DataFrame:
    """Add those of `GAIN_FEATURES` whose measurements `regions` has.

    gain_mass      how far the network's mass logit exceeds that in the registered prior
    gain_contrast  the region's contrast in the subtraction, if it is positive
    """
    kind = regions["pair"].map(images["prior_kind"])
    is_shown = (kind == "other_breast") | ((kind == "earlier_visit") & (regions["change"] != ""))
    gains = {}
    if GAIN_SOURCES["gain_mass"] in regions:
        gains["gain_mass"] = regions["network_mass"] - regions["network_prior_mass"]
    if GAIN_SOURCES["gain_contrast"] in regions:
        gains["gain_contrast"] = regions["mass_contrast_change"]
    return regions.assign(**{name: is_shown * gain.clip(lower=0) for name, gain in gains.items()})
