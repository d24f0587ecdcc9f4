"""This module defines the six forms in which a fitted classifier is stored.

Each form's `score` takes an array of shape (regions, inputs), and returns a score from 0 to 1 for
each region.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from breastcad.classification.arrays import Array, Floats

EVEN_ODDS = 0.5
"""At this score, a classifier finds both classes equally likely."""


def logistic(log_odds: Floats) -> Floats:
    """Convert log-odds to probabilities, without overflow."""
    return np.exp(-np.logaddexp(0, -log_odds))


class DenseLayers(BaseModel, frozen=True):
    """These dense layers have ReLU between them and give log-odds. One alone is a linear model."""

    form: Literal["layers"] = "layers"
    weights: list[Array]
    biases: list[Array]

    def score(self, rows: Floats) -> Floats:
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            rows = np.maximum(rows @ weights + bias, 0)
        return logistic((rows @ self.weights[-1] + self.biases[-1])[:, 0])


class Forest(BaseModel, frozen=True):
    """A Forest is an ensemble of decision trees whose nodes are stored in shared arrays.

    The values of the leaves that a region reaches are averaged. The mean is a probability, or
    log-odds if `gives_log_odds` is set.
    """

    form: Literal["forest"] = "forest"
    roots: Array
    children: Array
    """Each node's row holds the next node for a value up to its threshold, and for one above it."""
    feature: Array
    threshold: Array
    value: Array
    gives_log_odds: bool

    def score(self, rows: Floats) -> Floats:
        # The trees were grown on 32-bit values.
        values = rows.astype(np.float32)
        # Children follow their parent, so every walk ends, even in a damaged file.
        branches = self.children.min(axis=1) > np.arange(len(self.children))
        nodes = np.tile(self.roots, len(rows))
        walking = np.arange(len(nodes))
        while (walking := walking[branches[nodes[walking]]]).size:
            at = nodes[walking]
            above = values[walking // len(self.roots), self.feature[at]] > self.threshold[at]
            nodes[walking] = self.children[at, above.view(np.uint8)]
        mean: Floats = self.value[nodes].reshape(len(rows), len(self.roots)).mean(axis=1)
        return logistic(mean) if self.gives_log_odds else mean


class Gaussians(BaseModel, frozen=True):
    """This Bayes classifier models each class as a multivariate normal distribution."""

    form: Literal["gaussians"] = "gaussians"
    priors: Array
    means: Array
    covariances: Array

    def score(self, rows: Floats) -> Floats:
        factors = np.linalg.cholesky(self.covariances)
        white = np.linalg.solve(factors, rows.T - self.means[:, :, None])
        log_spreads = np.log(np.linalg.diagonal(factors)).sum(axis=1)
        negative, positive = (np.log(self.priors) - log_spreads)[:, None] - (white**2).sum(1) / 2
        return logistic(positive - negative)


class Neighbours(BaseModel, frozen=True):
    """This k-NN classifier returns the fraction of positives among the `count` nearest rows."""

    form: Literal["neighbours"] = "neighbours"
    rows: Array
    labels: Array
    count: int

    def score(self, rows: Floats) -> Floats:
        from sklearn.neighbors import NearestNeighbors  # No other form needs this slow import.

        search = NearestNeighbors(n_neighbors=min(self.count, len(self.rows))).fit(self.rows)
        return np.asarray(self.labels[search.kneighbors(rows, return_distance=False)].mean(axis=1))


class PolynomialSvm(BaseModel, frozen=True):
    """This SVM has the kernel (gamma x·v)³, and its decision value is taken as log-odds."""

    form: Literal["cubic"] = "cubic"
    gamma: float
    vectors: Array
    weights: Array
    bias: float

    def score(self, rows: Floats) -> Floats:
        return logistic((self.gamma * rows @ self.vectors.T) ** 3 @ self.weights + self.bias)


class Vote(BaseModel, frozen=True):
    """A Vote averages its members' scores or, if `hard`, returns the fraction that exceed 0.5."""

    form: Literal["vote"] = "vote"
    members: "list[Scorer]"
    hard: bool

    def score(self, rows: Floats) -> Floats:
        scores = np.array([member.score(rows) for member in self.members])
        return np.asarray((scores > EVEN_ODDS if self.hard else scores).mean(axis=0))


Scorer = Annotated[
    DenseLayers | Forest | Gaussians | Neighbours | PolynomialSvm | Vote,
    Field(discriminator="form"),
]
