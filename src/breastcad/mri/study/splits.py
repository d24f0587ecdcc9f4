"""This module divides an experiment's patients into folds of training, validation and test sets."""

from collections.abc import Sequence

from breastcad.cohort.case import Case
from breastcad.cohort.folds import (
    Fold,
    Folds,
    Person,
    deal,
    folds_testing,
    ids_of,
    in_hash_order,
    make_folds,
    people_of,
    spread,
)
from breastcad.errors import InputError
from breastcad.settings.mri import ExperimentSplit

MIN_TO_SPARE = 12
"""Fewer training patients than this cannot spare any for validation."""
MIN_TO_VALIDATE = 3


def experiment_folds(cases: Sequence[Case], count: int, split: ExperimentSplit, seed: int) -> Folds:
    """Return an experiment's folds by number, with patients who have lesions spread evenly.

    `count` is the number of folds, unless `split` names a table or a hold-out set. A fold that has
    no validation patients takes some from its training patients, if it has enough.
    """
    with_lesions = {case.patient for case in cases if case.lesions}
    if not with_lesions:
        raise InputError("No usable patient has a box to train on. Set mri.boxes or mri.masks.")
    people = in_hash_order(people_of((case.patient, case.fingerprints) for case in cases), seed)
    people.sort(key=with_lesions.isdisjoint)
    folds = {
        number: fold if fold.validation else _with_validation(fold, people, split.validation)
        for number, fold in _outer_folds(people, count, split).items()
    }
    for number, fold in folds.items():
        if with_lesions.isdisjoint(fold.train) or not fold.test:
            raise InputError(
                f"Fold {number} would have no patient to test, or none with a box to train on. "
                "Add patients, or change mri.folds or mri.split."
            )
    return folds


def _outer_folds(people: Sequence[Person], count: int, split: ExperimentSplit) -> Folds:
    if split.table or split.holdout:
        return make_folds(people, count, split)
    if len(people) < count:
        raise InputError(
            f"mri.folds is {count}, but the number of usable patients is {len(people)}. "
            "Lower it, or add patients."
        )
    tested = spread(people, len(people) // count * count) if split.equal_folds else people
    return folds_testing(people, deal(tested, count))


def _with_validation(fold: Fold, people: Sequence[Person], share: float) -> Fold:
    ids = set(fold.train)
    train = [person for person in people if person[0] in ids]
    if not share or len(train) < MIN_TO_SPARE:
        return fold
    validation = ids_of(spread(train, max(MIN_TO_VALIDATE, round(share * len(train)))))
    return Fold(sorted(ids.difference(validation)), validation, fold.test)
