from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.folds import read_splits
    from breastcad.cohort.paths import MRI
    from breastcad.io.locks import holding
    from breastcad.models.ready import keep_ready_model
    from breastcad.mri.prepare.scan import ScanCohort
    from breastcad.mri.study.fine_tune import (
        earlier_detectors,
        saved_detectors,
        with_starting_detector,
    )
    from breastcad.mri.study.training_data import fold_patients
    from breastcad.settings.run import check
    from breastcad.settings.training import READY

    cohort = ScanCohort.read(snakemake.input.cohort)
    fold = read_splits(Path(snakemake.input.splits))[int(snakemake.wildcards.fold)]
    settings = check(snakemake.config)
    start = settings.mri.experiment(snakemake.wildcards.experiment).training.start_from
    detectors = earlier_detectors(start) if start and start != READY else []
    if start == READY:
        latest = settings.defaults == "latest"
        with holding(MRI.study_lock):
            keep_ready_model(MRI, latest)
        detectors = saved_detectors(MRI.ready) if latest else earlier_detectors(READY)
    patients = fold_patients(cohort, fold)
    (with_starting_detector(patients, cohort, detectors) if detectors else patients).write(
        snakemake.output[0]
    )
