"""This module trains briefly on generated images, to test a compute node and measure its speed."""

from pathlib import Path

import numpy as np

from breastcad.io.result_tables import read_frame
from breastcad.learning.devices import Devices
from breastcad.mammography.prepare.network.channels import UNIT, ZERO
from breastcad.mammography.prepare.network.scoring import load_network
from breastcad.mammography.study.network.samples import Lesion, Sample, SampleList
from breastcad.mammography.study.network.training import NetworkRun
from breastcad.settings.study.mass_training import MassTraining

IMAGES = 4
SHAPE = (400, 300, 3)
LESION_PX = 20
GPU_STEPS, CPU_STEPS = 200, 8


def rehearse(settings: MassTraining, start: Path | None, devices: Devices, folder: Path) -> float:
    """Train one member of each stage, restore both from their checkpoints, export and detect.

    Return the windows that the detector trained on per second, once it had been compiled.
    """
    samples = SampleList(samples=[_generated(number, folder) for number in range(IMAGES)])
    steps = CPU_STEPS if devices.names == ["CPU:0"] else GPU_STEPS
    brief = settings.model_copy(update={"steps": steps, "members": 1})
    run = NetworkRun(samples, brief, 0, start, devices, folder / "checkpoints", folder / "board")
    for name in "first", "again":
        run.write(folder / name)
    maps = [load_network(folder / n).score(samples.samples[0].channels) for n in ("first", "again")]
    if not (np.isfinite(maps[0].values).all() and np.allclose(maps[0].values, maps[1].values)):
        raise RuntimeError("The network that was restored differs from the one that was trained.")
    return float(read_frame(folder / "first/detector-1.csv")["images_per_second"].max())


def _generated(number: int, folder: Path) -> Sample:
    """Return noise with one bright square."""
    random = np.random.default_rng(number)
    channels = random.integers(ZERO - UNIT, ZERO + UNIT, SHAPE, np.uint8)
    x, y = random.integers(LESION_PX, SHAPE[1] - LESION_PX, 2).tolist()
    channels[y - LESION_PX : y + LESION_PX, x - LESION_PX : x + LESION_PX] += 2 * UNIT
    np.save(path := folder / f"{number}.npy", channels)
    lesion = Lesion(x, y, LESION_PX, suspicious=number % 2 == 0)
    return Sample(patient=str(number), path=str(path), pixels="", hashes=[], lesions=[lesion])
