"""This module holds the settings and training of the ready detector and of the chest network."""

import shutil
from collections.abc import Collection
from pathlib import Path

from breastcad.cohort.paths import fold_name
from breastcad.io.files import content_digest
from breastcad.learning.devices import Devices
from breastcad.learning.trainer import Task
from breastcad.models.card import ModelCard
from breastcad.mri.ready.chests import Chests
from breastcad.mri.ready.collages import Collages
from breastcad.mri.ready.crops import training_cancers
from breastcad.mri.ready.whole_scans import read_whole_scans
from breastcad.mri.study.fine_tune import PUBLIC_PATIENTS, network_checksums
from breastcad.mri.unet import network
from breastcad.mri.unet.training import for_litert, save_detector, trained
from breastcad.settings.detector import Detector, Training
from breastcad.settings.mri import Mri

SEED = 0
THRESHOLD = 0.7
"""This is the ready detector's threshold. The shipped model's README says how it was chosen."""
TRAINING = Training(
    epochs=None,
    steps=1,
    batch_size=32,
    learning_rate=0.004,
    pretrained=False,
    require_gpus=False,
    checkpoint_seconds=60,
)
CHEST_BATCH_SIZE = 16


def train_ready_model(
    crops: Path, scans: Path, steps: int, devices: Devices, model: Path, board: Path
) -> None:
    """Train the ready detector, and write it to the folder `model`.

    `crops` is the path of `crops.csv`, and `scans` is the folder of whole scans. TensorBoard's
    events go to `board`. An interrupted run resumes from a checkpoint beside `model`.
    """
    cancers, checkpoints = training_cancers(crops), model.with_name(f".{model.name}-training")
    training = TRAINING.model_copy(update={"steps": steps})
    key = content_digest(crops.parent, scans)
    task = Task(network.lesion_network, network.lesion_loss, training, steps, SEED, key)
    trainer = trained(task, Collages(cancers, read_whole_scans(scans)), devices, checkpoints, board)
    save_detector(trainer, model / fold_name(1))
    describe(model, {cancer.patient for cancer in cancers}, training)
    shutil.rmtree(checkpoints, ignore_errors=True)


def train_chest_network(scans: Path, steps: int, devices: Devices, file: Path, board: Path) -> None:
    """Train the chest network on the whole scans in `scans`, and write it to `file` for LiteRT."""
    checkpoints = file.with_name(f".{file.stem}-training")
    training = TRAINING.model_copy(update={"batch_size": CHEST_BATCH_SIZE})
    key = content_digest(scans)
    task = Task(network.chest_network, network.chest_loss, training, steps, SEED, key)
    trainer = trained(task, Chests(read_whole_scans(scans)), devices, checkpoints, board)
    file.write_bytes(for_litert(trainer.trained_network()))
    shutil.rmtree(checkpoints, ignore_errors=True)


def describe(model: Path, patients: Collection[str], training: Training) -> None:
    """Write the model's cards and the list of its training patients.

    The patients are from public data sets. They are listed so that the model is never scored on
    one.
    """
    card = ModelCard(
        modality="mri",
        settings=Mri(detector=Detector(architecture="unet"), training=training).method("default"),
        threshold=THRESHOLD,
        training_patients=len(patients),
        seen=[],
    )
    card.write(model)
    networks = network_checksums(model / fold_name(1))
    card.model_copy(update={"networks": networks}).write(model / fold_name(1))
    # Collections that repackage these patients write their IDs with underscores, and give
    # ACRIN-6698's patients the prefix ISPY2.
    spellings = {name.replace("ACRIN-6698", "ISPY2").replace("-", "_") for name in patients}
    names = sorted({*patients, *spellings})
    (model / fold_name(1) / PUBLIC_PATIENTS).write_text("".join(f"{name}\n" for name in names))
