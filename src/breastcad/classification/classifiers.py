"""This module fits each classifier and converts it to a `Scorer`, which holds only numbers."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC

from breastcad.classification.arrays import Floats, Labels
from breastcad.classification.recipe import FitPlan
from breastcad.classification.scorers import (
    DenseLayers,
    Forest,
    Gaussians,
    Neighbours,
    PolynomialSvm,
    Scorer,
    Vote,
)
from breastcad.settings.classification import Classifier, Voter

RIDGE = 1e-6
"""QDA adds this fraction of each feature's overall variance to each class's covariance, which would
be singular for a class with few members."""


def fit_classifiers(rows: Floats, labels: Labels, plan: FitPlan) -> dict[Classifier, Scorer]:
    """Fit the plan's classifiers to `rows`, of shape (regions, inputs), and return them by name.

    A classifier that is also a member of the voting ensemble is fitted only once.
    """
    fitted = cache(lambda name: FITTERS[name](rows, labels, plan))
    tuning = plan.tuning
    return {
        name: Vote(members=list(map(fitted, tuning.voters)), hard=tuning.voting == "hard")
        if name == "voting"
        else fitted(name)
        for name in plan.classifiers
    }


def _linear(model: Any) -> DenseLayers:
    return DenseLayers(weights=[model.coef_.T], biases=[model.intercept_])


def _logistic(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
    model = LogisticRegression(
        C=1 / plan.round.penalty, class_weight="balanced", solver="newton-cholesky"
    )
    return _linear(model.fit(rows, labels))


def _lda(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
    return _linear(LinearDiscriminantAnalysis(solver="lsqr").fit(rows, labels))


def _svm(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
    if plan.tuning.kernel == "linear":
        linear = LinearSVC(loss="hinge", max_iter=20_000, random_state=plan.seed)
        return _linear(linear.fit(rows, labels))
    gamma = 1 / (rows.shape[1] * rows.var())
    model = SVC(kernel="poly", gamma=gamma).fit(rows, labels)
    weights, bias = model.dual_coef_[0], model.intercept_[0]
    return PolynomialSvm(gamma=gamma, vectors=model.support_vectors_, weights=weights, bias=bias)


def _knn(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
    return Neighbours(rows=rows, labels=labels, count=plan.tuning.neighbours)


def _naive_bayes(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
    model = GaussianNB().fit(rows, labels)
    covariances = np.array([np.diag(variances) for variances in model.var_])
    return Gaussians(priors=model.class_prior_, means=model.theta_, covariances=covariances)


def _qda(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
    classes = rows[~labels], rows[labels]
    ridge = RIDGE * np.diag(np.where(np.ptp(rows, axis=0) > 0, rows.var(axis=0), 1))
    return Gaussians(
        priors=np.bincount(labels) / len(labels),
        means=np.array([members.mean(axis=0) for members in classes]),
        covariances=np.array([np.cov(members.T, bias=True) + ridge for members in classes]),
    )


def _mlp(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
    model = MLPClassifier(random_state=plan.seed).fit(rows, labels)
    return DenseLayers(weights=model.coefs_, biases=model.intercepts_)


def _network(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
    from breastcad.classification.network import fit_network  # It imports TensorFlow.

    return fit_network(rows, labels, plan)


def _averaged(kind: Any, name: str) -> Callable[[Floats, Labels, FitPlan], Scorer]:
    """Return the fitter of scikit-learn's forest `kind`, whose size is the setting `name`."""

    def fit(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
        model = kind(n_estimators=getattr(plan.settings.trees, name), random_state=plan.seed)
        trees = [member.tree_ for member in model.fit(rows, labels).estimators_]
        return _forest(trees, [tree.value[:, 0, 1] for tree in trees], gives_log_odds=False)

    return fit


def _adaboost(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
    count = plan.settings.trees.adaboost
    model = ensemble.AdaBoostClassifier(n_estimators=count, random_state=plan.seed)
    trees = [member.tree_ for member in model.fit(rows, labels).estimators_]
    weights = model.estimator_weights_[: len(trees)]
    votes = [
        np.where(tree.value[:, 0].argmax(axis=1), 2, -2) * weight / weights.mean()
        for tree, weight in zip(trees, weights, strict=True)
    ]
    return _forest(trees, votes, gives_log_odds=True)


def _gradient_boosting(rows: Floats, labels: Labels, plan: FitPlan) -> Scorer:
    count = plan.settings.trees.gradient_boosting
    model = ensemble.GradientBoostingClassifier(n_estimators=count, random_state=plan.seed)
    trees = [member.tree_ for member in model.fit(rows, labels).estimators_[:, 0]]
    prior = np.log(labels.sum() / (~labels).sum())
    steps = [prior + count * model.learning_rate * tree.value[:, 0, 0] for tree in trees]
    return _forest(trees, steps, gives_log_odds=True)


def _forest(trees: Sequence[Any], values: Sequence[Floats], gives_log_odds: bool) -> Forest:
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.hstack([[tree.children_left, tree.children_right] for tree in trees]).T
    return Forest(
        roots=roots,
        children=children + np.repeat(roots, sizes)[:, None],
        feature=np.concatenate([tree.feature for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        value=np.concatenate(values),
        gives_log_odds=gives_log_odds,
    )


FITTERS: dict[Voter, Callable[[Floats, Labels, FitPlan], Scorer]] = {
    "logistic": _logistic,
    "lda": _lda,
    "qda": _qda,
    "knn": _knn,
    "svm": _svm,
    "naive_bayes": _naive_bayes,
    "extra_trees": _averaged(ensemble.ExtraTreesClassifier, "extra_trees"),
    "random_forest": _averaged(ensemble.RandomForestClassifier, "random_forest"),
    "bagging": _averaged(ensemble.BaggingClassifier, "bagging"),
    "adaboost": _adaboost,
    "gradient_boosting": _gradient_boosting,
    "mlp": _mlp,
    "network": _network,
}
