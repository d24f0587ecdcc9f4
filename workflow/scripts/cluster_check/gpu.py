from pathlib import Path

from breastcad.learning import exiting_at_once
from breastcad.runtime.cluster import gpus_asked
from breastcad.runtime.jobs import running

with exiting_at_once(), running(snakemake):
    from breastcad.cli.cluster_check import check_gpu_node
    from breastcad.learning.devices import find_gpus
    from breastcad.settings.run import check

    gpus = find_gpus(gpus_asked(snakemake.resources), snakemake.resources.require_gpus)
    weights = next(map(Path, snakemake.input.weights), None)
    output = Path(snakemake.output[0])
    settings = check(snakemake.config).mri
    output.write_text(
        check_gpu_node(
            settings, snakemake.params.patients, gpus, weights, output.parent, snakemake.threads
        )
    )
