from pathlib import Path

from breastcad.learning import exiting_at_once
from breastcad.runtime.cluster import gpus_asked
from breastcad.runtime.jobs import running

with exiting_at_once(), running(snakemake):
    from breastcad.learning.devices import find_gpus, training_devices
    from breastcad.mri.ready.recipe import TRAINING, train_chest_network, train_ready_model
    from breastcad.settings.run import ReadyMri

    gpus = find_gpus(gpus_asked(snakemake.resources))
    devices = training_devices(gpus, TRAINING, snakemake.threads, cpu_bfloat16=True)
    given, board = ReadyMri(**snakemake.params.settings), Path(snakemake.log[0]).parent
    model, chest = Path(snakemake.output.model), Path(snakemake.output.chest)
    train_ready_model(given.crops, given.scans, given.steps, devices, model, board / "detector")
    train_chest_network(given.scans, given.chest_steps, devices, chest, board / "chest")
