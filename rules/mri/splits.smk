# Each experiment's patient-wise splits, and what each of its folds trains on.

from breastcad.cohort.folds import fold_numbers
from breastcad.cohort.patient_table import PatientTable
from breastcad.mri.study.fine_tune import earlier_detectors
from breastcad.mri.study.slices import fully_marked, with_unboxed_cancer
from breastcad.mri.study.splits import experiment_folds


def experiment_of(wildcards):
    with refusing():
        return settings.mri.experiment(wildcards.experiment)


@cache
def folds_of(name):
    """The experiment's folds, as their folders spell them."""
    with refusing():
        experiment = settings.mri.experiment(name)
        return [f"{number:02}" for number in fold_numbers(experiment.folds, experiment.split)]


@cache
def patient_table():
    with refusing():
        return settings.mri.patients and PatientTable(settings.mri.patients)


def cohort_to_split(wildcards):
    """The cohort, once its index shows that it can be split: before anyone is prepared."""
    experiment = experiment_of(wildcards)
    index = mri_indexed()
    if not index.cases:
        return MRI.cohort  # Its job says why nobody is usable.
    with refusing():
        if index.unsettled:
            raise InputError(f"Training has not started: {index.unsettled}")
        experiment_folds(index.cases, experiment.folds, experiment.split, settings.seed)
        if patient_table():
            patient_table().refuse_other_ids(index.by_patient)
    return MRI.cohort


def splits_with_fold(wildcards):
    with refusing():
        if wildcards.fold not in (folds := folds_of(wildcards.experiment)):
            raise InputError(f"{wildcards.experiment} has only the folds {', '.join(folds)}.")
    return MRI.experiment(wildcards.experiment).splits


def starting_detectors(wildcards):
    run = experiment_of(wildcards).training.start_from
    with refusing():
        return earlier_detectors(run, settings.defaults == "latest") if run else []


def unboxed_patients(wildcards):
    """A parameter and not an input, so that other edits of the table retrain nothing."""
    matters = experiment_of(wildcards).funnel.lesion_free and patient_table()
    return with_unboxed_cancer(patient_table()) if matters else []


rule mri_splits:
    """Deal the patients to the sets of each fold."""
    input:
        cohort=cohort_to_split,
    output:
        splits=EXPERIMENT.splits,
    log:
        "logs/mri/{experiment}/splits.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=10,
    params:
        folds=lambda wildcards: len(folds_of(wildcards.experiment)),
        split=lambda wildcards: experiment_of(wildcards).split.plain(),
        seed=settings.seed,
        table=lambda wildcards: contents(experiment_of(wildcards).split.table),
    script:
        "../../workflow/scripts/mri/splits.py"


rule mri_fold_patients:
    """Say whom the fold detects on, and find a detector to fine-tune that saw no test patient."""
    input:
        cohort=MRI.cohort,
        splits=splits_with_fold,
    output:
        patients=FOLD.patients,
    log:
        "logs/mri/{experiment}/fold-{fold}/patients.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=10,
    params:
        earlier=lambda wildcards: contents(*starting_detectors(wildcards)),
    script:
        "../../workflow/scripts/mri/fold_patients.py"


rule mri_records:
    """Copy the chosen images of the fold's training patients into TFRecords."""
    input:
        cohort=MRI.cohort,
        splits=splits_with_fold,
    output:
        records=directory(FOLD.records),
    log:
        "logs/mri/{experiment}/fold-{fold}/records.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        funnel=lambda wildcards: experiment_of(wildcards).funnel.plain(),
        unboxed=unboxed_patients,
        fully_marked=lambda wildcards: fully_marked(patient_table()) if patient_table() else [],
        seed=settings.seed,
    script:
        "../../workflow/scripts/mri/records.py"
