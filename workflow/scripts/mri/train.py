from pathlib import Path

from breastcad.learning import exiting_at_once
from breastcad.runtime.cluster import gpus_asked
from breastcad.runtime.jobs import running

with exiting_at_once(), running(snakemake):
    from breastcad.learning.devices import find_gpus, training_devices

    gpus = find_gpus(gpus_asked(snakemake.resources), snakemake.resources.require_gpus)

    from breastcad.cohort.paths import MRI
    from breastcad.models.cache import CachedResult
    from breastcad.mri.study.architectures.choice import architecture_of
    from breastcad.mri.study.architectures.interface import FoldTraining
    from breastcad.mri.study.training_data import FoldPatients
    from breastcad.settings.detector import Detector, Training

    fold = MRI.experiment(snakemake.wildcards.experiment).fold(snakemake.wildcards.fold)

    def train_fold(plan, folder):
        seconds = snakemake.resources.checkpoint_seconds
        earlier = FoldPatients.read(fold.patients).start_from
        training = FoldTraining(
            MRI,
            fold.records,
            Detector(**plan.settings["detector"]),
            Training(**plan.settings["training"], checkpoint_seconds=seconds),
            plan.seed,
            imagenet_weights=next(map(Path, snakemake.input.weights), None),
            earlier_model=earlier and Path(earlier),
        )
        board = Path(snakemake.log[0]).with_name("tensorboard")
        devices = training_devices(gpus, training.training, snakemake.threads)
        architecture_of(training.detector).train(training, devices, folder, board)

    CachedResult(fold.cached_model).make(train_fold)
