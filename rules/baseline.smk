# The ready model on a study's own patients, and the study against it.

from breastcad.io.folder_names import folder_name
from breastcad.mammography.study.baseline.settings import has_ready_regions
from breastcad.models.ready import ready_model
from breastcad.mri.prepare.scan import ScanCohort

READY_MODELS = {
    name: ready_model(paths, settings.defaults == "latest") for name, paths in BRANCHES.items()
}


def ready_digest(modality):
    """A parameter that changes with the ready model that the study keeps, wherever it lies."""
    return lambda wildcards: contents(READY_MODELS[modality])


def mri_ready_findings(wildcards):
    patients = indexed(checkpoints.mri_cohort, ScanCohort).by_patient
    return [MRI.ready_findings(folder_name(patient)) for patient in sorted(patients)]


rule mri_ready_patient:
    """Search one of the study's patients with the ready model, as `breastcad predict` would."""
    input:
        MRI.record("{patient}"),
    output:
        directory(MRI.ready_findings("{patient}")),
    log:
        "logs/mri/baseline/{patient}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=4,
    params:
        preparation=settings.mri.preparation.plain(),
        model=ready_digest("mri"),
    script:
        "../workflow/scripts/mri/ready_patient.py"


rule mri_baseline:
    """Compare the first experiment with the ready model, on its test patients."""
    input:
        mri_ready_findings,
        MRI.experiment(settings.mri.experiment_names[0]).rows,
        MRI.cohort,
    output:
        MRI.baseline,
        MRI.baseline_terms,
    log:
        "logs/mri/baseline.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        experiment=settings.mri.experiment_names[0],
        scoring=settings.mri.scoring.plain(),
        seed=settings.seed,
    script:
        "../workflow/scripts/mri/baseline.py"


def mammography_ready_findings(wildcards):
    """None are needed where the study's own regions are those that the ready model would find."""
    with refusing():
        if has_ready_regions(MAMMOGRAPHY_SETTINGS.subtraction, READY_MODELS["mammography"]):
            return []
    cases = indexed(checkpoints.mammography_cohort, PairCohort).cases
    return [MAMMOGRAPHY.ready_findings(case.name) for case in cases if case.was_read]


rule mammography_ready_pair:
    """Find one image's regions by the ready model's settings, where the study's differ."""
    input:
        manifest=MAMMOGRAPHY.manifest("{pair}"),
    output:
        directory(MAMMOGRAPHY.ready_findings("{pair}")),
    log:
        "logs/mammography/baseline/{pair}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=1,
    params:
        model=ready_digest("mammography"),
    script:
        "../workflow/scripts/mammography/ready_pair.py"


rule mammography_baseline:
    """Compare the study with the ready model, on its test patients."""
    input:
        rules.mammography_score.output,
        MAMMOGRAPHY.cohort,
        searched=mammography_ready_findings,
    output:
        MAMMOGRAPHY.baseline,
        MAMMOGRAPHY.baseline_terms,
    log:
        "logs/mammography/baseline.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        classification=settings.mammography.classification.plain(),
        model=ready_digest("mammography"),
        seed=settings.seed,
    script:
        "../workflow/scripts/mammography/baseline.py"
