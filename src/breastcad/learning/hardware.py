"""This module chooses where a trained network runs. It loads TensorFlow only if a GPU is likely."""

import shutil
from typing import NamedTuple


class Hardware(NamedTuple):
    """Hardware says whether inference uses a GPU, and how many CPU threads it has."""

    gpu: bool = False
    """If this is true, TensorFlow runs the network on a GPU. If not, LiteRT runs it on the CPU."""
    threads: int = 1


ONE_CORE = Hardware()


def find_hardware(gpus_asked: int, required: bool, threads: int) -> Hardware:
    """Choose a GPU if the scheduler gave this job one or the host has its own, and else the CPU.

    If `required`, an InputError is raised when the `gpus_asked` GPUs cannot be used.
    """
    if not (gpus_asked or shutil.which("nvidia-smi")):
        return Hardware(False, threads)
    from breastcad.learning.devices import find_gpus

    return Hardware(bool(find_gpus(gpus_asked, required)), threads)
