# From each pair's two images to its regions and their features, and the cohort.

from breastcad.mammography.prepare.network.card import (
    change_network,
    network_folder,
    read_network_card,
)
from breastcad.mammography.study.folds.sources import starting_model, with_networks

with refusing():
    MAMMOGRAPHY_SETTINGS = with_networks(
        settings.mammography, MAMMOGRAPHY, settings.defaults == "latest"
    )


def network_digest(folder):
    with refusing():
        return folder and read_network_card(folder).weights_sha256


def subtraction_settings():
    """With checksums in place of the networks' path, so that other weights re-run a pair."""
    subtraction = MAMMOGRAPHY_SETTINGS.subtraction
    with refusing():
        change = subtraction.change != "contrast" and change_network(subtraction).sha256
    networks = network_folder(subtraction), starting_model(MAMMOGRAPHY_SETTINGS)
    return subtraction.plain() | {"network": [*map(network_digest, networks), change]}


def mammography_outcomes(wildcards):
    return [MAMMOGRAPHY.record(pair.name) for pair in mammography_indexed().cases]


rule mammography_subtract_pair:
    """Register one pair's prior, subtract it, and find and measure the regions."""
    input:
        manifest=MAMMOGRAPHY.manifest("{pair}"),
    output:
        outcome=MAMMOGRAPHY.record("{pair}"),
        features=MAMMOGRAPHY.prepared / "{pair}/features.csv",
    log:
        "logs/mammography/pairs/{pair}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        # At the images' own pixel size, as in paper.yaml, a pair costs many times more.
        mem_mb=1000 if settings.mammography.subtraction.pixel_mm else 3000,
        runtime=1 if settings.mammography.subtraction.pixel_mm else 5,
    params:
        subtraction=subtraction_settings(),
    script:
        "../../workflow/scripts/mammography/subtract_pair.py"


rule mammography_pair_file:
    """Let the files that only some pairs have be asked for by their paths."""
    input:
        MAMMOGRAPHY.record("{pair}"),
    output:
        update(MAMMOGRAPHY.prepared / r"{pair}/{name,\w+\.(png|h5)|outlines\.json}"),
    localrule: True
    shell:
        "test -f {output:q}"


rule mammography_excluded:
    """List the pairs, their marks, what was left out and what looks wrong."""
    input:
        index=MAMMOGRAPHY.index,
        outcomes=mammography_outcomes,
    output:
        excluded=MAMMOGRAPHY.excluded,
        warnings=MAMMOGRAPHY.warnings,
        pairs=MAMMOGRAPHY.pairs,
        marks=MAMMOGRAPHY.marks,
    log:
        "logs/mammography/excluded.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=10,
    script:
        "../../workflow/scripts/mammography/excluded.py"


# As a checkpoint, it spares the jobs after it whenever its output is unchanged.
checkpoint mammography_cohort:
    """Stand for all usable pairs in one small file, and stop the run if there is none."""
    input:
        rules.mammography_excluded.output,
        index=MAMMOGRAPHY.index,
        outcomes=mammography_outcomes,
    output:
        MAMMOGRAPHY.cohort,
    log:
        "logs/mammography/cohort.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=10,
    params:
        subtraction=subtraction_settings(),
    script:
        "../../workflow/scripts/mammography/cohort.py"
