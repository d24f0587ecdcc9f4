"""The ready detector's settings, and its training."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from breastcad.cohort.paths import fold_name
from breastcad.detector.records import Example, Records, write_records
from breastcad.io.png import encode_png
from breastcad.models.card import ModelCard
from breastcad.mri.ready.collages import SIDE_PX, Collages
from breastcad.mri.ready.crops import PIXEL_MM, Crop, training_crops
from breastcad.mri.study.fine_tune import PUBLIC_PATIENTS, network_checksums
from breastcad.settings.detector import Augmentation, Detector, Training
from breastcad.settings.mri import Mri
from breastcad.settings.run import ReadyMri

if TYPE_CHECKING:
    from breastcad.learning.devices import Devices

SEED = 0
COLLAGES = 5000
THRESHOLD = 0.27
"""Set on Duke's patients 001 and 153, as the model's card says."""
DETECTOR = Detector(
    backbone="small_resnet",
    input_px=320,
    pixel_mm=1.2,
    max_level=4,
    pyramid_channels=24,
    anchor_strides=3.0,
    anchor_scales=1,
    proposals=16,
    head_units=64,
)
TRAINING = Training(
    epochs=None,
    steps=ReadyMri().steps,
    batch_size=8,
    crop=0.3,
    learning_rate=0.003,
    pretrained=False,
    require_gpus=False,
    checkpoint_seconds=60,
    # The collages already vary the cancers' size and brightness.
    augmentation=Augmentation(
        rotate_90=0.5,
        brightness=0.01,
        contrast=(0.9, 1.1),
        channel_gain=(0.9, 1.1),
        mottle=0.2,
        zoom=(0.85, 1.15),
    ),
)


def train_ready_model(settings: ReadyMri, devices: "Devices", model: Path, board: Path) -> None:
    """Write the folder `model`. After an interruption, it resumes from a checkpoint beside it."""
    from breastcad.detector.training.loop import TrainingPlan, train

    assert settings.crops
    crops, work = training_crops(settings.crops), model.with_name(f".{model.name}-training")
    training = TRAINING.model_copy(update={"steps": settings.steps})
    shutil.rmtree(work / "records", ignore_errors=True)
    _write_collages(crops, min(COLLAGES, settings.steps * training.batch_size), work / "records")
    plan = TrainingPlan(Records.read(work / "records"), DETECTOR, training, SEED)
    train(plan, devices, work / "model", board)
    shutil.copytree(work / "model", model / fold_name(1), dirs_exist_ok=True)
    describe(model, {crop.patient for crop in crops}, training)
    shutil.rmtree(work)


def describe(model: Path, patients: Collection[str], training: Training) -> None:
    """Write the cards. The patients are public, and are listed so that none is ever scored."""
    card = ModelCard(
        modality="mri",
        settings=Mri(detector=DETECTOR, training=training).method("default"),
        threshold=THRESHOLD,
        training_patients=len(patients),
        seen=[],
    )
    card.write(model)
    networks = network_checksums(model / fold_name(1))
    card.model_copy(update={"networks": networks}).write(model / fold_name(1))
    # Collections that repackage these patients write their IDs with underscores, all as I-SPY's.
    spellings = {name.replace("ACRIN-6698", "ISPY2").replace("-", "_") for name in patients}
    names = sorted({*patients, *spellings})
    (model / fold_name(1) / PUBLIC_PATIENTS).write_text("".join(f"{name}\n" for name in names))


def _write_collages(crops: Sequence[Crop], count: int, records: Path) -> None:
    collages, examples = Collages(crops), []
    with TemporaryDirectory() as folder:
        for number in range(count):
            image, boxes = collages.draw(np.random.default_rng([SEED, number]))
            png = Path(folder, f"{number}.png")
            png.write_bytes(encode_png(image))
            rectangles = [tuple(box) for box in boxes]
            examples.append(Example(png, rectangles, SIDE_PX * PIXEL_MM))
        write_records(examples, records)
