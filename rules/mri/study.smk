# From each fold's boxes to 3D findings, their scores, and the saved model.


def in_folds(experiments, *patterns):
    """The paths that `patterns`, which are `FOLD`'s, give in each fold of these experiments."""
    return [
        str(pattern).format(experiment=experiment, fold=fold)
        for experiment in experiments
        for fold in folds_of(experiment)
        for pattern in patterns
    ]


rule mri_score_fold:
    """Link the boxes, set the threshold, and score and measure the test findings."""
    input:
        FOLD.cached_detections.plan,
        FOLD.cached_detections.stamp_file,
        FOLD.patients,
        FOLD.records,
        FOLD.cached_model.stamp_file,
        cohort=MRI.cohort,
    output:
        FOLD.rows,
        directory(FOLD.measurements),
        scores=FOLD.scores,
    log:
        "logs/mri/{experiment}/fold-{fold}/score.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        scoring=settings.mri.scoring.plain(),
        seed=settings.seed,
    script:
        "../../workflow/scripts/mri/score_fold.py"


rule mri_score_experiment:
    """Pool the folds' test patients."""
    input:
        lambda wildcards: in_folds([wildcards.experiment], *FOLD.rows),
        EXPERIMENT.splits,
        scores=lambda wildcards: in_folds([wildcards.experiment], FOLD.scores),
    output:
        [*EXPERIMENT.rows, EXPERIMENT.metrics, EXPERIMENT.froc],
        directory(EXPERIMENT.measurements),
        tables=directory(EXPERIMENT.tables),
    log:
        "logs/mri/{experiment}/score.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        seed=settings.seed,
        columns=settings.mri.patient_columns,
        patients=contents(settings.mri.patients),
    script:
        "../../workflow/scripts/mri/score_experiment.py"


rule mri_compare:
    """Compare the experiments, paired by patient, and choose each fold's winner."""
    input:
        lambda wildcards: in_folds(settings.mri.experiment_names, *FOLD.rows, FOLD.scores),
        expand(
            [str(EXPERIMENT.metrics), str(EXPERIMENT.splits)],
            experiment=settings.mri.experiment_names,
        ),
        cohort=MRI.cohort,
    output:
        MRI.comparison,
        directory(MRI.tables),
    log:
        "logs/mri/compare.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=20,
    params:
        funnelled=[
            [name, settings.mri.experiment(name).funnel.enabled]
            for name in settings.mri.experiment_names
        ],
        false_per_scan=settings.mri.scoring.false_per_scan,
        seed=settings.seed,
        columns=settings.mri.patient_columns,
        patients=contents(settings.mri.patients),
    script:
        "../../workflow/scripts/mri/compare.py"


rule mri_model:
    """Save each fold's winning detector, for prediction and fine-tuning."""
    input:
        lambda wildcards: in_folds(
            settings.mri.experiment_names, FOLD.cached_model.stamp_file, FOLD.patients, FOLD.scores
        ),
        tables=MRI.tables,
        cohort=MRI.cohort,
    output:
        update(directory(MRI.model)),
    log:
        "logs/mri/model.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        methods={name: settings.mri.method(name) for name in settings.mri.experiment_names},
    script:
        "../../workflow/scripts/mri/model.py"
