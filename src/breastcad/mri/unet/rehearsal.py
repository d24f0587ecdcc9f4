"""This module briefly trains the U-Net on generated patches, to test a node and time it."""

from pathlib import Path

import numpy as np

from breastcad.cohort.paths import LITE_DETECTOR
from breastcad.learning.devices import Devices
from breastcad.learning.inputs import sampled
from breastcad.learning.lite import LiteNetwork
from breastcad.learning.rehearsal import rehearse_training
from breastcad.learning.trainer import Task
from breastcad.mri.tissue.chest import slice_logits
from breastcad.mri.unet.inputs import CHANNELS
from breastcad.mri.unet.network import lesion_loss, lesion_network
from breastcad.mri.unet.patches import PATCH_SHAPE, Patches
from breastcad.mri.unet.training import WEIGHT_DECAY, save_detector
from breastcad.settings.detector import Training

PATCHES = 64
LESION = np.s_[:, 40:56, 40:56]


def rehearse(training: Training, devices: Devices, folder: Path) -> float:
    """Train, resume, save the model and run it. Return the windows trained on per second."""
    patches = np.random.default_rng(0).uniform(0, 0.1, (PATCHES, *PATCH_SHAPE)).astype(np.float32)
    patches[..., len(CHANNELS) :] = 0
    patches[LESION][..., [CHANNELS.index("enhancement"), len(CHANNELS)]] = 0.5, 1
    np.save(file := folder / "patches.npy", patches.astype(np.float16))
    steps = training.total_steps(PATCHES)
    task = Task(
        lesion_network, lesion_loss, training, steps, 0, "", training.optimizer, WEIGHT_DECAY
    )
    trainer, speed = rehearse_training(task, sampled(Patches(file)), devices, folder)
    save_detector(trainer, folder / "model")
    network = LiteNetwork.open(folder / "model" / LITE_DETECTOR, None)
    if not np.isfinite(slice_logits(network, patches[:1, ..., : len(CHANNELS)])).all():
        raise RuntimeError("The saved detector gives scores that are not finite.")
    return speed
