"""This module estimates a study's training time before any patient is prepared."""

from math import ceil

from breastcad.cohort.folds import fold_numbers
from breastcad.mri.study.slices import funnel
from breastcad.settings.mri import Experiment, Mri

DUKE_PATIENTS = 922
DUKE_LESION_SLICES = 25
"""This is the mean number of slices in the 922 lesion boxes of the Duke cohort."""
DUKE_POST_CONTRAST_PHASES = 3.6


def estimated_steps(settings: Mri, experiment: Experiment, patients: int) -> int:
    """Estimate the training steps of one fold, for a cohort with this number of `patients`.

    The lesions' lengths and the number of phases are assumed to be those of the Duke cohort.
    """
    tested = experiment.split.holdout or 1 / experiment.folds
    trained = patients * (1 - tested) * (1 - experiment.split.validation)
    lesion, chosen = range(DUKE_LESION_SLICES), experiment.funnel
    slices = len(funnel(lesion, chosen.a, chosen.b) if chosen.enabled else lesion)
    per_slice = DUKE_POST_CONTRAST_PHASES if settings.preparation.channels == "post-contrast" else 1
    images = trained * slices * (1 + chosen.lesion_free) * per_slice
    return experiment.training.total_steps(max(1, ceil(images)))


def describe_cost(settings: Mri, patients: int, images_per_second: float, gpus: int) -> list[str]:
    """Return lines of text that give the estimated training hours, in total and by experiment.

    `images_per_second` is the training speed that was measured on `gpus` GPUs together.
    """
    lines, total = [], 0.0
    for name in settings.experiment_names:
        experiment = settings.experiment(name)
        folds = len(fold_numbers(experiment.folds, experiment.split))
        steps = estimated_steps(settings, experiment, patients)
        hours = steps * experiment.training.batch_size / images_per_second / 3600
        total += folds * hours
        lines.append(f"  {name}: {folds} × {hours:.2f} hours, at {steps:,} steps a fold")
    spent = f", or {total * gpus:.1f} GPU hours" if gpus else ""
    return [f"Estimated training for {patients} patients: {total:.1f} hours{spent}", *lines]
