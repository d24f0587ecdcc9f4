"""This module defines the set of pixels that both a candidate region and a mark consist of."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.filters import Mask, Points


@dataclass(frozen=True)
class CroppedMask:
    """A CroppedMask is a set of an image's pixels. All its points are (x, y) in that image.

    The mask `inside` covers only its bounding box, which starts at row `top` and column `left`.
    """

    top: int
    left: int
    inside: Mask

    @property
    def corner(self) -> Points:
        return np.array([self.left, self.top], float)

    @property
    def boundary(self) -> Points:
        """Return the polygon through the centres of the largest part's outermost pixels."""
        return np.asarray(filters.contours(self.inside)[0] + self.corner)

    def contains(self, x: float, y: float) -> bool:
        """Return whether the pixel nearest to the point belongs to the set."""
        row, column = round(y) - self.top, round(x) - self.left
        rows, columns = self.inside.shape
        return 0 <= row < rows and 0 <= column < columns and bool(self.inside[row, column])

    def crop(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return a view of the part of `image` that the bounding box covers."""
        height, width = self.inside.shape
        return image[self.top : self.top + height, self.left : self.left + width]


def fill_polygon(corners: NDArray[np.int32]) -> tuple[int, int, Mask]:
    """Return the `top`, `left` and `inside` of the pixels within a polygon of (x, y) corners."""
    left, top, width, height = cv2.boundingRect(corners)
    return top, left, filters.fill([corners - np.array([left, top], np.int32)], (height, width))
