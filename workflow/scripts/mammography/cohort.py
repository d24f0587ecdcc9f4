from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.prepare.cohort import write_cohort

    write_cohort(MAMMOGRAPHY, snakemake.params.subtraction, bool(snakemake.config["predict_with"]))
