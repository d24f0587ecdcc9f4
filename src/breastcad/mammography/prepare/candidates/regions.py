"""This module defines a candidate region, and finds regions by the paper's thresholding."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.cropped_mask import CroppedMask, fill_polygon
from breastcad.mammography.prepare.filters import FloatImage, Mask, Points
from breastcad.settings.subtraction import Segmentation

UNSHARP_SD_PX = 1.0
RAYS = filters.directions(48)
SURROUNDINGS = np.linspace(1.2, 1.6, 5)
"""A region is compared with the tissue at these multiples of the distance to its outline."""
IN_PLACE = np.zeros((1, 2))


@dataclass(frozen=True)
class Region(CroppedMask):
    """A Region is a part of the working grid that may be a mass. Its lengths are in pixels."""

    @classmethod
    def within(cls, polygon: Points, shape: tuple[int, ...]) -> "Region":
        """Return the region inside an (x, y) polygon, clipped to an image of `shape`."""
        corners = np.rint(polygon.clip(0, np.subtract(shape[::-1], 1))).astype(np.int32)
        return cls(*fill_polygon(corners))

    @cached_property
    def centre(self) -> Points:
        return np.asarray(np.argwhere(self.inside).mean(axis=0)[::-1] + self.corner)

    @cached_property
    def radius(self) -> float:
        """Return the radius of the disc with the same area."""
        return float(np.sqrt(self.inside.sum() / np.pi))

    def at_centre(self, image: NDArray[Any]) -> float:
        """Return the value of an image on the working grid at the region's centroid."""
        return float(image[round(self.centre[1]), round(self.centre[0])])

    @cached_property
    def reach(self) -> FloatImage:
        """Return how far the region extends from its centre along each of `RAYS`."""
        steps = np.arange(sum(self.inside.shape))[:, None] * RAYS[:, None]
        start = self.centre - self.corner + 1
        return np.asarray(filters.sample(np.pad(self.inside, 1), start + steps).sum(axis=1).clip(1))

    def spokes(self, fractions: Points) -> Points:
        """Return a row of points for each ray, at these fractions of the way to the outline."""
        return np.asarray(self.centre + np.outer(self.reach, fractions)[..., None] * RAYS[:, None])

    def contrasts(self, image: FloatImage, part: Points, shifts: Points = IN_PLACE) -> FloatImage:
        """Return the mean of a `part` of each ray minus the mean just outside the region.

        `part` lists fractions of the way to the outline. The result has a row for each (x, y) shift
        of the region, and a column for each ray.
        """
        inner, outer = (
            filters.sample(image, np.concatenate(self.spokes(each) + shifts[:, None, None]))
            for each in (part, SURROUNDINGS)
        )
        return np.asarray(inner.mean(axis=1) - outer.mean(axis=1)).reshape(len(shifts), -1)


def threshold_regions(image: FloatImage, searched: Mask, settings: Segmentation) -> list[Region]:
    """Segment `image` within `searched`, and return the connected parts, the largest first.

    The steps are unsharp masking, Otsu's threshold, erosion and closing.
    """
    image = image * searched
    sharp = image + settings.unsharp_amount * (image - filters.blur(image, UNSHARP_SD_PX))
    bright = filters.morph(sharp > filters.otsu(sharp), cv2.MORPH_ERODE, settings.erode_px)
    bright = filters.morph(bright, cv2.MORPH_CLOSE, settings.close_px)
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(bright.astype(np.uint8))
    regions = [
        Region(top, left, numbers[top : top + height, left : left + width] == number)
        for number, (left, top, width, height, _) in enumerate(boxes[1:].tolist(), start=1)
    ]
    return sorted(regions, key=lambda region: -region.radius)


def number_regions(regions: list[Region], shape: tuple[int, ...]) -> NDArray[np.uint16]:
    """Return a label image of the regions, counted from 1. Where two overlap, the smaller shows."""
    numbers = np.zeros(shape, np.uint16)
    for number, region in sorted(enumerate(regions, start=1), key=lambda pair: -pair[1].radius):
        region.crop(numbers)[region.inside] = number
    return numbers
