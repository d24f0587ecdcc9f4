from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.learning.weights import fetch_weights

    folder = snakemake.params.folder
    fetch_weights(snakemake.params.backbone, folder and Path(folder), Path(snakemake.output[0]))
