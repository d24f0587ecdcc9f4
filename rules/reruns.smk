# What decides that a job runs again. docs/cluster.md has the rules, and models/kept.py the method.

from breastcad.cohort.paths import METADATA
from breastcad.models.kept import Kept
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
            "mri_train": lambda job: Kept(fold_of(job).kept_model),
            "mri_detect": lambda job: Kept(fold_of(job).kept_detections),
            "mammography_train": lambda job: Kept(MAMMOGRAPHY.network(job.network).kept_network),
            "mammography_classify": lambda job: Kept(MAMMOGRAPHY.kept_scores(job.job, job.jobs)),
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
