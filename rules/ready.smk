# The target `ready_models`: the models that ship in the package, built from tables.

from breastcad.cohort.paths import BUILT_MODELS

BUILT = settings.ready_models


def beside(table):
    """A parameter that changes with a table, and with the images in its folder."""
    return watched(lambda: list_files(table.parent) if table else [])


rule mri_ready_model:
    """Train the ready MRI detector, going on from its checkpoint if there is one."""
    input:
        BUILT.mri.crops or [],
    output:
        model=directory(BUILT_MODELS / "mri"),
    log:
        "logs/ready_models/mri/train.log",
    conda:
        GPU_ENVIRONMENT
    resources:
        mem_mb=8000,
        runtime=240,
    params:
        settings=BUILT.mri.plain(),
        images=beside(BUILT.mri.crops),
    script:
        "../workflow/scripts/mri/ready_model.py"


def built_models(wildcards):
    models = [*rules.mri_ready_model.output] if BUILT.mri.crops else []
    with refusing():
        if not models:
            raise InputError(
                "ready_models names no table. Add `--configfile config/ready_models.yaml`."
            )
    return models


rule ready_models:
    input:
        built_models,
