"""This module trains the small network that classifies interval change, on simulated visits."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras

from breastcad.learning.devices import Devices
from breastcad.learning.export import export
from breastcad.learning.inputs import sampled
from breastcad.learning.lite import checksum
from breastcad.learning.trainer import Task, Trainer
from breastcad.mammography.prepare.candidates.change import OUTCOMES
from breastcad.mammography.ready.material import Material
from breastcad.mammography.ready.visits import VisitExamples, VisitSimulator
from breastcad.settings.training import NetworkTraining

TRAINING = NetworkTraining(batch_size=64, learning_rate=4e-3, warmup=0.05)
EPOCHS = 14
WEIGHT_DECAY = 0.1
CONVOLUTIONS = ((32, 4, 2), (32, 3, 1), (64, 3, 2), (64, 3, 1), (96, 3, 2))
"""Each convolution is given by its output channels, kernel size and stride."""
UNITS = 64
SYMMETRIES = 8
"""The exported network averages its probabilities over all the rotations and flips of a square."""

log = logging.getLogger(__name__)


def train_change_network(material: Material, count: int, devices: Devices, work: Path) -> bytes:
    """Train on `count` simulated pairs of visits, and return the network as a LiteRT file."""
    log.info("Simulating %d pairs of visits", count)
    simulator = VisitSimulator(material, np.random.default_rng(0))
    examples = VisitExamples(
        *map(np.array, zip(*(simulator.example() for _ in range(count)), strict=True))
    )
    steps, key = EPOCHS * count // TRAINING.batch_size + 1, checksum(examples.features.tobytes())
    task = Task(partial(_build, examples), _loss, TRAINING, steps, 0, key, "adam", WEIGHT_DECAY)
    trainer = Trainer(task, devices, work / "checkpoints", work / "tensorboard")
    trainer.train_until(steps, sampled(examples))
    network = trainer.trained_network()

    def judge(views: tf.Tensor, features: tf.Tensor) -> dict[str, tf.Tensor]:
        turned = tf.stack([_turned(views, symmetry) for symmetry in range(SYMMETRIES)])
        logits = network([turned, tf.stack([features] * SYMMETRIES)])
        return {"probabilities": tf.reduce_mean(tf.nn.softmax(logits), 0)}

    inputs = {"views": examples.views, "features": examples.features}
    specs = [tf.TensorSpec(values.shape[1:], name=name) for name, values in inputs.items()]
    return export({"judge": (judge, specs)})


def _build(examples: VisitExamples) -> keras.Model:
    layers, features = keras.layers, examples.features
    inputs = [keras.Input(each.shape[1:]) for each in (examples.views, features)]
    x = inputs[0]
    for convolution in CONVOLUTIONS:
        x = layers.Conv2D(*convolution, padding="same", use_bias=False)(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
    scaled = layers.Normalization(mean=features.mean(0), variance=features.var(0))(inputs[1])
    parts = [layers.Dense(UNITS, "relu")(each) for each in (layers.Flatten()(x), scaled)]
    x = layers.Dense(UNITS, "relu")(layers.Concatenate()(parts))
    return keras.Model(inputs, layers.Dense(len(OUTCOMES), dtype="float32")(x))


def _loss(network: Callable[[Any], Any], batch: VisitExamples) -> Any:
    logits = network([batch.views, batch.features])
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(batch.outcomes, logits))


def _turned(views: tf.Tensor, symmetry: int) -> tf.Tensor:
    views = tf.transpose(views, (1, 0, 2)) if symmetry & 4 else views
    axes = [axis for axis in (0, 1) if symmetry & (axis + 1)]
    return tf.reverse(views, axes) if axes else views  # LiteRT crashes if axes is empty.
