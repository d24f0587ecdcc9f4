# The target `ready_models`: the models that ship in the package, built from tables.

from breastcad.cohort.paths import BUILT_MODELS

BUILT = settings.ready_models


def beside(table):
    """A parameter that changes with a table, and with the images in its folder."""
    return watched(lambda: list_files(table.parent) if table else [])


rule mri_ready_model:
    """Train the ready MRI detector and the chest network, going on from any checkpoints."""
    output:
        model=directory(BUILT_MODELS / "mri"),
        chest=BUILT_MODELS / "chest.tflite",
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
        scans=contents(BUILT.mri.scans),
    script:
        "../workflow/scripts/mri/ready_model.py"


MAMMOGRAPHY_PARTS = BUILT_MODELS / "mammography-parts"


def sources_of(*kinds):
    """A parameter that changes with the tables and images of some kinds of source."""
    tables = [each.pairs for kind in kinds for each in getattr(BUILT.mammography, kind).values()]
    return watched(lambda: (file for table in tables for file in list_files(table.parent)))


rule mammography_ready_network:
    """Train the ready mass network, going on from its checkpoints if there are any."""
    output:
        directory(MAMMOGRAPHY_PARTS / "network"),
    log:
        "logs/ready_models/mammography/network.log",
    conda:
        GPU_ENVIRONMENT
    resources:
        mem_mb=8000,
        runtime=240,
    params:
        settings=BUILT.mammography.model_dump(mode="json", exclude={"reference", "change_examples"}),
        images=sources_of("sources"),
    script:
        "../workflow/scripts/mammography/ready_network.py"


rule mammography_ready_change:
    """Train the ready change network, on visits that are simulated from the same sources."""
    output:
        MAMMOGRAPHY_PARTS / "change.tflite",
    log:
        "logs/ready_models/mammography/change.log",
    conda:
        GPU_ENVIRONMENT
    resources:
        mem_mb=8000,
        runtime=240,
    params:
        settings=BUILT.mammography.plain("sources", "change_examples"),
        images=sources_of("sources"),
    script:
        "../workflow/scripts/mammography/ready_network.py"


rule mammography_ready_model:
    """Fit the ready rounds and set their thresholds, on women whom the networks never saw."""
    input:
        network=rules.mammography_ready_network.output,
        change=rules.mammography_ready_change.output,
    output:
        model=directory(BUILT_MODELS / "mammography"),
        figures=BUILT_MODELS / "mammography.csv",
    log:
        "logs/ready_models/mammography/model.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        settings=BUILT.mammography.plain("sources", "reference"),
        images=sources_of("sources", "reference"),
    script:
        "../workflow/scripts/mammography/ready_model.py"


def built_models(wildcards):
    models = [*rules.mri_ready_model.output] if BUILT.mri.crops else []
    models += rules.mammography_ready_model.output if BUILT.mammography.sources else []
    with refusing():
        if not models:
            raise InputError(
                "ready_models names no table. Add `--configfile config/ready_models.yaml`."
            )
    return models


rule ready_models:
    input:
        built_models,
