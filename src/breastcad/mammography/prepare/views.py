"""This module matches regions between the CC and MLO views of a breast.

A mass lies at about the same distance from the nipple in both views, and has about the same size
(Paquerault et al., Med. Phys. 29, 2002; van Engeland et al., Med. Phys. 33, 2006).
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from breastcad.classification.arrays import Floats
from breastcad.classification.scorers import EVEN_ODDS, logistic

DISTANCE_SD_MM = 10.0
LOG_DIAMETER_SD = 0.3
MIN_SIMILARITY = 0.05
"""Two findings must be more similar than this (about 2.5 SD) to be reported as one mass."""
EVEN_LOGIT = 1.0
"""At this mass logit of the network, a region is as likely to be a mass as not."""
UNMATCHED, CHANCE_MATCH = 0.05, 0.15
"""`UNMATCHED` allows for a mass that the other view hides. A similarity of `CHANCE_MATCH` is no
evidence either way."""

Rows = NDArray[np.intp]


def with_view_features(regions: pd.DataFrame, images: pd.DataFrame) -> pd.DataFrame:
    """Add each region's features from the other view. They use no labels, and nothing is fitted.

    views_mass        ln((`UNMATCHED` + m) / (`UNMATCHED` + `CHANCE_MATCH`)), where m is the
                      region's expected similarity to the other view's mass, or 0 if it shows none
    views_suspicious  the best product of similarity and mass probability in the other view, times
                      the malignancy logit of the region that gave it

    Both are 0 without another view. A match raises `views_mass`, and the lack of one lowers it.
    """
    if "network_mass" not in regions:
        return regions
    logits = regions["network_mass"].to_numpy(float)
    mass, odds = logistic(logits), np.exp(logits - EVEN_LOGIT)
    suspicious = regions["network_suspicious"].to_numpy(float)
    match, partners = np.full(len(regions), CHANCE_MATCH), np.zeros(len(regions))
    for cc, mlo, similarity in _breasts(regions, images):
        for rows, others, matrix in (cc, mlo, similarity), (mlo, cc, similarity.T):
            match[rows] = matrix @ odds[others] / (1 + odds[others].sum())
            products = matrix * mass[others]
            partners[rows] = products.max(axis=1) * suspicious[others[products.argmax(axis=1)]]
    evidence = np.log((UNMATCHED + match) / (UNMATCHED + CHANCE_MATCH))
    return regions.assign(views_mass=evidence, views_suspicious=partners)


def number_masses(findings: pd.DataFrame, images: pd.DataFrame) -> NDArray[np.int64]:
    """Return each finding's mass number, from 1 for a woman's highest-scoring mass.

    Both views of a mass share one number. Findings that are above the threshold, or score at least
    0.5, are paired greedily by similarity and score.
    """
    scores = findings["mass_score"].fillna(0).to_numpy(float)
    likely = scores * (findings["above_threshold"].to_numpy(bool) | (scores >= EVEN_ODDS))
    best = np.arange(len(findings))
    for cc, mlo, similarity in _breasts(findings, images):
        weights = np.outer(likely[cc], likely[mlo]) * similarity * (similarity > MIN_SIMILARITY)
        while weights.any():
            row, column = np.unravel_index(weights.argmax(), weights.shape)
            weights[row], weights[:, column] = 0, 0
            linked = np.array([cc[row], mlo[column]])
            best[linked] = linked[scores[linked].argmax()]
    order = pd.Series(-scores).rank(method="first").iloc[best]
    return np.asarray(order.groupby(findings["patient"].to_numpy()).rank(method="dense"), np.int64)


def _breasts(regions: pd.DataFrame, images: pd.DataFrame) -> Iterator[tuple[Rows, Rows, Floats]]:
    """Yield each breast's CC rows, MLO rows, and their similarity in place and size (0 to 1)."""
    keys = images.loc[regions["pair"], ["patient", "laterality", "view"]].reset_index(drop=True)
    is_cc = (keys["view"] == "CC").to_numpy()
    distance = regions["from_nipple_mm"].to_numpy(float) / DISTANCE_SD_MM
    size = np.log(regions["diameter_mm"].to_numpy(float)) / LOG_DIAMETER_SD
    for indices in keys.groupby(["patient", "laterality"]).indices.values():
        rows = np.asarray(indices, np.intp)
        cc, mlo = rows[is_cc[rows]], rows[~is_cc[rows]]
        if len(cc) and len(mlo):
            squares = sum(np.subtract.outer(each[cc], each[mlo]) ** 2 for each in (distance, size))
            yield cc, mlo, np.nan_to_num(np.exp(-squares / 2))
