# What decides that a job runs again. docs/cluster.md has the rules, and models/cache.py the method.

from breastcad.cohort.paths import METADATA
from breastcad.models.cache import CachedResult
from breastcad.mri.study.reruns.forecast import forecast
from breastcad.runtime.patches import Reruns


def fold_of(wildcards):
    return MRI.experiment(wildcards.experiment).fold(wildcards.fold)


def announce_training(wildcards, input_may_change):
    """In a dry run, say whether a fold would train, and why."""
    experiment = experiment_of(wildcards)
    trains, why = forecast(MRI, fold_of(wildcards), experiment, settings.seed, input_may_change)
    print(why, flush=True)
    return trains


if workflow.is_main_process and any(REPORTED.get(branch) for branch in BRANCHES):
    Reruns(
        metadata=METADATA,
        long_rules={
            "mri_train": lambda job: CachedResult(fold_of(job).cached_model),
            "mri_detect": lambda job: CachedResult(fold_of(job).cached_detections),
            "mammography_train": lambda job: CachedResult(
                MAMMOGRAPHY.network(job.network).cached_network
            ),
            "mammography_classify": lambda job: CachedResult(
                MAMMOGRAPHY.cached_scores(job.job, job.jobs)
            ),
        },
        forecasts={"mri_train": announce_training},
        listed_folders={
            "mri_prepare_patient": lambda job: [Path(job.output.record).parent],
            "mammography_subtract_pair": lambda job: [Path(job.output.outcome).parent],
            "report": lambda job: [Path(job.output.patients)],
            "dicom_results": lambda job: map(Path, job.output),
        },
        trusted_rules=[
            "mri_weights",
            "mri_fold_model",
            "mammography_weights",
            "mammography_fold_network",
            "mammography_pair_file",
        ],
    ).install(workflow)
