"""This module fits the feature scaling and the feature selection on training regions."""

import numpy as np
from scipy.stats import ttest_ind
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import f_classif
from sklearn.preprocessing import StandardScaler

from breastcad.classification.arrays import Floats, Labels
from breastcad.classification.projection import Projection
from breastcad.classification.recipe import FitPlan


def fit_projection(features: Floats, labels: Labels, plan: FitPlan) -> Projection:
    """Fit the plan's scaling, and then its feature selection or PCA, on (regions, features)."""
    scaling = _scaling(features, unit_rows=plan.settings.scaling == "unit_rows")
    if plan.selection == "none":
        return scaling
    rows, count = scaling.apply(features), min(plan.round.selected, features.shape[1])
    if plan.selection == "pca":
        pca = PCA(min(count, len(rows)), svd_solver="full").fit(rows)
        centre = scaling.centre + pca.mean_ * scaling.spread
        return scaling.model_copy(update={"centre": centre, "axes": pca.components_.T})
    best = np.argsort(-np.nan_to_num(_merit(rows, labels, plan), nan=-1), kind="stable")
    return scaling.model_copy(update={"axes": scaling.axes[:, np.sort(best[:count])]})


def _scaling(features: Floats, unit_rows: bool) -> Projection:
    identity = Projection.identity(features.shape[1], unit_rows)
    if unit_rows:
        return identity
    scaler = StandardScaler().fit(features)
    return identity.model_copy(update={"centre": scaler.mean_, "spread": scaler.scale_})


def _merit(rows: Floats, labels: Labels, plan: FitPlan) -> Floats:
    """Return a score for each feature, higher for a better one. A constant feature may get NaN."""
    if plan.selection == "k_best":
        return np.asarray(f_classif(rows, labels)[0])
    welch = ttest_ind(rows[labels], rows[~labels], equal_var=False)
    if plan.selection == "t_test":
        return np.asarray(np.abs(welch.statistic))
    settings = plan.settings
    forest = ExtraTreesClassifier(settings.trees.importance, random_state=plan.seed)
    importance: Floats = forest.fit(rows, labels).feature_importances_
    if plan.selection == "importance":
        return importance
    rank = np.argsort(np.argsort(-importance, kind="stable"))
    passes_both = (rank < settings.most_important) & (welch.pvalue < settings.significance)
    # Importances sum to 1, so the features that pass both tests come before all others.
    return np.asarray(importance + passes_both)
