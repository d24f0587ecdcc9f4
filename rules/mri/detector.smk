# Each fold's detector: its starting weights, its training, and its boxes on whole volumes.

from breastcad.mri.study.reruns.plans import training_settings
from breastcad.settings.detector import needs_imagenet
from breastcad.settings.training import WEIGHTS_FILE


def imagenet_weights(name):
    experiment = settings.mri.experiment(name)
    needed = needs_imagenet(experiment.detector, experiment.training)
    return [MRI.experiment(name).weights] if needed else []


def weights_needed(wildcards):
    return [path for name in settings.mri.experiment_names for path in imagenet_weights(name)]


def own_weights(wildcards):
    folder = experiment_of(wildcards).training.weights_folder
    return [folder / WEIGHTS_FILE] if folder and (folder / WEIGHTS_FILE).exists() else []


def threads_unless_small(threads):
    """The small network gains little from a second core, so its folds run side by side."""
    return lambda wildcards: (
        1 if experiment_of(wildcards).detector.backbone == "small_resnet" else threads
    )


def gpus_required(wildcards):
    return int(experiment_of(wildcards).training.require_gpus)


if not settings.predict_with:
    with refusing():
        weights_needed(None)


rule mri_weights:
    """Fetch the backbone's ImageNet weights, here, since compute nodes may have no internet."""
    output:
        EXPERIMENT.weights,
    log:
        "logs/mri/{experiment}/weights.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
        runtime=30,
    params:
        backbone=lambda wildcards: experiment_of(wildcards).detector.backbone,
        folder=lambda wildcards: experiment_of(wildcards).training.plain()["weights_folder"],
        content=lambda wildcards: contents(*own_weights(wildcards)),
    script:
        "../../workflow/scripts/weights.py"


checkpoint mri_plan_training:
    """Compare what the fold would learn from with what its model has learnt from."""
    input:
        FOLD.records,
        FOLD.patients,
        cohort=MRI.cohort,
        weights=lambda wildcards: imagenet_weights(wildcards.experiment),
    output:
        FOLD.cached_model.plan,
    log:
        "logs/mri/{experiment}/fold-{fold}/plan_training.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        settings=lambda wildcards: training_settings(experiment_of(wildcards)),
        seed=settings.seed,
    script:
        "../../workflow/scripts/mri/plan_training.py"


rule mri_train:
    """Train one fold's detector, going on from its checkpoint if there is one."""
    input:
        # Only a missing stamp file starts this job.
        ancient(FOLD.cached_model.plan),
        ancient(FOLD.records),
        ancient(FOLD.patients),
        weights=lambda wildcards: ancient(imagenet_weights(wildcards.experiment)),
    output:
        FOLD.cached_model.stamp_file,
    log:
        "logs/mri/{experiment}/fold-{fold}/train.log",
    conda:
        GPU_ENVIRONMENT
    threads: threads_unless_small(16)
    resources:
        mem_mb=32000,
        runtime=240,
        # As resources, these can change without making finished folds train again.
        require_gpus=gpus_required,
        checkpoint_seconds=lambda wildcards: experiment_of(wildcards).training.checkpoint_seconds,
    script:
        "../../workflow/scripts/mri/train.py"


rule mri_fold_model:
    """Let a fold's model be asked for by its path, without Snakemake ever deleting it."""
    input:
        FOLD.cached_model.plan,
        FOLD.cached_model.stamp_file,
    output:
        update(directory(FOLD.model)),
    localrule: True
    shell:
        "test -d {output:q}"


checkpoint mri_plan_detection:
    """Compare the fold's detector and scans with those that its detections came from."""
    input:
        FOLD.cached_model.plan,
        FOLD.cached_model.stamp_file,
        FOLD.patients,
        MRI.cohort,
    output:
        FOLD.cached_detections.plan,
    log:
        "logs/mri/{experiment}/fold-{fold}/plan_detection.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        settings=lambda wildcards: experiment_of(wildcards).plain("detector")
        | settings.mri.plain("preparation"),
    script:
        "../../workflow/scripts/mri/plan_detection.py"


rule mri_detect:
    """Search every slice of a fold's test patients, and of those who choose its threshold."""
    input:
        ancient(FOLD.cached_detections.plan),
        ancient(FOLD.cached_model.stamp_file),
        ancient(FOLD.patients),
        ancient(MRI.cohort),
    output:
        FOLD.cached_detections.stamp_file,
    log:
        "logs/mri/{experiment}/fold-{fold}/detect.log",
    conda:
        GPU_ENVIRONMENT
    threads: threads_unless_small(8)
    resources:
        mem_mb=8000,
        runtime=120,
        require_gpus=gpus_required,
    script:
        "../../workflow/scripts/mri/detect.py"
