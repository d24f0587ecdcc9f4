from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.study.prediction import write_prediction
    from breastcad.settings.run import check

    model = check(snakemake.config).predict_with
    seed = snakemake.params.seed if snakemake.output.scored else None
    write_prediction(MAMMOGRAPHY, model, snakemake.params.threshold, seed)
