"""This module tells tissue from air, and measures the hollows in the skin's outline."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def brighter_than_air(volume: NDArray[Any]) -> NDArray[np.bool_]:
    """Return a mask of the voxels that reach the volume's mean. It is never empty."""
    # Rounding can put the mean of a constant volume above all its voxels.
    return np.asarray(volume >= min(volume.mean(), volume.max()))


def hollow_depths(front: NDArray[Any]) -> NDArray[Any]:
    """Return the depth of each column in a hollow, such as the cleft between the breasts.

    `front` is the skin's distance from the front of the image in each column. A column's depth is
    its distance behind the lower of the peaks on its two sides, in the same unit.
    """
    rim = np.maximum(np.minimum.accumulate(front), np.minimum.accumulate(front[::-1])[::-1])
    return np.asarray(front - rim)
