"""This module holds the resumable training loop that every convolutional network uses."""

import logging
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any

import tensorflow as tf
import tf_keras as keras

from breastcad.errors import InputError
from breastcad.io.files import digest_of
from breastcad.learning.checkpoints import Checkpoints
from breastcad.learning.devices import Devices
from breastcad.learning.inputs import Batches, BatchRequest
from breastcad.learning.progress import Progress
from breastcad.learning.step import (
    Loss,
    OptimizerName,
    build_optimizer,
    gradient_function,
    step_function,
)
from breastcad.runtime.cluster import note_progress
from breastcad.settings.training import NetworkTraining

log = logging.getLogger(__name__)

VALIDATIONS = 20


@dataclass(frozen=True)
class Task:
    """A Task describes a network and how to train it, apart from the batches themselves."""

    build: Callable[[], keras.Model]
    """This builds the network with its starting weights. Non-`trainable` layers stay frozen."""
    loss: Loss
    settings: NetworkTraining
    steps: int
    """This is the length of the learning rate's schedule."""
    seed: int
    key: str
    """This is a digest of the result's other inputs: architecture, data and starting weights."""
    optimizer: OptimizerName = "adam"
    weight_decay: float = 0.0
    validation: Sequence[Any] = ()
    """The mean loss of these batches is recorded in the history. It does not affect training."""

    def checkpoint_key(self) -> str:
        """Return the name of this task's checkpoints. One under another name is never resumed."""
        method = self.settings.method(), self.steps, self.optimizer, self.weight_decay
        return digest_of([self.key, self.seed, method])[:16]


class Trainer:
    """A Trainer trains a task's network, starting from the latest checkpoint if there is one.

    Args:
        task: What to train.
        devices: Where to train it.
        checkpoints: A folder for this trainer alone. Other tasks' checkpoints in it are deleted.
        board: The folder for TensorBoard's events.
    """

    def __init__(self, task: Task, devices: Devices, checkpoints: Path, board: Path) -> None:
        self.task, self._devices = task, devices
        log.info(f"Training for {task.steps} steps, on {devices}")
        with _strategy(*devices.names).scope():
            self._network = network = _built(task, devices.precision)
            optimizer = build_optimizer(task.optimizer, task.settings, task.steps)
            gradients = gradient_function(network, task.loss, devices.xla)
        self._checkpoints = Checkpoints(
            checkpoints, task.checkpoint_key(), network=network, optimizer=optimizer
        )
        self.history = self._checkpoints.restore()
        self.step = self.history[-1].step if self.history else 0
        if self.step:
            log.info(f"Resuming from step {self.step}")
        else:
            shutil.rmtree(board, ignore_errors=True)
        self._take_step = step_function(network, gradients, optimizer, task.weight_decay)
        self._validate = tf.function(
            lambda batch: task.loss(partial(network, training=False), batch), autograph=False
        )
        self._progress = Progress(task.steps, task.settings.batch_size, board, self.history)
        self._saved_at = time.monotonic()

    def train_until(self, last_step: int, batches: Batches) -> None:
        """Take the remaining steps up to `last_step`. A later call may pass different `batches`."""
        if self.step < last_step:
            with ExitStack() as cleanup:
                self._take_steps(last_step, self._distributed(batches, cleanup))

    def _take_steps(self, last_step: int, stream: Any) -> None:
        settings = self.task.settings
        self._progress.restart_clock()
        while self.step < last_step:
            self.step += 1
            if not isfinite(loss := float(self._take_step(stream))):
                raise InputError(
                    f"The loss is {loss} at step {self.step}: training has diverged. Lower the "
                    f"learning_rate from {settings.learning_rate}, or lengthen its warmup."
                )
            due = time.monotonic() - self._saved_at >= settings.checkpoint_seconds
            validate = self._validation_loss if self._validates_now() else None
            self._progress.count(self.step, loss, due or self.step == last_step, validate)
            if due:
                self.save_checkpoint()

    def save_checkpoint(self) -> None:
        self._checkpoints.save(self.history)
        self._saved_at = time.monotonic()
        note_progress()
        log.info(f"Saved a checkpoint at step {self.step}")

    def weights(self) -> list[Any]:
        """Return the current weights as arrays, in the network's own order."""
        return list(self._network.get_weights())

    def trained_network(self) -> keras.Model:
        """Return a copy of the current network, in float32 and for one device of any kind."""
        network = _built(self.task, "float32")
        network.set_weights(self.weights())
        return network

    def write_history(self, path: Path) -> None:
        self._progress.write_history(path)

    def _distributed(self, batches: Batches, cleanup: ExitStack) -> Any:
        strategy, size = self._network.distribute_strategy, self.task.settings.batch_size
        replicas, processes = strategy.num_replicas_in_sync, self._devices.input_processes
        share = size // replicas
        request = BatchRequest(self.task.seed, self.step, size, share, processes, cleanup)
        shares = batches(request).prefetch(2 * replicas)
        return iter(strategy.distribute_datasets_from_function(lambda _: shares))

    def _validates_now(self) -> bool:
        every = max(self.task.steps // VALIDATIONS, 1)
        return len(self.task.validation) > 0 and (self.task.steps - self.step) % every == 0

    def _validation_loss(self) -> float:
        return fmean(float(self._validate(batch)) for batch in self.task.validation)


@cache
def _strategy(*devices: str) -> tf.distribute.Strategy:
    """Return a cached strategy, since a second would reuse the first one's keys for all-reduce."""
    return tf.distribute.MirroredStrategy(list(devices))


def _built(task: Task, precision: str) -> keras.Model:
    keras.utils.set_random_seed(task.seed % 2**32)
    keras.mixed_precision.set_global_policy(precision)
    try:
        return task.build()
    finally:
        keras.mixed_precision.set_global_policy("float32")
