"""Training one detector, in as many jobs as it takes."""

import hashlib
import logging
import shutil
import time
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras

from breastcad.detector.devices import Devices
from breastcad.detector.network import build_network, draw_uniformly
from breastcad.detector.records import Records
from breastcad.detector.saving import load_weights, save_model
from breastcad.detector.training.checkpoints import Checkpoints
from breastcad.detector.training.inputs import training_images
from breastcad.detector.training.progress import Progress
from breastcad.detector.training.step import build_optimizer, gradient_function, step_function
from breastcad.errors import InputError
from breastcad.runtime.cluster import note_progress
from breastcad.settings.detector import Detector, Training

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingPlan:
    """All that decides what a detector learns."""

    records: Records
    detector: Detector
    training: Training
    seed: int
    imagenet_weights: Path | None = None
    earlier_model: Path | None = None

    def key(self) -> str:
        """It changes with the settings and the data, and not with their location."""
        method = self.training.method()
        parts = (self.records.summary, self.detector, method, self.seed)
        digest = hashlib.sha256(repr(parts).encode())
        if self.imagenet_weights:
            digest.update(self.imagenet_weights.read_bytes())
        if self.earlier_model:
            # The index holds a checksum of every weight.
            digest.update((self.earlier_model / "variables/variables.index").read_bytes())
        return digest.hexdigest()[:16]


class Trainer:
    """A network in training, restored from the latest checkpoint if there is one."""

    def __init__(
        self, plan: TrainingPlan, devices: Devices, checkpoints: Path, board: Path
    ) -> None:
        self._plan = plan
        images = plan.records.summary.images
        self.total_steps = plan.training.total_steps(images)
        log.info(f"Training for {self.total_steps} steps on {images} images, on {devices}")
        keras.mixed_precision.set_global_policy(devices.precision)
        with tf.distribute.MirroredStrategy(devices.names).scope():
            self._network = network = initial_network(plan, devices.xla)
            optimizer = build_optimizer(plan.training, self.total_steps)
            gradients = gradient_function(network, plan.detector, devices.xla)
        self._checkpoints = Checkpoints(
            checkpoints, plan.key(), network=network, optimizer=optimizer
        )
        self.history = self._checkpoints.restore()
        self.step = self.history[-1].step if self.history else 0
        if self.step:
            log.info(f"Resuming from step {self.step}")
        else:
            shutil.rmtree(board, ignore_errors=True)
        batches = _batches(plan, network.distribute_strategy, self.step, devices.input_processes)
        self._take_step = step_function(network, gradients, optimizer, batches)
        self._progress = Progress(self.total_steps, plan.training.batch_size, board, self.history)

    def train_until(self, last_step: int) -> None:
        training, saved_at = self._plan.training, time.monotonic()
        while self.step < last_step:
            self.step += 1
            if not isfinite(loss := float(self._take_step())):
                raise InputError(
                    f"The loss is {loss} at step {self.step}: training has diverged. Lower the "
                    f"learning_rate from {training.learning_rate}, or lengthen its warmup."
                )
            due = time.monotonic() - saved_at >= training.checkpoint_seconds
            self._progress.count(self.step, loss, report_now=due or self.step == last_step)
            if due:
                self.save_checkpoint()
                saved_at = time.monotonic()

    def save_checkpoint(self) -> None:
        self._checkpoints.save(self.history)
        note_progress()
        log.info(f"Saved a checkpoint at step {self.step}")

    def save_model(self, folder: Path) -> None:
        save_model(self._network.get_weights(), self._plan.detector, folder)
        self._progress.write_history(folder / "history.csv")


def train(plan: TrainingPlan, devices: Devices, model: Path, board: Path) -> None:
    """Write the folder `model`, with checkpoints beside it until then, and `board`'s events."""
    checkpoints = model.with_name("checkpoints")
    trainer = Trainer(plan, devices, checkpoints, board)
    trainer.train_until(trainer.total_steps)
    trainer.save_model(model)
    shutil.rmtree(checkpoints, ignore_errors=True)


def initial_network(plan: TrainingPlan, xla: bool = False) -> keras.Model:
    keras.utils.set_random_seed(plan.seed % 2**32)
    network = build_network(plan.detector, plan.imagenet_weights, xla)
    if plan.earlier_model:
        load_weights(network, plan.earlier_model)
    elif plan.training.initialisation == "uniform":
        generator = np.random.default_rng(plan.seed)
        for part in network.layers:
            if not (part is network.backbone and plan.imagenet_weights):
                draw_uniformly(part, generator)
    return network


def _batches(
    plan: TrainingPlan, strategy: tf.distribute.Strategy, done: int, processes: int
) -> Any:
    size = plan.training.batch_size
    images = training_images(
        plan.records, plan.detector, plan.training, plan.seed, done * size, processes
    )
    batches = images.batch(size // strategy.num_replicas_in_sync, drop_remainder=True)
    batches = batches.prefetch(2 * strategy.num_replicas_in_sync)
    return iter(strategy.distribute_datasets_from_function(lambda _: batches))
