from pathlib import Path

from breastcad.learning import exiting_at_once
from breastcad.runtime.cluster import gpus_asked
from breastcad.runtime.jobs import running

with exiting_at_once(), running(snakemake):
    from breastcad.learning.devices import find_gpus, training_devices
    from breastcad.mri.ready.recipe import TRAINING, train_ready_model
    from breastcad.settings.run import ReadyMri

    gpus = find_gpus(gpus_asked(snakemake.resources))
    train_ready_model(
        ReadyMri(**snakemake.params.settings),
        training_devices(gpus, TRAINING, snakemake.threads),
        Path(snakemake.output.model),
        Path(snakemake.log[0]).with_name("tensorboard"),
    )
