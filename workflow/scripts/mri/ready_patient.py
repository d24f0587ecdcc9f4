from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.models.ready import ready_model
    from breastcad.mri.study.baseline import search_patient
    from breastcad.settings.mri_preparation import Preparation

    model = ready_model(MRI, snakemake.config["defaults"] == "latest")
    preparation = snakemake.params.preparation
    search_patient(model, MRI, snakemake.wildcards.patient, Preparation(**preparation))
