from pathlib import Path

from breastcad.learning import exiting_at_once
from breastcad.runtime.cluster import gpus_asked
from breastcad.runtime.jobs import running

with exiting_at_once(), running(snakemake):
    from breastcad.cli.cluster_check import check_mammography_node
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.learning.devices import find_gpus
    from breastcad.mammography.study.folds.sources import job_settings, starting_weights

    gpus = find_gpus(gpus_asked(snakemake.resources), snakemake.resources.require_gpus)
    training = job_settings(MAMMOGRAPHY, snakemake.config).training
    start, output = starting_weights(training, MAMMOGRAPHY), Path(snakemake.output[0])
    output.write_text(
        check_mammography_node(training, gpus, start, output.parent, snakemake.threads)
    )
