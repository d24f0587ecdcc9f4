from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake) as terminal:
    from breastcad.cohort.paths import MRI
    from breastcad.models.cache import CachedResult
    from breastcad.models.study_record import record_study
    from breastcad.mri.prepare.scan import ScanCohort
    from breastcad.mri.study.reruns.plans import training_plan, verdict

    fold = MRI.experiment(snakemake.wildcards.experiment).fold(snakemake.wildcards.fold)
    record_study(MRI, ScanCohort.read(MRI.cohort).used, snakemake.config["defaults"] == "latest")
    imagenet = next(map(Path, snakemake.input.weights), None)
    plan = training_plan(fold, snakemake.params.settings, snakemake.params.seed, imagenet)
    print(verdict(fold, CachedResult(fold.cached_model).validate(plan)), file=terminal)
