"""Chooses where a trained network runs, without loading TensorFlow where there is no GPU."""

import shutil
from typing import NamedTuple


class Hardware(NamedTuple):
    gpu: bool = False
    """Whether to run in TensorFlow on a GPU. If not, LiteRT runs on the CPU."""
    threads: int = 1


ONE_CORE = Hardware()


def find_hardware(gpus_asked: int, required: bool, threads: int) -> Hardware:
    """Use a GPU that the scheduler gave this job, or one of this machine's own."""
    if not (gpus_asked or shutil.which("nvidia-smi")):
        return Hardware(False, threads)
    from breastcad.learning.devices import find_gpus

    return Hardware(bool(find_gpus(gpus_asked, required)), threads)
