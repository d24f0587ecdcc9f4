"""The ready detector's settings, and its training."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from breastcad.cohort.paths import fold_name
from breastcad.detector.records import Example, Records, write_records
from breastcad.io.png import encode_png
from breastcad.models.card import ModelCard
from breastcad.mri.ready.collages import SIDE_PX, Collages
from breastcad.mri.ready.crops import PIXEL_MM, Crop, training_crops
from breastcad.mri.study.fine_tune import PUBLIC_PATIENTS
from breastcad.settings.detector import Augmentation, Detector, Training
from breastcad.settings.mri import Mri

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
    steps=12000,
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


def train_ready_model(table: Path, out: Path) -> None:
    """Write the model `out/mri`. After an interruption, it resumes from a checkpoint in `out`."""
    from breastcad.detector.conversion import write_lite_copy
    from breastcad.detector.training.loop import TrainingPlan, train
    from breastcad.learning.devices import Devices

    crops, work, model = training_crops(table), out / "training", out / "mri"
    _write_collages(crops, work / "records")
    plan = TrainingPlan(Records.read(work / "records"), DETECTOR, TRAINING, SEED)
    train(plan, Devices(["CPU:0"]), work / "model", work / "tensorboard")
    shutil.copytree(work / "model", model / fold_name(1), dirs_exist_ok=True)
    write_lite_copy(model / fold_name(1), DETECTOR)
    shutil.rmtree(work)
    describe(model, {crop.patient for crop in crops})


def describe(model: Path, patients: Collection[str]) -> None:
    """Write the cards. The patients are public, and are listed so that none is ever scored."""
    card = ModelCard(
        modality="mri",
        settings=Mri(detector=DETECTOR, training=TRAINING).method("default"),
        threshold=THRESHOLD,
        training_patients=len(patients),
        seen=[],
    )
    for folder in (model, model / fold_name(1)):
        card.write(folder)
    # Collections that repackage these patients write their IDs with underscores, all as I-SPY's.
    spellings = {name.replace("ACRIN-6698", "ISPY2").replace("-", "_") for name in patients}
    names = sorted({*patients, *spellings})
    (model / fold_name(1) / PUBLIC_PATIENTS).write_text("".join(f"{name}\n" for name in names))


def _write_collages(crops: Sequence[Crop], records: Path) -> None:
    collages, examples = Collages(crops), []
    with TemporaryDirectory() as folder:
        for number in range(COLLAGES):
            image, boxes = collages.draw(np.random.default_rng([SEED, number]))
            png = Path(folder, f"{number}.png")
            png.write_bytes(encode_png(image))
            rectangles = [tuple(box) for box in boxes]
            examples.append(Example(png, rectangles, SIDE_PX * PIXEL_MM))
        write_records(examples, records)
