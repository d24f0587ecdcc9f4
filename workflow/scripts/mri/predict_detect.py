from contextlib import nullcontext
from pathlib import Path

from breastcad.learning import exiting_at_once
from breastcad.runtime.cluster import gpus_asked
from breastcad.runtime.jobs import running

in_batches = snakemake.params.in_batches
with exiting_at_once() if in_batches else nullcontext(), running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.learning.hardware import ONE_CORE, find_hardware
    from breastcad.mri.study.prediction import predict
    from breastcad.settings.run import check

    model = check(snakemake.config).predict_with
    gpus = gpus_asked(snakemake.resources), snakemake.resources.require_gpus
    hardware = find_hardware(*gpus, snakemake.threads) if in_batches else ONE_CORE
    batch = Path(snakemake.output.batch)
    predict(model, MRI, snakemake.params.patients, batch, hardware)
