"""This module cross-validates by patient. All fitting and tuning use training patients alone."""

import logging
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from breastcad.errors import InputError
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.held_out import HeldOutFold
from breastcad.mammography.study.rounds.fitting import RoundFitter
from breastcad.mammography.study.rounds.start import StartingRounds
from breastcad.mammography.study.trials import trials
from breastcad.settings.mammography import Mammography

log = logging.getLogger(__name__)


def cross_validate(
    study: RegionDataset,
    settings: Mammography,
    seed: int,
    job: int = 1,
    jobs: int = 1,
    start: StartingRounds | None = None,
    of_fold: Callable[[int], RegionDataset] | None = None,
) -> Iterator[HeldOutFold]:
    """Yield one job's share of all trials' folds, assigned round-robin to balance the jobs.

    Args:
        study: Every woman, with the regions on which she is tested.
        settings: The settings, which determine the trials.
        seed: The seed of the folds and the classifiers.
        job: This job's number, from 1.
        jobs: The number of jobs that share the folds.
        start: The rounds to adapt, if the settings allow it.
        of_fold: If each fold has its own network, a function from the fold's number to the women
            whom that network did not train on, with the regions that it finds. The rounds are then
            fitted on those of them who are not test patients.
    """
    women = study.women()
    if len(women) < 2:
        raise InputError(
            "Cross-validation needs two women, and one is left: the others are in excluded.csv, "
            "or share an image or a StudyInstanceUID with her and so cannot be tested apart."
        )

    @lru_cache(maxsize=1)
    def fitter_of(number: int | None) -> RoundFitter:
        regions = of_fold(number) if of_fold and number is not None else study
        return RoundFitter(regions, settings, seed, start)

    tasks = [
        (trial, number, fold)
        for trial in trials(settings)
        for number, fold in trial.folds(women, settings.split, seed).items()
    ][job - 1 :: jobs]
    for done, (trial, number, fold) in enumerate(tasks):
        log.info("%d of %d folds done; now fold %d of %s", done, len(tasks), number, trial)
        fitter, training = fitter_of(number if of_fold else None), {*fold.train, *fold.validation}
        regions = np.flatnonzero(study.patients_of(study.regions[trial.method]).isin(fold.test))
        if (fitted := fitter.fit(trial, training)) is None:
            yield HeldOutFold(trial=trial, number=number, regions=regions)
            continue
        thresholds = fitter.thresholds(trial, training)
        yield HeldOutFold(
            trial=trial,
            number=number,
            regions=regions,
            scores=fitter.scores(trial, fitted, fold.test),
            thresholds={name: chosen.score for name, chosen in thresholds.items()},
            suspicion_thresholds={name: chosen.suspicion for name, chosen in thresholds.items()},
            note=thresholds[settings.classification.classifier].note,
            chosen=[fitter.examples(trial).names[number] for number in fitted.projection.chosen()],
        )
