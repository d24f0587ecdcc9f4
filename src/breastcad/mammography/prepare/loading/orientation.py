"""This module turns images between their delivered orientation and the upright one.

A delivered image is as its file stores it. An upright one has its chest wall at the left or right.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Orientation(NamedTuple):
    """An Orientation holds the steps that make a delivered image upright, in order.

    No step mirrors left and right, since the chest wall may be at either side.
    """

    transposed: bool = False
    upside_down: bool = False

    @classmethod
    def from_directions(cls, along_row: str, down_column: str, side: str) -> "Orientation":
        """Return the orientation for the two values of PatientOrientation and the breast's side.

        An upright image has the feet at the bottom, or in a CC view the medial side.
        """
        transposed = down_column[:1] in ("A", "P") and along_row[:1] not in ("A", "P")
        down = along_row if transposed else down_column
        lateral = bool(side) and down == side
        return cls(transposed, upside_down="H" in down or lateral)

    def upright(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return an upright view of a delivered image."""
        image = image.swapaxes(0, 1) if self.transposed else image
        return image[::-1] if self.upside_down else image

    def delivered(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return a view of an upright image in the delivered orientation."""
        image = image[::-1] if self.upside_down else image
        return image.swapaxes(0, 1) if self.transposed else image

    def delivered_points(self, points: NDArray[Any], rows: int) -> NDArray[Any]:
        """Map (x, y) points from an upright image of height `rows` to the delivered image."""
        if self.upside_down:
            points = np.stack([points[..., 0], rows - 1 - points[..., 1]], axis=-1)
        return points[..., ::-1] if self.transposed else points
