"""Cross-validation by patient. Whatever is fitted or chosen sees training patients alone."""

import logging
from collections.abc import Collection, Iterator
from functools import cache

import numpy as np

from breastcad.classification.arrays import Floats
from breastcad.classification.fitted import Fitted
from breastcad.classification.recipe import FitPlan
from breastcad.classification.scorers import EVEN_ODDS
from breastcad.classification.training import train
from breastcad.cohort.folds import Fold, deal, ids_of, stratified
from breastcad.errors import InputError
from breastcad.evaluation.froc import CaseScores, Froc
from breastcad.mammography.study.dataset import Diagnosis, Examples, RegionDataset
from breastcad.mammography.study.held_out import HeldOutFold
from breastcad.mammography.study.trials import Trial, trials
from breastcad.settings.classification import Classifier
from breastcad.settings.mammography import Mammography
from breastcad.settings.subtraction import Method

INNER_FOLDS = 3
"""Folds within a fold's training patients, whose scores set its threshold."""

log = logging.getLogger(__name__)


def cross_validate(
    study: RegionDataset, settings: Mammography, seed: int, job: int = 1, jobs: int = 1
) -> Iterator[HeldOutFold]:
    """One job's share of all trials' folds. They are dealt in turn, so that jobs end together."""
    women, examples = study.women(), cache(study.examples)
    if len(women) < 2:
        raise InputError(
            "Cross-validation needs two women, and one is left: the others are in excluded.csv, "
            "or share an image or a StudyInstanceUID with her and so cannot be tested apart."
        )
    tasks = [
        (trial, number, fold)
        for trial in trials(settings)
        for number, fold in trial.folds(women, settings.split, seed).items()
    ][job - 1 :: jobs]
    for done, (trial, number, fold) in enumerate(tasks):
        log.info("%d of %d folds done; now fold %d of %s", done, len(tasks), number, trial)
        recipe = trial.recipe(settings.classification, seed)
        rows = examples(trial.method, trial.round, settings.classification)
        yield _fold(study, rows, recipe, trial, number, fold)


def train_on(examples: Examples, patients: Collection[str], recipe: FitPlan) -> Fitted | None:
    rows = examples.counted & examples.patients.isin(list(patients)).to_numpy()
    return train(examples.features[rows], examples.labels[rows], recipe)


def threshold_for(false_scores: Floats, images: int, false_per_image: float | None) -> float:
    """The threshold that passes so many of some images' held-out normal regions."""
    if false_per_image is None or not images:
        return EVEN_ODDS
    return Froc([CaseScores("", np.empty(0), false_scores)]).threshold(false_per_image * images)


def _fold(
    study: RegionDataset,
    examples: Examples,
    recipe: FitPlan,
    trial: Trial,
    number: int,
    fold: Fold,
) -> HeldOutFold:
    training = {*fold.train, *fold.validation}
    regions = np.flatnonzero(examples.patients.isin(fold.test))
    fitted = train_on(examples, training, recipe)
    if fitted is None:
        return HeldOutFold(trial=trial, number=number, regions=regions)
    thresholds = dict.fromkeys(recipe.classifiers, EVEN_ODDS)
    if trial.round == 1 and recipe.settings.false_per_image is not None:
        thresholds = _inner_thresholds(study, examples, recipe, trial.method, training)
    return HeldOutFold(
        trial=trial,
        number=number,
        regions=regions,
        scores={name: fitted.score(examples.features[regions], name) for name in fitted.scorers},
        thresholds=thresholds,
        chosen=[examples.names[feature] for feature in fitted.projection.chosen()],
    )


def _inner_thresholds(
    study: RegionDataset, examples: Examples, recipe: FitPlan, method: Method, training: set[str]
) -> dict[Classifier, float]:
    """The outer folds' scores cannot serve: their models saw this fold's test patients."""
    # Benign first, then healthy, then suspicious: another order would change every threshold.
    order = [Diagnosis.benign, Diagnosis.normal, Diagnosis.suspicious]
    women = {ids: order.index(worst) for ids, worst in study.women().items() if ids[0] in training}
    false = {name: np.empty(0) for name in recipe.classifiers}
    images = 0
    for inner in map(ids_of, deal(stratified(women, recipe.seed), INNER_FOLDS)):
        if fitted := train_on(examples, training.difference(inner), recipe):
            rows = np.flatnonzero(examples.patients.isin(inner))
            for name in false:
                scores, normal = fitted.score(examples.features[rows], name), ~examples.labels[rows]
                if recipe.settings.merge_duplicates:
                    normal &= ~study.duplicates(method, rows, scores)
                false[name] = np.append(false[name], scores[normal])
            images += int(study.images["patient"].isin(inner).sum())
    rate = recipe.settings.fallback_rate
    return {name: threshold_for(scores, images, rate) for name, scores in false.items()}
