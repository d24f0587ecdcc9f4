"""This module tells a dry run whether each fold will be trained."""

from breastcad.cohort.paths import FoldPaths, MriPaths
from breastcad.models.cache import CachedResult, Plan
from breastcad.mri.study.reruns.format_1 import settings_of
from breastcad.mri.study.reruns.plans import training_settings, verdict
from breastcad.settings.mri import Experiment

UNSURE = (
    " That holds unless the jobs before it change its training images or starting weights:"
    " the target mri_plan settles it without a GPU."
)


def forecast(
    paths: MriPaths, fold: FoldPaths, experiment: Experiment, seed: int, input_may_change: bool
) -> tuple[bool, str]:
    """Return whether a fold is sure to be trained, and a message on why, without running a job.

    `input_may_change` says that jobs before training are due to run. The data in the last plan may
    then be out of date, so only the settings and the seed are compared.
    """
    earlier = CachedResult(fold.cached_model).made_from() or settings_of(paths, fold)
    if earlier is None:
        return True, verdict(fold, None)
    planned = fold.cached_model.plan.exists() and not input_may_change
    data = Plan.read(fold.cached_model.plan).data if planned else {}
    plan = Plan(modality="mri", settings=training_settings(experiment), seed=seed, data=data)
    changes = plan.changes_since(earlier)
    unsure = "" if changes or planned else UNSURE
    return bool(changes), verdict(fold, changes) + unsure
