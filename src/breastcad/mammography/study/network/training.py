"""This module trains the stages of the mass network, from scratch or by fine-tuning."""

import logging
import shutil
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import tf_keras as keras
from safetensors.numpy import load_file

from breastcad.io.files import content_digest, digest_of
from breastcad.learning.devices import Devices
from breastcad.learning.export import Signature, export
from breastcad.learning.inputs import sampled
from breastcad.learning.lite import checksum, read_verified
from breastcad.learning.step import Loss
from breastcad.learning.trainer import Task, Trainer
from breastcad.mammography.prepare.network.card import (
    NETWORK_CARD,
    NETWORK_WEIGHTS,
    NetworkCard,
    read_network_card,
)
from breastcad.mammography.prepare.network.channels import CROP_PX
from breastcad.mammography.prepare.network.maps import Detection, Map, ScoreMaps
from breastcad.mammography.prepare.network.scoring import CROP_TURNS
from breastcad.mammography.study.network.architecture import CLASSIFIER_SCORES, StageBuilder
from breastcad.mammography.study.network.crops import CropSampler
from breastcad.mammography.study.network.losses import Losses
from breastcad.mammography.study.network.mining import Hotspots, find_hotspots
from breastcad.mammography.study.network.samples import Sample, SampleList, common_traits
from breastcad.mammography.study.network.stages import (
    COARSE,
    CROPS,
    FINE,
    DetectorStage,
    NetworkStage,
)
from breastcad.mammography.study.network.stored import Layers, stored_members, with_cancer_maps
from breastcad.mammography.study.network.windows import WindowSampler
from breastcad.settings.study.mass_training import FINE_TUNING_RATE, MassTraining

WEIGHT_DECAY = 0.05
"""Weight decay is not applied in fine-tuning, where it would erode what was learnt."""
PHASE_ENDS = (0.3, 0.6, 0.88, 1.0)
"""The phases of a detector's training end at these fractions of its steps."""
LAST_MINED_PHASE = 2
"""Phases up to this index start with hard-example mining, unless the detector is untrained."""
MAX_HOTSPOTS_PER_IMAGE = 6
WINDOWS_PER_MINED_IMAGE = 80
"""Mining takes fewer images in a short run, so that it costs about a tenth of the steps."""

log = logging.getLogger(__name__)

Members = Sequence[keras.Model]


class CoarseStart(NamedTuple):
    """A CoarseStart says how to train a coarse detector for a network that has none yet."""

    imagenet: Path
    """This is the file of ResNet-18's ImageNet weights."""
    steps: int
    devices: Devices


@dataclass(frozen=True)
class NetworkRun:
    """A NetworkRun is one training of the mass network, which may take several jobs.

    Args:
        samples: The training images.
        settings: The training settings. Their `start_from` and `weights_folder` are not read.
        seed: The seed of the first ensemble member. Each further one takes the next.
        start: The folder of the network to fine-tune, or the file of ImageNet's weights, or None.
        devices: The devices to train on.
        work: A folder for the checkpoints, which the caller removes once the result is safe.
        board: A folder for TensorBoard's events.
        coarse_start: How to add a coarse detector. One that `start` has is fine-tuned instead.
    """

    samples: SampleList
    settings: MassTraining
    seed: int
    start: Path | None
    devices: Devices
    work: Path
    board: Path
    coarse_start: CoarseStart | None = None

    def write(self, folder: Path) -> NetworkCard:
        """Train or resume training, and write the network and its card in `folder`."""
        for other in set(self.work.glob("*")) - {self._checkpoints}:
            shutil.rmtree(other, ignore_errors=True)
        if self._losses.masses and not self._losses.malignancy:
            log.warning("All marked masses have one label, so malignancy is not learnt from them.")
        folder.mkdir(parents=True, exist_ok=True)
        detectors, coarse = self._detectors(FINE), self._detectors(COARSE)
        stages = {FINE: detectors, COARSE: coarse, CROPS: self._classifiers(detectors)}
        weights = exported(stages, self._maps_cancers)
        earlier = read_network_card(self.start) if self.start and self._earlier else None
        samples = self.samples.samples
        hashes = {text for sample in samples for text in sample.hashes}
        card = NetworkCard(
            pixel_mm=FINE.pixel_mm,
            coarse_pixel_mm=COARSE.pixel_mm if coarse else None,
            steps=self._steps,
            members=len(detectors),
            seed=self.seed,
            patients=self._women,
            images=len(samples),
            masses=sum(len(sample.lesions) for sample in samples),
            weights_sha256=checksum(weights),
            seen=sorted(hashes.union(earlier.seen if earlier else ())),
        )
        for history in self._checkpoints.glob("*.csv"):
            shutil.copyfile(history, folder / history.name)
        (folder / NETWORK_WEIGHTS).write_bytes(weights)
        card.write(folder / NETWORK_CARD)
        return card

    def _detectors(self, stage: DetectorStage) -> Members:
        return [self._detector(stage, *each) for each in enumerate(self._starts(stage))]

    def _detector(self, stage: DetectorStage, number: int, start: StageBuilder) -> keras.Model:
        trainer = self._trainer(stage, number, start, start.detector, self._losses.detector)
        hotspots = Hotspots()
        for phase, (end, side) in enumerate(zip(PHASE_ENDS, stage.window_sides, strict=True)):
            if trainer.step >= (last_step := round(end * trainer.task.steps)):
                continue
            if phase or start.trained:
                name = f"{trainer.task.key}-phase-{min(phase, LAST_MINED_PHASE) + 1}"
                hotspots = self._hotspots(name, stage, lambda: [trainer.trained_network()], True)
            windows = WindowSampler(
                self.samples.samples, self._traits, side, stage.pixel_mm, hotspots, stage.wide_share
            )
            trainer.train_until(last_step, sampled(windows))
        return self._finished(trainer, start)

    def _classifiers(self, detectors: Members) -> Members:
        """Train the classifiers. Without marked masses, return the starting network's, if any."""
        starts = self._starts(CROPS)
        if not self._losses.masses:
            return [start.classifier() for start in starts if start.trained]
        false = self._hotspots(CROPS.name, FINE, lambda: detectors, False).negatives
        batches, members = sampled(CropSampler(self.samples.samples, self._traits, false)), []
        for number, start in enumerate(starts):
            build, loss = start.classifier, self._losses.classifier
            trainer = self._trainer(CROPS, number, start, build, loss)
            trainer.train_until(trainer.task.steps, batches)
            members.append(self._finished(trainer, start))
        return members

    def _trainer(
        self,
        stage: NetworkStage,
        number: int,
        start: StageBuilder,
        build: Callable[[], Any],
        loss: Loss,
    ) -> Trainer:
        name = f"{stage.name}-{number + 1}"
        log.info("Training %s", name)
        rate, decay = (FINE_TUNING_RATE, 0) if start.trained else (1, WEIGHT_DECAY)
        rate *= stage.rate * self.settings.learning_rate
        settings = self.settings.model_copy(update={"learning_rate": rate})
        steps, devices = self._steps, self.devices
        if stage is CROPS:
            steps = settings.classifier_steps or steps
        elif stage is COARSE and self.coarse_start and not start.trained:
            steps, devices = self.coarse_start.steps, self.coarse_start.devices
        task = Task(build, loss, settings, steps, self.seed + number, name, "adam", decay)
        return Trainer(task, devices, self._checkpoints / name, self.board / name)

    def _finished(self, trainer: Trainer, start: StageBuilder) -> keras.Model:
        """Save and return the network, averaged with its starting weights if it was fine-tuned."""
        trainer.save_checkpoint()
        trainer.write_history(self._checkpoints / f"{trainer.task.key}.csv")
        network = trainer.trained_network()
        if start.trained:
            share = self._women / (self._women + self.settings.start_weight)
            pairs = zip(network.get_weights(), trainer.task.build().get_weights(), strict=True)
            network.set_weights([share * new + (1 - share) * old for new, old in pairs])
        return network

    def _hotspots(
        self, name: str, stage: DetectorStage, detectors: Callable[[], Members], cancers: bool
    ) -> Hotspots:
        """Mine the samples for masses, and for `cancers` too, unless an earlier job has done so."""
        path = self._checkpoints / f"{name}-hotspots.json"
        if not path.exists():
            log.info("Searching the training images for hard examples")
            mean = partial(_mean, detectors(), len(Map))
            detect = tf.function(mean, [tf.TensorSpec((1, None, None, 3))], autograph=False)

            def search(sample: Sample) -> list[Detection]:
                maps = ScoreMaps.of(detect, sample.channels, stage.pixel_mm, passes=1)
                if cancers and self._losses.cancers:
                    masses, cancer = maps.values[..., Map.MASS], maps.values[..., Map.CANCER]
                    masses[:] = cancer if sample.breast_label else np.maximum(masses, cancer)
                return maps.detections(MAX_HOTSPOTS_PER_IMAGE)

            most = self._steps * self.settings.batch_size // WINDOWS_PER_MINED_IMAGE + 1
            seed = zlib.crc32(f"{self.seed} {name}".encode())
            find_hotspots(search, self.samples.samples, most, seed).write(path)
        return Hotspots.read(path)

    def _starts(self, stage: NetworkStage) -> list[StageBuilder]:
        """Return a builder for each ensemble member of a stage."""
        builder = partial(StageBuilder, stage.backbone, len(self._traits))
        if members := self._earlier.get(stage.key):
            members = list(map(with_cancer_maps, members)) if stage is FINE else members
            return [builder(trained=member) for member in members]
        if stage is COARSE:
            return [builder(load_file(self.coarse_start.imagenet))] if self.coarse_start else []
        imagenet = load_file(self.start) if self.start and self.start.is_file() else None
        return [builder(imagenet)] * self.settings.members

    @property
    def _maps_cancers(self) -> bool:
        """This is true if the detectors learn to map cancer now, or have learnt it before."""
        last_biases = (layers[-1][1] for layers in self._earlier.get(FINE.key, []))
        return self._losses.cancers or any(len(bias) == len(Map) for bias in last_biases)

    @cached_property
    def _earlier(self) -> dict[str, list[Layers]]:
        """These are the layers of the network to fine-tune, by stage, or empty if there is none."""
        if not (self.start and self.start.is_dir()):
            return {}
        sha256 = read_network_card(self.start).weights_sha256
        return stored_members(read_verified(self.start / NETWORK_WEIGHTS, sha256))

    @cached_property
    def _checkpoints(self) -> Path:
        """This folder is named by a digest, so that only an identical run resumes from it."""
        start = self.start / NETWORK_WEIGHTS if self.start and self.start.is_dir() else self.start
        parts = self.samples.digest(), start and content_digest(start), self.settings.method()
        coarse_steps = self.coarse_start and self.coarse_start.steps
        return self.work / digest_of([parts, self.seed, coarse_steps])[:16]

    @cached_property
    def _losses(self) -> Losses:
        lesions = [lesion for sample in self.samples.samples for lesion in sample.lesions]
        labels = {lesion.suspicious for lesion in lesions if lesion.is_mass}
        unlocated = any(sample.breast_label == "suspicious" for sample in self.samples.samples)
        cancers = unlocated or any(lesion.suspicious for lesion in lesions)
        return Losses(masses=bool(labels), malignancy=len(labels) == 2, cancers=cancers)

    @cached_property
    def _traits(self) -> list[str]:
        return common_traits(self.samples.samples)

    @property
    def _women(self) -> int:
        return len({sample.patient for sample in self.samples.samples})

    @property
    def _steps(self) -> int:
        return self.settings.steps or 0


def exported(stages: Mapping[NetworkStage, Members], maps_cancers: bool) -> bytes:
    """Return a LiteRT file in which each stage averages the outputs of its ensemble members.

    Auxiliary outputs are dropped, and so are the cancer and lesion maps unless `maps_cancers`.
    """

    def signature(stage: NetworkStage, members: Members) -> Signature:
        if stage is CROPS:
            outputs = CLASSIFIER_SCORES
            spec = tf.TensorSpec((len(CROP_TURNS), CROP_PX, CROP_PX, 3), name=stage.key)
        else:
            outputs = len(Map) if maps_cancers else int(Map.CANCER)
            spec = tf.TensorSpec((1, None, None, 3), name=stage.key)
        return lambda batch: {"output": _mean(members, outputs, batch)}, [spec]

    return export({stage.key: signature(stage, each) for stage, each in stages.items() if each})


def _mean(members: Members, outputs: int, batch: tf.Tensor) -> tf.Tensor:
    return tf.add_n([member(batch)[..., :outputs] for member in members]) / len(members)
