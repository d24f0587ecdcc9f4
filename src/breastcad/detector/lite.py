"""A detector in LiteRT's format, which runs on a CPU without the seconds that TensorFlow loads in.

LiteRT is given its built-in operators alone, and none of them reads a file.
"""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from breastcad.cohort.paths import LITE_DETECTOR
from breastcad.errors import InputError


class LiteDetector:
    def __init__(self, folder: Path) -> None:
        try:
            model = Interpreter(model_content=(folder / LITE_DETECTOR).read_bytes(), num_threads=1)
            self._run = model.get_signature_runner()
        except ValueError as error:
            raise InputError(f"The detector in {folder} is damaged. Copy it again.") from error

    def detect(self, images: NDArray[np.uint8]) -> dict[str, NDArray[np.float32]]:
        """From a batch of RGB images of the network's input size to `boxes` and `scores`."""
        found = [self._run(images=image[None]) for image in images]
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}
