"""This module stops a study straight after indexing if it could not be trained."""

from breastcad.cohort.folds import make_folds
from breastcad.cohort.patient_table import PatientTable
from breastcad.errors import InputError
from breastcad.mammography.index.manifest import PairCohort
from breastcad.mammography.study.round_numbers import ROUNDS
from breastcad.settings.mammography import LEAVE_ONE_OUT, Mammography, Validation


def refuse_untrainable(index: PairCohort, settings: Mammography) -> None:
    """Raise an InputError if the marks, the patients or the settings do not allow training."""
    if not index.has_marks:
        raise InputError(
            "Training needs the radiologists' marks. Set mammography.masses, "
            "or ask for mammography_check or mammography_subtract, which need none."
        )
    patients = len(index.used)
    schemes = {scheme for round_ in ROUNDS for scheme in settings.schemes(round_)}
    if settings.training.steps:
        _refuse_for_networks(settings, schemes)
    needed = max(scheme if isinstance(scheme, int) else 2 for scheme in schemes)
    if patients < needed:
        raise InputError(
            f"mammography.folds needs {needed} patients, and {patients} have both images and a "
            "row among the marks. Add patients or their marks, or lower mammography.folds."
        )
    if settings.split.table or settings.split.holdout:
        people = [(patient,) for patient in sorted(index.used)]
        for number, fold in make_folds(people, 1, settings.split).items():
            if not (fold.train and fold.test):
                raise InputError(
                    f"Fold {number} would have no patient to train on, or none to test. "
                    "Add patients, or change mammography.split."
                )
    if settings.patients:
        PatientTable(settings.patients).refuse_other_ids(index.by_patient)


def _refuse_for_networks(settings: Mammography, schemes: set[Validation]) -> None:
    if len(schemes) > 1 or LEAVE_ONE_OUT in schemes:
        raise InputError(
            "mammography.folds: each fold trains a network, so both rounds must share one set of "
            "folds. Give one number, or set mammography.training.steps to null."
        )
    if not (segmentation := settings.subtraction.segmentation).uses_network:
        raise InputError(
            f"mammography.subtraction.segmentation.method: {segmentation.method} would not use the "
            "trained networks. Set it to network, or mammography.training.steps to null."
        )
