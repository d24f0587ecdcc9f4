"""This module briefly trains Faster R-CNN on generated images, to test a node and time it."""

from pathlib import Path

import numpy as np

from breastcad.detector.inference import detect
from breastcad.detector.loading import load
from breastcad.detector.records import Example, Records, write_records
from breastcad.detector.saving import save_model
from breastcad.detector.training.loop import TrainingPlan
from breastcad.io.png import decode_png, encode_png
from breastcad.learning.devices import Devices
from breastcad.learning.rehearsal import rehearse_training
from breastcad.settings.detector import Detector, Training

IMAGES = 64
IMAGE_PX = 448
LESION_PX = 32


def rehearse(
    detector: Detector, training: Training, weights: Path | None, devices: Devices, folder: Path
) -> float:
    """Train, save a checkpoint, resume from it, save the model and detect with it.

    Return the images trained on per second. The length of `training` sets only the learning rate.
    """
    examples = _generated_examples(folder)
    write_records(examples, folder / "records")
    plan = TrainingPlan(Records.read(folder / "records"), detector, training, 0, weights)
    trainer, speed = rehearse_training(plan.task(devices.xla), plan.batches, devices, folder)
    save_model(trainer.weights(), detector, folder / "model")
    for found in detect(load(folder / "model"), [decode_png(examples[0].png.read_bytes())]):
        if not np.isfinite(found.boxes).all():
            raise RuntimeError("The saved detector gives boxes that are not finite.")
    return speed


def _generated_examples(folder: Path) -> list[Example]:
    """Write images of noise with one bright square each, and return them as examples.

    Noise takes at least as long to decode as a real slice.
    """
    random = np.random.default_rng(0)
    examples = []
    for number in range(IMAGES):
        pixels = random.integers(0, 64, (IMAGE_PX, IMAGE_PX, 3), np.uint8)
        top, left = random.integers(0, IMAGE_PX - LESION_PX, 2).tolist()
        pixels[top : top + LESION_PX, left : left + LESION_PX] += 160
        png = folder / f"{number}.png"
        png.write_bytes(encode_png(pixels))
        examples.append(Example(png, [(top, left, top + LESION_PX, left + LESION_PX)]))
    return examples
