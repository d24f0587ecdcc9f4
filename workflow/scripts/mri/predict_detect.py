from pathlib import Path

from breastcad.learning import exiting_at_once
from breastcad.runtime.cluster import gpus_asked
from breastcad.runtime.jobs import running

with exiting_at_once(), running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.learning.devices import find_gpus
    from breastcad.mri.study.prediction import predict

    find_gpus(gpus_asked(snakemake.resources), snakemake.resources.require_gpus)
    model, batch = Path(snakemake.input.model), Path(snakemake.output.batch)
    predict(model, MRI, snakemake.params.patients, batch)
