"""This module trains a U-Net on a sampler's windows, and saves it for LiteRT."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras

from breastcad.cohort.paths import LITE_DETECTOR
from breastcad.errors import InputError
from breastcad.learning.devices import Devices
from breastcad.learning.export import export
from breastcad.learning.inputs import sampled
from breastcad.learning.pool import Sampler
from breastcad.learning.trainer import Task, Trainer
from breastcad.mri.tissue.chest import SIGNATURE
from breastcad.mri.unet.network import lesion_network

WEIGHTS = "variables/weights.npz"
WEIGHT_DECAY = 0.03


def trained(
    task: Task, sampler: Sampler, devices: Devices, checkpoints: Path, board: Path
) -> Trainer:
    """Train a task to its last step with `WEIGHT_DECAY`, and return the trainer.

    Training resumes from the folder `checkpoints`, and TensorBoard's events go to `board`.
    """
    trainer = Trainer(replace(task, weight_decay=WEIGHT_DECAY), devices, checkpoints, board)
    trainer.train_until(task.steps, sampled(sampler))
    return trainer


def for_litert(network: tf_keras.Model) -> bytes:
    """Convert a U-Net to a LiteRT file that takes one slice at a time, of variable size."""
    images = tf.TensorSpec((1, None, None, network.input_shape[-1]), name="images")
    return export({SIGNATURE: (lambda images: {"logits": network(images)}, [images])})


def save_detector(trainer: Trainer, model: Path) -> None:
    """Write the lesion network for LiteRT, its weights for fine-tuning, and its history."""
    (model / WEIGHTS).parent.mkdir(parents=True, exist_ok=True)
    np.savez(model / WEIGHTS, *trainer.weights())
    (model / LITE_DETECTOR).write_bytes(for_litert(trainer.trained_network()))
    trainer.write_history(model / "history.csv")


def starting_network(earlier: Path | None) -> tf_keras.Model:
    """Build the lesion network, with the weights of the `earlier` detector if there is one."""
    network = lesion_network()
    if earlier:
        if not (earlier / WEIGHTS).exists():
            raise InputError(
                f"The detector in {earlier} is not a U-Net. To fine-tune it, use the detector "
                "settings that it was trained with, which its model.json lists."
            )
        with np.load(earlier / WEIGHTS) as weights:
            network.set_weights(list(weights.values()))
    return network
