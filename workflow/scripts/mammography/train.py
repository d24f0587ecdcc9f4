import shutil
from pathlib import Path

from breastcad.learning import exiting_at_once
from breastcad.runtime.cluster import gpus_asked
from breastcad.runtime.jobs import running

with exiting_at_once(), running(snakemake):
    from breastcad.learning.devices import find_gpus, training_devices

    gpus = find_gpus(gpus_asked(snakemake.resources), snakemake.resources.require_gpus)

    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.mammography.study.folds.plans import NetworkPatients
    from breastcad.mammography.study.folds.sources import job_settings, starting_weights
    from breastcad.mammography.study.network.samples import SampleList
    from breastcad.mammography.study.network.training import NetworkRun
    from breastcad.models.cache import CachedResult

    network = MAMMOGRAPHY.network(snakemake.wildcards.network)
    given = job_settings(MAMMOGRAPHY, snakemake.config).training

    def train(plan, folder):
        settings = type(given)(**given.plain() | plan.settings["training"])
        samples = SampleList.read(MAMMOGRAPHY.sample_list)
        NetworkRun(
            samples.among(NetworkPatients.read(network.patients).train),
            settings,
            plan.seed,
            starting_weights(given, MAMMOGRAPHY),
            training_devices(gpus, settings, snakemake.threads),
            network.checkpoints,
            Path(snakemake.log[0]).with_name("tensorboard"),
        ).write(folder)

    CachedResult(network.cached_network).make(train)
    shutil.rmtree(network.checkpoints, ignore_errors=True)
