import os

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.classification.training import NETWORK_ENVIRONMENT
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.study.cross_validation import cross_validate
    from breastcad.mammography.study.dataset import RegionDataset
    from breastcad.mammography.study.held_out import write_folds
    from breastcad.models.kept import Kept
    from breastcad.settings.mammography import Mammography
    from breastcad.settings.nested import merged

    os.environ.update(NETWORK_ENVIRONMENT)
    job, jobs = int(snakemake.wildcards.job), int(snakemake.wildcards.jobs)

    def classify(plan, folder):
        split = {"split": {"table": snakemake.config["mammography"]["split"]["table"]}}
        settings = Mammography(**merged(plan.settings, split))
        study = RegionDataset.read(MAMMOGRAPHY, settings.subtraction.methods)
        folds = cross_validate(study, settings, plan.seed, job, jobs)
        write_folds(folder / MAMMOGRAPHY.held_out(job, jobs).name, list(folds))

    Kept(MAMMOGRAPHY.kept_scores(job, jobs)).make(classify)
