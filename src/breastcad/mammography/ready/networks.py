"""This module trains the ready model's networks. Each resumes from any checkpoints that it has."""

from pathlib import Path

from breastcad.io.files import replacing, replacing_folder
from breastcad.learning.devices import Gpu, training_devices
from breastcad.learning.weights import pinned_weights
from breastcad.mammography.ready.change_network import train_change_network
from breastcad.mammography.ready.material import read_material
from breastcad.mammography.ready.sources import indexed
from breastcad.mammography.study.network.samples import SampleList
from breastcad.mammography.study.network.training import CoarseStart, NetworkRun
from breastcad.settings.study.mass_training import MassTraining
from breastcad.settings.study.ready_models import ReadyMammography

SEED = 1
TRAINING = MassTraining(start_weight=0, checkpoint_seconds=60)


def train_mass_network(settings: ReadyMammography, gpus: list[Gpu], cores: int, out: Path) -> None:
    """Train the mass network on the first source, fine-tune it on all, and write it to `out`.

    The first run starts from ImageNet's weights, and is skipped if `settings.start_from` is set.
    The second run adds the coarse detector.
    """
    devices = training_devices(gpus, TRAINING, cores)
    work = out.with_name(f"{out.name}-work")
    samples = [source.training_samples() for source in indexed(settings.sources, work)]

    def train(
        sources: int, start: Path, folder: Path, coarse: CoarseStart | None, **steps: int
    ) -> None:
        chosen = SampleList(samples=[sample for each in samples[:sources] for sample in each])
        training, scratch = TRAINING.model_copy(update=steps), work / f"{folder.name}-training"
        board = work / "tensorboard"
        with replacing_folder(folder) as draft:
            NetworkRun(chosen, training, SEED, start, devices, scratch, board, coarse).write(draft)

    if not (first := settings.start_from):
        first = work / "first"
        train(1, pinned_weights("efficientnet_b0"), first, None, steps=settings.first_steps)
    # On a CPU, bfloat16 speeds up ResNet's convolutions by half, but not depthwise ones.
    for_resnet = training_devices(gpus, TRAINING, cores, cpu_bfloat16=True)
    coarse = CoarseStart(pinned_weights("resnet18"), settings.coarse_steps, for_resnet)
    steps = {"steps": settings.steps, "classifier_steps": settings.classifier_steps}
    train(len(samples), first, out, coarse, **steps)


def write_change_network(
    settings: ReadyMammography, gpus: list[Gpu], cores: int, out: Path
) -> None:
    """Train the change network on the sources' training women, and write it to the file `out`."""
    devices, work = training_devices(gpus, TRAINING, cores), out.with_name(f"{out.stem}-work")
    material = read_material(each.training_pairs() for each in indexed(settings.sources, work))
    with replacing(out) as draft:
        draft.write_bytes(train_change_network(material, settings.change_examples, devices, work))
