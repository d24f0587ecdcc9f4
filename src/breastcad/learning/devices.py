"""This module chooses the devices that a job computes on, and their numeric precision."""

import logging
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf

from breastcad.errors import InputError
from breastcad.settings.training import NetworkTraining

log = logging.getLogger(__name__)

UNSUPPORTED_CAPABILITY = (12, 0)
"""TensorFlow 2.20 fails from this compute capability on (RTX 50 series, RTX PRO Blackwell)."""
MIN_BFLOAT16_CAPABILITY = (8, 0)
"""bfloat16 needs the compute capability of Ampere or later. A V100 has 7.0 and a T4 has 7.5."""
TRAINER_CORES = 2
"""This many cores are kept for the training process. The others prepare its batches."""
CPU_FEATURES = Path("/proc/cpuinfo")


@dataclass(frozen=True)
class Gpu:
    device: str
    """This is TensorFlow's name for the device, such as `GPU:0`."""
    model: str
    capability: tuple[int, int]


@dataclass(frozen=True)
class Devices:
    """Devices says where and how to train: device names, Keras precision policy and use of XLA."""

    names: list[str]
    precision: str = "float32"
    xla: bool = False
    input_processes: int = 0
    """This many worker processes prepare the batches. Training on a CPU needs none."""

    def __str__(self) -> str:
        return f"{', '.join(self.names)}, in {self.precision}{' with XLA' if self.xla else ''}"


def find_gpus(asked: int, required: bool = True) -> list[Gpu]:
    """Return up to `asked` usable GPUs, or all of them if `asked` is 0.

    If `required`, a missing or unsupported GPU raises an InputError, so that a job that asked for
    GPUs never falls back silently to the CPU.
    """
    found = tf.config.list_physical_devices("GPU")
    if required and len(found) < asked:
        raise InputError(
            f"This job asked for {asked} GPU(s), and TensorFlow sees {len(found)}. Install CUDA's "
            "libraries with `make install-gpu`, and check that nvidia-smi works on the node."
        )
    gpus: list[Gpu] = []
    usable = []
    for gpu in found:
        details = tf.config.experimental.get_device_details(gpu)
        model = details.get("device_name") or "unknown GPU"
        if (capability := details.get("compute_capability") or (0, 0)) < UNSUPPORTED_CAPABILITY:
            tf.config.experimental.set_memory_growth(gpu, True)
            gpus.append(Gpu(f"GPU:{len(gpus)}", model, capability))
            usable.append(gpu)
        elif required and asked:
            raise InputError(
                f"TensorFlow {tf.__version__} cannot use the {model}. Ask for another gpu_model "
                "in the profile, or set require_gpus to false to use the CPUs."
            )
        else:
            log.warning(f"TensorFlow {tf.__version__} cannot use the {model}, which is left out.")
    if usable != found:
        tf.config.set_visible_devices(usable, "GPU")
    return gpus[: asked or None]


def training_devices(
    gpus: list[Gpu], training: NetworkTraining, cores: int = 1, cpu_bfloat16: bool = False
) -> Devices:
    """Choose the most GPUs that divide the batch evenly, or the CPU if there are none.

    On GPUs, the spare `cores` prepare the batches. With `cpu_bfloat16`, a CPU that has instructions
    for bfloat16 may use mixed precision too.
    """
    if not gpus:
        mixed = cpu_bfloat16 and training.mixed_precision and _cpu_has_bfloat16()
        return Devices(["CPU:0"], "mixed_bfloat16" if mixed else "float32")
    count = max(count for count in range(1, len(gpus) + 1) if training.batch_size % count == 0)
    used = gpus[:count]
    supported = all(gpu.capability >= MIN_BFLOAT16_CAPABILITY for gpu in used)
    precision = "mixed_bfloat16" if training.mixed_precision and supported else "float32"
    return Devices(
        [gpu.device for gpu in used], precision, training.xla, max(cores - TRAINER_CORES, 0)
    )


def _cpu_has_bfloat16() -> bool:
    return CPU_FEATURES.exists() and "avx512_bf16" in CPU_FEATURES.read_text()
