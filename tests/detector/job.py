"""A training job in a process of its own: `python -m tests.detector.job FOLDER`."""

import logging
import pickle
import sys
from pathlib import Path

from breastcad.learning import exiting_at_once

if __name__ == "__main__":
    with exiting_at_once():
        import tensorflow as tf

        from breastcad.detector.training.loop import train

        folder = Path(sys.argv[1])
        recipe, devices = pickle.loads((folder / "job.pickle").read_bytes())
        cpus = [tf.config.LogicalDeviceConfiguration()] * len(devices.names)
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], cpus)
        logging.basicConfig(format="%(message)s", force=True)
        logging.getLogger("breastcad").setLevel(logging.INFO)
        train(recipe, devices, folder / "model", folder / "board")
