"""This module adds features for how much more a region looks like a mass than in the prior.

They are 0 where there is no prior, and the classifiers give them no negative weight. So a prior can
raise a score, and the lack of one never does.
"""

import pandas as pd

MEASURED_BY = {"gain_mass": "network_prior_mass", "gain_contrast": "mass_contrast_change"}
"""A region has each of these features if it has the measurement that stands beside it."""
GAINS = tuple(MEASURED_BY)


def with_gains(regions: pd.DataFrame, images: pd.DataFrame) -> pd.DataFrame:
    """Add those of `GAINS` whose measurements `regions` has.

    gain_mass      how far the network's mass logit exceeds that in the registered prior
    gain_contrast  the region's contrast in the subtraction, if it is positive
    """
    kind = regions["pair"].map(images["prior_kind"])
    is_shown = (kind == "other_breast") | ((kind == "earlier_visit") & (regions["change"] != ""))
    gains = {}
    if MEASURED_BY["gain_mass"] in regions:
        gains["gain_mass"] = regions["network_mass"] - regions["network_prior_mass"]
    if MEASURED_BY["gain_contrast"] in regions:
        gains["gain_contrast"] = regions["mass_contrast_change"]
    return regions.assign(**{name: is_shown * gain.clip(lower=0) for name, gain in gains.items()})
