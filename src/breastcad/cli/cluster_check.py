"""This module holds the jobs of the target `cluster_check`. Each returns its part of a summary."""

import os
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from breastcad.cohort.paths import CLUSTER_CHECK
from breastcad.mammography.index.user_tables import list_inputs as list_mammography_inputs
from breastcad.mri.cost import DUKE_PATIENTS, describe_cost, estimated_steps
from breastcad.mri.index.user_tables import input_files
from breastcad.runtime.cluster import confirm_readable, describe_locks
from breastcad.settings.mri import Mri
from breastcad.settings.run import Settings, used_settings
from breastcad.settings.study.mass_training import MassTraining

if TYPE_CHECKING:
    from breastcad.learning.devices import Devices, Gpu


def check_cpu_node(settings: Settings) -> str:
    """Check that this node can read the input images, and report whether file locks work."""
    used, read = used_settings(settings), 0
    if settings.mri.has_images:
        read += confirm_readable("mri", input_files(settings.mri))
    if "mammography" in used:
        read += confirm_readable("mammography", list_mammography_inputs(settings.mammography))
    images = f"read {read} of the input files" if read else "was given no images to read"
    return (
        f"CPU job: {os.uname().nodename} {images}, and wrote to the results folder.\n"
        f"{describe_locks(CLUSTER_CHECK)}\n"
    )


def check_gpu_node(
    settings: Mri,
    patients: int | None,
    gpus: "list[Gpu]",
    weights: Path | None,
    scratch: Path,
    cores: int,
) -> str:
    """Train the first MRI experiment's detector briefly, and estimate the study's cost.

    `patients` is the size of the cohort. If it is None, the estimate is for Duke's cohort.
    """
    from breastcad.learning.devices import training_devices
    from breastcad.mri.study.architectures.choice import architecture_of

    patients = DUKE_PATIENTS if patients is None else patients
    experiment = settings.experiment(settings.experiment_names[0])
    length = {"steps": estimated_steps(settings, experiment, patients), "epochs": None}
    training = experiment.training.model_copy(update=length)
    devices = training_devices(gpus, training, cores)
    detector = experiment.detector
    network = "the U-Net" if detector.architecture == "unet" else detector.backbone
    rehearse = architecture_of(detector).rehearse
    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        speed = rehearse(detector, training, weights, devices, Path(folder).absolute())
    lines = [
        f"GPU job: {os.uname().nodename} trained {network}, saved a "
        "checkpoint, resumed, saved the model and detected.",
        _hardware(gpus, devices),
        f"Speed: {speed:.1f} images a second",
        *describe_cost(settings, patients, speed, sum(gpu.device in devices.names for gpu in gpus)),
    ]
    return "".join(f"{line}\n" for line in lines)


def check_mammography_node(
    settings: MassTraining, gpus: "list[Gpu]", start: Path | None, scratch: Path, cores: int
) -> str:
    """Train a mass network briefly, and estimate how long one fold's training will take."""
    from breastcad.learning.devices import training_devices
    from breastcad.mammography.study.network.rehearsal import rehearse

    devices = training_devices(gpus, settings, cores)
    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        speed = rehearse(settings, start, devices, Path(folder).absolute())
    minutes = 2 * settings.members * (settings.steps or 0) * settings.batch_size / speed / 60
    return (
        f"Mammography GPU job: {os.uname().nodename} trained the mass network, saved a checkpoint, "
        f"resumed, saved the network and detected.\n{_hardware(gpus, devices)}\n"
        f"Speed: {speed:.1f} windows a second, so at least {minutes:.0f} minutes a fold\n"
    )


def _hardware(gpus: "list[Gpu]", devices: "Devices") -> str:
    used = Counter(gpu.model for gpu in gpus if gpu.device in devices.names)
    models = ", ".join(f"{count} × {model}" for model, count in used.items())
    return f"GPUs: {models or 'none, and require_gpus is false'}. Trained on {devices}."
