from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI, RESULTS, ReportPaths
    from breastcad.mri.study.experiment import score_experiment
    from breastcad.mri.study.reruns.plans import remove_other_folds
    from breastcad.settings.run import check

    table = check(snakemake.config).mri.patients
    score_experiment(
        MRI.experiment(snakemake.wildcards.experiment),
        table,
        snakemake.params.seed,
        snakemake.params.columns,
    )
    remove_other_folds(MRI.experiment(snakemake.wildcards.experiment))
    ReportPaths(RESULTS).discard()
