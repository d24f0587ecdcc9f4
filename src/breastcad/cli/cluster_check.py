"""The two jobs of the target `cluster_check`. Each returns its lines of the summary."""

import os
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from breastcad.mammography.index.user_tables import list_inputs as list_mammography_inputs
from breastcad.mri.cost import DUKE_PATIENTS, describe_cost, estimated_steps
from breastcad.mri.index.user_tables import input_files
from breastcad.runtime.cluster import confirm_readable
from breastcad.settings.mri import Mri
from breastcad.settings.run import Settings, used_settings

if TYPE_CHECKING:
    from breastcad.learning.devices import Gpu


def check_cpu_node(settings: Settings) -> str:
    used, read = used_settings(settings), 0
    if settings.mri.has_images:
        read += confirm_readable("mri", input_files(settings.mri))
    if "mammography" in used:
        read += confirm_readable("mammography", list_mammography_inputs(settings.mammography))
    images = f"read {read} of the input files" if read else "was given no images to read"
    return f"CPU job: {os.uname().nodename} {images}, and wrote to the results folder.\n"


def check_gpu_node(
    settings: Mri,
    patients: int | None,
    gpus: "list[Gpu]",
    weights: Path | None,
    scratch: Path,
    cores: int,
) -> str:
    """Rehearse the first experiment. With no archive named, the estimate is for Duke's cohort."""
    from breastcad.detector.training.rehearsal import rehearse
    from breastcad.learning.devices import training_devices

    patients = DUKE_PATIENTS if patients is None else patients
    experiment = settings.experiment(settings.experiment_names[0])
    length = {"steps": estimated_steps(settings, experiment, patients), "epochs": None}
    training = experiment.training.model_copy(update=length)
    devices = training_devices(gpus, training, cores)
    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        speed = rehearse(experiment.detector, training, weights, devices, Path(folder).absolute())
    used = [gpu for gpu in gpus if gpu.device in devices.names]
    models = [f"{count} × {model}" for model, count in Counter(gpu.model for gpu in used).items()]
    lines = [
        f"GPU job: {os.uname().nodename} trained {experiment.detector.backbone}, saved a "
        "checkpoint, resumed, saved the model and detected.",
        f"GPUs: {', '.join(models) or 'none, and require_gpus is false'}. Trained on {devices}.",
        f"Speed: {speed:.1f} images a second",
        *describe_cost(settings, patients, speed, len(used)),
    ]
    return "".join(f"{line}\n" for line in lines)
