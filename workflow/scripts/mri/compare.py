from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.mri.study.comparison import compare_experiments
    from breastcad.settings.run import check

    table = check(snakemake.config).mri.patients
    params = snakemake.params
    compare_experiments(
        MRI, dict(params.funnelled), table, params.false_per_scan, params.seed, params.columns
    )
