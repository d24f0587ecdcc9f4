from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.mri.study.prediction import predict

    model, batch = Path(snakemake.input.model), Path(snakemake.output.batch)
    predict(model, MRI, snakemake.params.patients, batch)
