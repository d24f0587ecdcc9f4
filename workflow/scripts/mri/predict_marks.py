from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.mri.study.prediction import mark_cohort
    from breastcad.settings.mri_preparation import MriInput
    from breastcad.settings.run import check

    model = check(snakemake.config).predict_with
    mark_cohort(model, MRI, MriInput(**snakemake.params.settings))
