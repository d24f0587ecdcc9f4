from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.index.manifest import Pair
    from breastcad.mammography.study.baseline.comparison import search_with_ready
    from breastcad.models.ready import ready_model

    model = ready_model(MAMMOGRAPHY, snakemake.config["defaults"] == "latest")
    search_with_ready(Pair.read(snakemake.input.manifest), model, Path(snakemake.output[0]))
