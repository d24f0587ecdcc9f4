"""This module runs Faster R-CNN in LiteRT, on a CPU and without TensorFlow."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from breastcad.learning.lite import LiteNetwork

SIGNATURE = "serving_default"


@dataclass(frozen=True)
class LiteDetector:
    network: LiteNetwork

    def detect(self, images: NDArray[np.uint8]) -> dict[str, NDArray[np.float32]]:
        """Search a batch of RGB images, one at a time, and return their `boxes` and `scores`."""
        found = [self.network.run(SIGNATURE, images=image[None]) for image in images]
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}
