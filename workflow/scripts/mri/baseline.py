from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI, RESULTS, ReportPaths
    from breastcad.models.ready import ready_model
    from breastcad.mri.study.baseline import compare_with_ready
    from breastcad.settings.mri import Scoring

    ReportPaths(RESULTS).discard()
    params = snakemake.params
    model = ready_model(MRI, snakemake.config["defaults"] == "latest")
    experiment = MRI.experiment(params.experiment)
    compare_with_ready(model, MRI, experiment, Scoring(**params.scoring), params.seed)
