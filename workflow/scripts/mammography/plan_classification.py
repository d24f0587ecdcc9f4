from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.index.manifest import PairCohort
    from breastcad.mammography.study.folds.sources import job_settings, starting_model
    from breastcad.mammography.study.reruns.plans import classification_plan
    from breastcad.models.cache import CachedResult
    from breastcad.models.study_record import record_study
    from breastcad.settings.mammography import Mammography

    patients = PairCohort.read(MAMMOGRAPHY.cohort).used
    record_study(MAMMOGRAPHY, patients, snakemake.config["defaults"] == "latest")
    settings = Mammography(**snakemake.params.settings)
    cached = CachedResult(
        MAMMOGRAPHY.cached_scores(snakemake.wildcards.job, snakemake.wildcards.jobs)
    )
    start = starting_model(job_settings(MAMMOGRAPHY, snakemake.config))
    searched = list(map(Path, snakemake.input.searched))
    cached.validate(
        classification_plan(MAMMOGRAPHY, settings, snakemake.params.seed, start, searched)
    )
