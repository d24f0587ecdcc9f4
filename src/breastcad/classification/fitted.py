"""This module holds one round's fitted classifiers, which can score new regions."""

import numpy as np
from pydantic import BaseModel

from breastcad.classification.arrays import Floats
from breastcad.classification.projection import Projection
from breastcad.classification.scorers import Scorer
from breastcad.settings.classification import Classifier


class Fitted(BaseModel, frozen=True):
    """A Fitted is a set of classifiers, with the scaling and feature selection that they share."""

    projection: Projection
    scorers: dict[Classifier, Scorer]

    def score(self, features: Floats, classifier: Classifier) -> Floats:
        """Return a score from 0 to 1 for each row of unscaled `features` (regions, features)."""
        if not len(features):
            return np.empty(0)
        return self.scorers[classifier].score(self.projection.apply(features))
