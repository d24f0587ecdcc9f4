"""Scores from models that never saw the patient: by fold, and pooled over a trial's folds."""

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

CLASSES = {1: ("normal region", "mass"), 2: ("benign mass", "suspicious mass")}


class HeldOutFold(BaseModel, frozen=True):
    trial: Trial
    number: int
    regions: Array
    """The test patients' rows in the study's table of regions."""
    scores: dict[Classifier, Array] = {}
    """Empty if the training patients lack a class."""
    thresholds: dict[Classifier, float] = {}
    suspicion_thresholds: dict[Classifier, float | None] = {}
    """In round 1: the `suspicion` from which a finding counts too, if there is one."""
    note: str = ""
    """Why the thresholds do not follow the rule that was asked for, if they do not."""
    chosen: list[str] = []
    """The features that the fold's selection kept."""


FOLDS = TypeAdapter(list[HeldOutFold])


def write_folds(path: Path, folds: list[HeldOutFold]) -> None:
    with replacing(path) as draft:
        draft.write_bytes(FOLDS.dump_json(folds))


def read_folds(paths: Iterable[Path]) -> list[HeldOutFold]:
    return [fold for path in paths for fold in FOLDS.validate_json(path.read_bytes())]


@dataclass(frozen=True)
class PooledScores:
    """One classifier's score of every region, NaN where none could be trained, and its call."""

    values: Floats
    called: Labels


def by_trial(folds: Iterable[HeldOutFold]) -> dict[Trial, list[HeldOutFold]]:
    return grouped(sorted(folds, key=attrgetter("number")), attrgetter("trial"))


def pooled(folds: Sequence[HeldOutFold], classifier: Classifier) -> PooledScores:
    """Return the test patients' regions, in the study's order, called by their fold's threshold."""
    values = _by_region(folds, lambda fold: fold.scores.get(classifier))
    return PooledScores(values, values >= _by_region(folds, lambda f: f.thresholds.get(classifier)))


def pooled_suspicion(
    first: Sequence[HeldOutFold], second: Sequence[HeldOutFold], classifier: Classifier
) -> PooledScores:
    """Return the product of both rounds' scores, called by the threshold of round 1's fold."""
    values = pooled(first, classifier).values * pooled(second, classifier).values
    thresholds = _by_region(first, lambda fold: fold.suspicion_thresholds.get(classifier))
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
