# Each fold's mass network: its samples, its training, and its regions in the women held out.

from breastcad.cohort.folds import fold_numbers
from breastcad.cohort.paths import fold_name
from breastcad.mammography.study.refusals import refuse_untrainable
from breastcad.settings.training import WEIGHTS_FILE

MASS_TRAINING = MAMMOGRAPHY_SETTINGS.training
NETWORK = MAMMOGRAPHY.network("{network}")
MASS_IMAGENET = [MAMMOGRAPHY.imagenet] if MASS_TRAINING.starts_from_imagenet else []


wildcard_constraints:
    network=rf"fold-\d\d+|{MAMMOGRAPHY.FINAL}|{MAMMOGRAPHY.EVERYONE}",


def mammography_trainable(wildcards):
    """The cohort, unless the index shows that preparing it would be in vain."""
    with refusing():
        refuse_untrainable(mammography_indexed(), settings.mammography)
    return MAMMOGRAPHY.cohort


def searched_by_folds(wildcards):
    """The regions from each fold's network, if the study trains any."""
    if not MASS_TRAINING.steps:
        return []
    with refusing():
        numbers = fold_numbers(settings.mammography.schemes(1)[0], settings.mammography.split)
    return [MAMMOGRAPHY.network(fold_name(number)).pairs for number in numbers]


def women_to_deal(wildcards):
    """A network of everyone needs no registration, and so no cohort."""
    with refusing():
        if not MASS_TRAINING.steps:
            raise InputError("Training a mass network needs mammography.training.steps. Set it.")
    return [] if wildcards.network == MAMMOGRAPHY.EVERYONE else mammography_trainable(wildcards)


def own_mass_weights(wildcards):
    folder = MASS_TRAINING.weights_folder
    return [folder / WEIGHTS_FILE] if folder and (folder / WEIGHTS_FILE).exists() else []


rule mammography_weights:
    """Fetch the backbone's ImageNet weights, here, since compute nodes may have no internet."""
    output:
        MAMMOGRAPHY.imagenet,
    log:
        "logs/mammography/weights.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=30,
    params:
        backbone="efficientnet_b0",
        folder=lambda wildcards: MASS_TRAINING.plain()["weights_folder"],
        content=lambda wildcards: contents(*own_mass_weights(wildcards)),
    script:
        "../../workflow/scripts/weights.py"


rule mammography_samples:
    """Turn each image that was read into the network's channels, with what is known of it."""
    input:
        MAMMOGRAPHY.index,
    output:
        MAMMOGRAPHY.sample_list,
    log:
        "logs/mammography/samples.log",
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=8000,
        runtime=120,
    params:
        auxiliary=list(MASS_TRAINING.auxiliary),
        table=contents(settings.mammography.masses),
    script:
        "../../workflow/scripts/mammography/samples.py"


checkpoint mammography_plan_training:
    """Compare what a network would learn from with what it has learnt from."""
    input:
        women_to_deal,
        MAMMOGRAPHY.sample_list,
        MASS_IMAGENET,
    output:
        NETWORK.cached_network.plan,
        update(NETWORK.patients),
    log:
        "logs/mammography/networks/{network}/plan_training.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        settings=settings.mammography.plain("folds", "split") | MASS_TRAINING.method(),
        start=network_digest(MASS_TRAINING.start_from),
        table=contents(settings.mammography.split.table),
        seed=settings.seed,
    script:
        "../../workflow/scripts/mammography/plan_training.py"


rule mammography_train:
    """Train or fine-tune one mass network, going on from its checkpoints if there are any."""
    input:
        # Only a missing stamp file starts this job.
        ancient(NETWORK.cached_network.plan),
        ancient(NETWORK.patients),
        ancient(MAMMOGRAPHY.sample_list),
        ancient(MASS_IMAGENET),
    output:
        NETWORK.cached_network.stamp_file,
    log:
        "logs/mammography/networks/{network}/train.log",
    conda:
        GPU_ENVIRONMENT
    # On CPUs the network gains little from a second core, so folds run side by side.
    threads: lambda wildcards: 16 if gpus_of(rules.mammography_train) else 1
    resources:
        mem_mb=8000,
        runtime=240,
        require_gpus=int(MASS_TRAINING.require_gpus),
    script:
        "../../workflow/scripts/mammography/train.py"


rule mammography_fold_network:
    """Let a network be asked for by its path, without Snakemake ever deleting it."""
    input:
        NETWORK.cached_network.plan,
        NETWORK.cached_network.stamp_file,
    output:
        update(directory(NETWORK.network)),
    localrule: True
    shell:
        "test -d {output:q}"


rule mammography_search:
    """Find and measure the regions of the women whom a network did not train on."""
    input:
        NETWORK.cached_network.plan,
        NETWORK.cached_network.stamp_file,
        NETWORK.patients,
        MAMMOGRAPHY.cohort,
    output:
        directory(NETWORK.pairs),
    log:
        "logs/mammography/networks/{network}/search.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=240,
    script:
        "../../workflow/scripts/mammography/search.py"
