"""This module scales, selects, balances and fits, using only the regions that it is given."""

import numpy as np
from imblearn.over_sampling import SMOTE

from breastcad.classification.arrays import Floats, Labels
from breastcad.classification.classifiers import fit_classifiers
from breastcad.classification.fitted import Fitted
from breastcad.classification.recipe import FitPlan
from breastcad.classification.selection import fit_projection

NETWORK_ENVIRONMENT = {"TF_ENABLE_ONEDNN_OPTS": "1", "TF_NUM_INTEROP_THREADS": "1"}
"""If these variables are set before TensorFlow loads, they save a fifth of the network's training
time on one core."""


def train(features: Floats, labels: Labels, plan: FitPlan) -> Fitted | None:
    """Fit the plan's classifiers on (regions, features), or return None if a class is absent."""
    if labels.all() or not labels.any():
        return None
    # A class needs two members for a variance and for a neighbour, so a lone one counts twice.
    copies = np.where(np.bincount(labels)[labels.astype(int)] == 1, 2, 1)
    features, labels = features.repeat(copies, axis=0), labels.repeat(copies)
    projection = fit_projection(features, labels, plan)
    rows = projection.apply(features)
    if plan.smote:
        rows, labels = balance(rows, labels, plan)
    return Fitted(projection=projection, scorers=fit_classifiers(rows, labels, plan))


def balance(rows: Floats, labels: Labels, plan: FitPlan) -> tuple[Floats, Labels]:
    """Return the rows and labels, followed by SMOTE's synthetic members of the minority class."""
    neighbours = min(plan.settings.smote_neighbours, int(np.bincount(labels).min()) - 1)
    rows, labels = SMOTE(k_neighbors=neighbours, random_state=plan.seed).fit_resample(rows, labels)
    return rows, labels
