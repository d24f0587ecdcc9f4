from pathlib import Path

from breastcad.learning import exiting_at_once
from breastcad.runtime.cluster import gpus_asked
from breastcad.runtime.jobs import running

with exiting_at_once(), running(snakemake):
    from breastcad.learning.devices import find_gpus
    from breastcad.mammography.ready.networks import train_mass_network, write_change_network
    from breastcad.settings.study.ready_models import ReadyMammography

    gpus, out = find_gpus(gpus_asked(snakemake.resources)), Path(snakemake.output[0])
    train = write_change_network if out.suffix else train_mass_network
    train(ReadyMammography(**snakemake.params.settings), gpus, snakemake.threads, out)
