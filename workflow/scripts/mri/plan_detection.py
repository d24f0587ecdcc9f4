from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.models.cache import CachedResult
    from breastcad.mri.study.reruns.plans import detection_plan

    fold = MRI.experiment(snakemake.wildcards.experiment).fold(snakemake.wildcards.fold)
    CachedResult(fold.cached_detections).validate(
        detection_plan(MRI, fold, snakemake.params.settings)
    )
