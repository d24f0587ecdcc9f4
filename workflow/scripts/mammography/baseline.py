from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY, RESULTS, ReportPaths
    from breastcad.mammography.study.baseline.comparison import compare_with_ready
    from breastcad.models.ready import ready_model
    from breastcad.settings.classification import Classification

    ReportPaths(RESULTS).discard()
    compare_with_ready(
        ready_model(MAMMOGRAPHY, snakemake.config["defaults"] == "latest"),
        MAMMOGRAPHY,
        list(map(Path, snakemake.input.searched)),
        Classification(**snakemake.params.classification),
        snakemake.params.seed,
    )
