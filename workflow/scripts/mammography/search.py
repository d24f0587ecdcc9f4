from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.study.folds.search import search_held_out
    from breastcad.mammography.study.folds.sources import job_settings

    subtraction = job_settings(MAMMOGRAPHY, snakemake.config).subtraction
    search_held_out(MAMMOGRAPHY, MAMMOGRAPHY.network(snakemake.wildcards.network), subtraction)
