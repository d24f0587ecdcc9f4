import os

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.classification.training import NETWORK_ENVIRONMENT
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.study.held_out import write_folds
    from breastcad.mammography.study.run import StudyRun
    from breastcad.models.cache import CachedResult
    from breastcad.settings.nested import merged

    os.environ.update(NETWORK_ENVIRONMENT)
    job, jobs = int(snakemake.wildcards.job), int(snakemake.wildcards.jobs)

    def classify(plan, folder):
        config = merged(snakemake.config, {"mammography": plan.settings, "seed": plan.seed})
        folds = StudyRun.of(MAMMOGRAPHY, config).cross_validate(job, jobs)
        write_folds(folder / MAMMOGRAPHY.held_out(job, jobs).name, list(folds))

    CachedResult(MAMMOGRAPHY.cached_scores(job, jobs)).make(classify)
