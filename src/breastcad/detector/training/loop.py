"""This module trains one Faster R-CNN detector, resuming over as many jobs as it takes."""

import logging
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras

from breastcad.detector.network import build_network, draw_uniformly
from breastcad.detector.records import Records
from breastcad.detector.saving import load_weights, save_model
from breastcad.detector.training.inputs import training_images
from breastcad.detector.training.losses import batch_loss
from breastcad.io.files import content_digest, digest_of
from breastcad.learning.devices import Devices
from breastcad.learning.inputs import BatchRequest
from breastcad.learning.trainer import Task, Trainer
from breastcad.settings.detector import Detector, Training

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingPlan:
    """A TrainingPlan holds everything that determines what a detector learns."""

    records: Records
    detector: Detector
    training: Training
    seed: int
    imagenet_weights: Path | None = None
    earlier_model: Path | None = None

    def task(self, xla: bool = False) -> Task:
        """Return the trainer's task, whose key depends on the data's content and not its paths."""
        earlier = self.earlier_model and self.earlier_model / "variables"
        start = content_digest(*filter(None, (self.imagenet_weights, earlier)))
        return Task(
            build=partial(initial_network, self, xla),
            loss=partial(batch_loss, self.detector),
            settings=self.training,
            steps=self.training.total_steps(self.records.summary.images),
            seed=self.seed,
            key=digest_of([self.records.summary.model_dump(), self.detector.plain(), start]),
            optimizer=self.training.optimizer,
        )

    def batches(self, request: BatchRequest) -> tf.data.Dataset:
        """Return the stream of batches that `request` asks for, one device's share at a time."""
        first = request.first_step * request.size
        images = training_images(
            self.records,
            self.detector,
            self.training,
            request.seed,
            first,
            request.processes,
            request.cleanup,
        )
        return images.batch(request.share, drop_remainder=True)


def train(plan: TrainingPlan, devices: Devices, model: Path, board: Path) -> None:
    """Train the detector and write it to the folder `model`.

    Until then, checkpoints are kept beside `model`. TensorBoard's events go to `board`.
    """
    checkpoints = model.with_name("checkpoints")
    log.info(f"The records hold {plan.records.summary.images} images")
    trainer = Trainer(plan.task(devices.xla), devices, checkpoints, board)
    trainer.train_until(trainer.task.steps, plan.batches)
    save_model(trainer.weights(), plan.detector, model)
    trainer.write_history(model / "history.csv")
    shutil.rmtree(checkpoints, ignore_errors=True)


def initial_network(plan: TrainingPlan, xla: bool = False) -> keras.Model:
    """Build the network with starting weights from an earlier model, ImageNet or random draws."""
    network = build_network(plan.detector, plan.imagenet_weights, xla)
    if plan.earlier_model:
        load_weights(network, plan.earlier_model)
    elif plan.training.initialisation == "uniform":
        generator = np.random.default_rng(plan.seed)
        for part in network.layers:
            if not (part is network.backbone and plan.imagenet_weights):
                draw_uniformly(part, generator)
    return network
