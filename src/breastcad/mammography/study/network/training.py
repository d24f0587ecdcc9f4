"""The training loop. A batch depends only on the seed and the step, so a run resumes exactly."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras

from breastcad.io.files import write_if_changed
from breastcad.mammography.prepare.network.scoring import MassNetwork
from breastcad.mammography.study.network.architecture import (
    MAPS,
    SCORES,
    Tensors,
    build_classifier,
    build_detector,
    export,
)
from breastcad.mammography.study.network.crops import CropSampler, CropTargets
from breastcad.mammography.study.network.images import TrainingImage, common_labels
from breastcad.mammography.study.network.windows import (
    PIXEL_MM,
    FalseDetection,
    Targets,
    WindowSampler,
    hard_negatives,
)

BATCH = 16
LEARNING_RATE = 2e-3
WARM_UP = 0.04
WEIGHT_DECAY = 0.05
PHASES = ((0.3, 96), (0.6, 96), (0.88, 96), (1.0, 160))
"""The share of the steps at which each phase ends, and its windows' side. Small windows show more
masses for the same cost. The last ones are large, since a whole image has no padding near a mass.
"""
MINED_PHASES = (1, 2)
"""Before these, the network searches its training images for hard negatives."""
LOSS_WEIGHTS = {"negative": 0.3, "suspicious": 0.5, "size": 0.5, "labels": 2.0}
CHECKPOINT_SECONDS = 30

log = logging.getLogger(__name__)


def train_detector(
    images: Sequence[TrainingImage], imagenet: Tensors, steps: int, seed: int, folder: Path
) -> keras.Model:
    """Train one detector, from the checkpoint in `folder` if there is one."""
    keras.utils.set_random_seed(seed)
    labels = common_labels(images)
    trainer = _NetworkTrainer(build_detector(imagenet, len(labels)), detector_loss, steps, folder)
    negatives: list[FalseDetection] = []
    for phase, (end, side) in enumerate(PHASES):
        if trainer.step < round(end * steps):
            if phase >= MINED_PHASES[0]:
                latest = max(each for each in MINED_PHASES if each <= phase)
                negatives = mined([trainer.network], images, folder / f"negatives-{latest}.json")
            trainer.run(WindowSampler(images, labels, side, negatives), round(end * steps), seed)
    return trainer.network


def train_classifier(
    sampler: CropSampler, imagenet: Tensors, steps: int, seed: int, folder: Path
) -> keras.Model:
    """Train one classifier, from the checkpoint in `folder` if there is one."""
    keras.utils.set_random_seed(seed)
    network = build_classifier(imagenet, len(sampler.labels))
    _NetworkTrainer(network, classifier_loss, steps, folder).run(sampler, steps, seed)
    return network


def detector_loss(maps: Any, targets: Targets) -> Any:
    """Per window. Negative cells take the focal loss (Lin et al., ICCV 2017)."""
    cross_entropy = tf.nn.sigmoid_cross_entropy_with_logits
    mass, suspicious, size = tf.unstack(maps[..., :MAPS], MAPS, axis=-1)
    labels = tf.reduce_sum(cross_entropy(targets.labels, maps[..., MAPS:]), -1)
    at_masses = (
        tf.nn.softplus(-mass)
        + LOSS_WEIGHTS["suspicious"] * cross_entropy(targets.suspicious, suspicious)
        + LOSS_WEIGHTS["size"] * abs(targets.size - size)
        + LOSS_WEIGHTS["labels"] * labels / max(targets.labels.shape[-1], 1)
    )
    elsewhere = LOSS_WEIGHTS["negative"] * tf.sigmoid(mass) ** 2 * tf.nn.softplus(mass)
    return tf.reduce_sum(targets.positive * at_masses + targets.negative * elsewhere) / BATCH


def classifier_loss(logits: Any, targets: CropTargets) -> Any:
    cross_entropy = tf.nn.sigmoid_cross_entropy_with_logits
    labels = tf.reduce_sum(cross_entropy(targets.labels, logits[:, SCORES:]), -1)
    labels *= LOSS_WEIGHTS["labels"] / max(targets.labels.shape[-1], 1)
    of_masses = cross_entropy(targets.suspicious, logits[:, 1]) + labels
    return tf.reduce_mean(cross_entropy(targets.mass, logits[:, 0]) + targets.mass * of_masses)


def mined(
    detectors: Sequence[keras.Model], images: Sequence[TrainingImage], path: Path
) -> list[FalseDetection]:
    """The detectors' hard negatives, which are kept in `path`."""
    if not path.exists():
        log.info("Searching the training images for hard negatives")
        negatives = hard_negatives(MassNetwork(export(detectors), PIXEL_MM), images)
        write_if_changed(path, json.dumps(negatives))
    return [FalseDetection(*row) for row in json.loads(path.read_bytes())]


class _NetworkTrainer:
    def __init__(
        self, network: keras.Model, loss: Callable[[Any, Any], Any], steps: int, folder: Path
    ) -> None:
        warm_up = round(WARM_UP * steps)
        schedule = keras.optimizers.schedules.CosineDecay(
            LEARNING_RATE / 20, steps - warm_up, 0.01, None, LEARNING_RATE, max(warm_up, 1)
        )
        self.network, self.loss, self.steps = network, loss, steps
        self.optimizer = keras.optimizers.AdamW(schedule, WEIGHT_DECAY, jit_compile=False)
        self.optimizer.build(network.trainable_variables)
        state = tf.train.Checkpoint(network=network, optimizer=self.optimizer)
        self.checkpoints = tf.train.CheckpointManager(state, folder / "checkpoints", max_to_keep=1)
        self.checkpoints.restore_or_initialize()
        self._step = tf.function(self._update, autograph=False)

    @property
    def step(self) -> int:
        return int(self.optimizer.iterations)

    def run(self, sampler: WindowSampler | CropSampler, until: int, seed: int) -> None:
        losses, saved = [], time.monotonic()
        for step in range(self.step, until):
            batch = sampler.batch(BATCH, np.random.default_rng([seed, step]))
            losses.append(float(self._step(*batch)))
            if step + 1 == until or time.monotonic() - saved > CHECKPOINT_SECONDS:
                self.checkpoints.save()
                log.info("Step %d of %d: loss %.3f", step + 1, self.steps, np.mean(losses))
                losses, saved = [], time.monotonic()

    def _update(self, windows: Any, targets: Any) -> Any:
        with tf.GradientTape() as tape:
            value = self.loss(self.network(windows, training=True), targets)
        tf.debugging.check_numerics(value, "The loss")
        weights = self.network.trainable_variables
        self.optimizer.apply_gradients(zip(tape.gradient(value, weights), weights, strict=True))
        return value
