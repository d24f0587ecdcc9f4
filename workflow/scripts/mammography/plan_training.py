from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.index.manifest import PairCohort
    from breastcad.mammography.study.folds.plans import network_patients, training_plan
    from breastcad.mammography.study.folds.sources import job_settings
    from breastcad.models.cache import CachedResult
    from breastcad.models.study_record import record_study

    name, seed = snakemake.wildcards.network, snakemake.params.seed
    settings, network = job_settings(MAMMOGRAPHY, snakemake.config), MAMMOGRAPHY.network(name)
    patients = network_patients(name, MAMMOGRAPHY, settings, seed)
    plan = training_plan(MAMMOGRAPHY, patients, settings, seed)
    if name != MAMMOGRAPHY.EVERYONE:
        cohort = PairCohort.read(MAMMOGRAPHY.cohort)
        record_study(MAMMOGRAPHY, cohort.used, snakemake.config["defaults"] == "latest")
    patients.write(network.patients)
    CachedResult(network.cached_network).validate(plan)
