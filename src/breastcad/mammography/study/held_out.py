"""This module stores each fold's scores of its test patients, and pools them over the folds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np
from pydantic import BaseModel, TypeAdapter

from breastcad.classification.arrays import Array, Floats, Labels
from breastcad.grouping import grouped
from breastcad.io.files import replacing
from breastcad.mammography.study.trials import Trial
from breastcad.settings.classification import Classifier


class HeldOutFold(BaseModel, frozen=True):
    """A HeldOutFold holds the scores and thresholds of one fold of one trial."""

    trial: Trial
    number: int
    regions: Array
    """These are the indices of the test patients' rows in the study's table of regions."""
    scores: dict[Classifier, Array] = {}
    """Each classifier has a score per region. This is empty if the training data lack a class."""
    thresholds: dict[Classifier, float] = {}
    suspicion_thresholds: dict[Classifier, float | None] = {}
    """In round 1, a finding also counts if its `suspicion` reaches this threshold, if there is
    one."""
    note: str = ""
    """If the thresholds do not follow the rule that was asked for, this says why."""
    chosen: list[str] = []
    """These are the names of the features that the fold's selection kept."""


FOLDS = TypeAdapter(list[HeldOutFold])


def write_folds(path: Path, folds: list[HeldOutFold]) -> None:
    with replacing(path) as draft:
        draft.write_bytes(FOLDS.dump_json(folds))


def read_folds(paths: Iterable[Path]) -> list[HeldOutFold]:
    """Return the folds in all these files, each of which one job wrote with `write_folds`."""
    return [fold for path in paths for fold in FOLDS.validate_json(path.read_bytes())]


@dataclass(frozen=True)
class PooledScores:
    """These are one classifier's scores of all regions, and whether each reaches its threshold.

    A score is NaN where no classifier could be trained.
    """

    values: Floats
    called: Labels


def by_trial(folds: Iterable[HeldOutFold]) -> dict[Trial, list[HeldOutFold]]:
    """Group the folds by trial, each group in order of fold number."""
    return grouped(sorted(folds, key=attrgetter("number")), attrgetter("trial"))


def pooled(folds: Sequence[HeldOutFold], classifier: Classifier) -> PooledScores:
    """Return the folds' test scores in the study's order, each called at its fold's threshold."""
    values = _by_region(folds, lambda fold: fold.scores.get(classifier))
    return PooledScores(values, values >= _by_region(folds, lambda f: f.thresholds.get(classifier)))


def pooled_suspicion(
    detection: Sequence[HeldOutFold], malignancy: Sequence[HeldOutFold], classifier: Classifier
) -> PooledScores:
    """Return the product of both rounds' scores, called by the threshold of round 1's fold."""
    values = pooled(detection, classifier).values * pooled(malignancy, classifier).values
    thresholds = _by_region(detection, lambda fold: fold.suspicion_thresholds.get(classifier))
    return PooledScores(values, values >= thresholds)


def _by_region(
    folds: Sequence[HeldOutFold], value_of: Callable[[HeldOutFold], Floats | float | None]
) -> Floats:
    """Spread each fold's values over its regions, with NaN where it has none."""
    tested = np.sort(np.concatenate([fold.regions for fold in folds]))
    values = np.full(len(tested), np.nan)
    for fold in folds:
        if (value := value_of(fold)) is not None:
            values[np.searchsorted(tested, fold.regions)] = value
    return values
