"""This module updates a trained logistic model with the regions of a new site.

A fit from scratch on a few women is worse than the starting model. So the L2 penalty pulls the
weights towards that model's, and not towards zero. The update is then kept only if cross-validation
shows that it predicts better than a recalibration of the starting model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from breastcad.classification.arrays import Floats, Labels
from breastcad.classification.fitted import Fitted
from breastcad.classification.projection import Projection
from breastcad.classification.scorers import DenseLayers, logistic

FOLDS = 5
MIN_OF_EACH_CLASS = 10
MIN_STANDARD_ERRORS = 2.5
"""An update is kept only if its mean rise in held-out log-likelihood per woman is more than this
many standard errors above zero."""
CALIBRATION_PENALTY = 0.1
"""This weak penalty leaves the slope and intercept of the recalibration nearly free."""


class LinearModel(NamedTuple):
    """A LinearModel gives log-odds as a weighted sum of named, unscaled features, plus a bias."""

    weights: Mapping[str, float]
    bias: float = 0.0

    @classmethod
    def of(cls, fitted: Fitted | None, names: Sequence[str]) -> Self | None:
        """Convert the first classifier of `fitted`, or return None if there is no linear one.

        `names` are the names of the features that it was fitted on, in order.
        """
        if fitted is None or fitted.projection.unit_rows:
            return None
        scorer, projection = next(iter(fitted.scorers.values())), fitted.projection
        if not isinstance(scorer, DenseLayers) or len(scorer.weights) > 1:
            return None
        weights = projection.axes @ scorer.weights[0][:, 0] / projection.spread
        bias = float(scorer.biases[0][0] - projection.centre @ weights)
        return cls({n: w for n, w in zip(names, weights.tolist(), strict=True) if w}, bias)

    def vector(self, names: Sequence[str]) -> Floats:
        """Return the weights in the order of `names`, with 0 for a feature that has none."""
        return np.array([self.weights.get(name, 0.0) for name in names])

    def as_fitted(self, names: Sequence[str], others: Fitted | None = None) -> Fitted:
        """Return the model as the classifier `logistic` of the features `names`.

        The result also holds the classifiers of `others`, whose projection must only standardise
        the features, and not select among them.
        """
        weights = self.vector(names)
        projection = others.projection if others else Projection.identity(len(names))
        scorer = DenseLayers(
            weights=[(weights * projection.spread)[:, None]],
            biases=[np.array([self.bias + projection.centre @ weights])],
        )
        scorers = {**(others.scorers if others else {}), "logistic": scorer}
        return Fitted(projection=projection, scorers=scorers)


@dataclass(frozen=True)
class Update:
    """An Update holds a starting model and the labelled regions that may improve it.

    Args:
        start: The model towards which the penalty pulls.
        names: The names of the columns of `features`.
        features: A row for each region.
        labels: Each region's class.
        penalty: The weight of the L2 penalty on changes to the standardised weights.
        never_lowered: The names of the features whose weight may be raised, but not lowered,
            after the recalibration.
    """

    start: LinearModel
    names: Sequence[str]
    features: Floats
    labels: Labels
    penalty: float
    never_lowered: Sequence[str] = ()

    def fitted(self) -> LinearModel:
        """Return the update that is fitted on all the regions, without testing whether it helps."""
        weights, bias = self._fit(np.ones(len(self.labels), bool), reweighs=True)
        return LinearModel(dict(zip(self.names, weights.tolist(), strict=True)), bias)

    def if_better(self, women: NDArray[np.intp]) -> LinearModel:
        """Return the update if it clearly beats a recalibration, or else the starting model.

        `women` gives the index of each region's woman, from 0. The folds and the standard error are
        by woman, since her regions are not independent.
        """
        if np.bincount(self.labels, minlength=2).min() < MIN_OF_EACH_CLASS:
            return self.start
        improvements = np.zeros(len(women))
        for fold in range(FOLDS):
            held_out = women % FOLDS == fold
            for sign, reweighs in (-1, True), (1, False):
                weights, bias = self._fit(~held_out, reweighs)
                log_odds = self.features[held_out] @ weights + bias
                improvements[held_out] += sign * _log_loss(log_odds, self.labels[held_out])
        by_woman = np.bincount(women, improvements)
        error = by_woman.std() / np.sqrt(max(len(by_woman) - 1, 1))
        is_better = len(by_woman) >= FOLDS and by_woman.mean() > MIN_STANDARD_ERRORS * error
        return self.fitted() if is_better else self.start

    def _fit(self, rows: Labels, reweighs: bool) -> tuple[Floats, float]:
        """Return the weights and bias that are fitted on the regions in the mask `rows`.

        The starting model's log-odds get a new slope and intercept. With `reweighs`, each feature's
        weight may change too.
        """
        from scipy.optimize import minimize  # Predicting need not load it.

        features, labels, start = self.features[rows], self.labels[rows], self.start
        centre, spread = self.features.mean(axis=0), self.features.std(axis=0) + 1e-9
        weights = start.vector(self.names)
        offset = features @ weights + start.bias
        design = np.column_stack([np.ones(len(offset)), offset, (features - centre) / spread])
        penalties = np.array([CALIBRATION_PENALTY] * 2 + [self.penalty] * len(self.names))

        def loss(change: Floats) -> tuple[float, Floats]:
            log_odds = offset + design @ change
            total = _log_loss(log_odds, labels).sum() + penalties @ change**2 / 2
            return total, design.T @ (logistic(log_odds) - labels) + penalties * change

        free = [(0 if name in self.never_lowered else None, None) for name in self.names]
        bounds = [(None, None), (-1, None), *(free if reweighs else [(0, 0)] * len(free))]
        best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
        shift, slope, changes = best[0], 1 + best[1], best[2:] / spread
        return slope * weights + changes, float(slope * start.bias + shift - centre @ changes)


def _log_loss(log_odds: Floats, labels: Labels) -> Floats:
    return np.asarray(np.logaddexp(0, np.where(labels, -log_odds, log_odds)))
