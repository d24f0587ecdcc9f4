"""This module applies a fitted scaling and feature selection to the features of regions."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from breastcad.classification.arrays import Array, Floats


class Projection(BaseModel, frozen=True):
    """A Projection maps a region's features to a classifier's inputs.

    With `unit_rows`, each row is first scaled to an L2 norm of 1. Then `centre` is subtracted, and
    the result is divided by `spread` and multiplied by `axes`.
    """

    unit_rows: bool
    centre: Array
    spread: Array
    axes: Array
    """This matrix has shape (features, inputs). Each column is a principal component, or is one-hot
    for a selected feature."""

    @classmethod
    def identity(cls, width: int, unit_rows: bool = False) -> Self:
        """Return the projection that keeps all `width` features, and does not standardise them."""
        centre, spread = np.zeros(width), np.ones(width)
        return cls(unit_rows=unit_rows, centre=centre, spread=spread, axes=np.eye(width))

    def apply(self, features: Floats) -> Floats:
        """Map an array of (regions, features) to one of (regions, inputs)."""
        if self.unit_rows:
            norms = np.linalg.norm(features, axis=1, keepdims=True)
            features = features / np.where(norms > 0, norms, 1)
        return np.asarray((features - self.centre) / self.spread @ self.axes)

    def chosen(self) -> list[int]:
        """Return the sorted indices of the features that have the largest weight in some input."""
        return sorted(set(np.abs(self.axes).argmax(axis=0).tolist()))
