"""A sampler with an answer that is known: a map of where the bright pixels are."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Marks(NamedTuple):
    bright: np.ndarray
    weight: np.ndarray


@dataclass
class Squares:
    side: int = 12

    def batch(self, size, random):
        bright = np.zeros((size, self.side, self.side, 1), np.float32)
        for own, (top, left) in zip(bright, random.integers(0, 8, (size, 2)), strict=True):
            own[top : top + 4, left : left + 4] = 1
        noise = random.normal(0, 0.2, bright.shape).astype(np.float32)
        return bright + noise, Marks(bright, np.ones(size, np.float32))
