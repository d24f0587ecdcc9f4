"""This module detects blobs at several scales, by the convergence index of the gradient.

The index (Kobatake and Hashimoto, IEEE Trans. Image Process. 8, 1999) uses the gradient's
direction and not its magnitude, so it does not depend on a mass's contrast or on the detector.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.enhancement import peripheral_correction
from breastcad.mammography.prepare.filters import FloatImage, Mask, Points

RADII_MM = np.geomspace(2.5, 22, 9)
RADIUS_PX = 5
"""Each size of blob is searched for on a copy of the image in which it has this radius."""
MIN_CONVERGENCE = 0.1
NEARBY = np.vstack([(0, 0), filters.directions(6) / 2, filters.directions(12)])
"""These (x, y) shifts cover the unit disc."""


class Blob(NamedTuple):
    """A Blob is a round bright spot. Its centre and radius are in working pixels."""

    convergence: float
    x: float
    y: float
    radius: float

    def repeats(self, stronger: "Blob") -> bool:
        """Return whether this duplicates `stronger`. A far smaller blob suppresses no large one."""
        small, large = sorted((self.radius, stronger.radius))
        distance = ((self.x - stronger.x) ** 2 + (self.y - stronger.y) ** 2) ** 0.5
        return distance < min(large, 2 * small) and self.radius < 2.5 * stronger.radius


@dataclass(frozen=True)
class ConvergenceMaps:
    """ConvergenceMaps hold an image's convergence index at several scales. It peaks at masses."""

    breast: Breast
    flat: FloatImage
    """This is the image after peripheral correction of its darkening towards the skin."""
    convergence: list[FloatImage]
    """There is a map for each of `RADII_MM`, on a grid in which that radius is `RADIUS_PX`."""

    @classmethod
    def of(cls, image: FloatImage, breast: Breast) -> "ConvergenceMaps":
        """Compute the maps of an image on the breast's working grid.

        Peripheral correction leaves false ridges where dense tissue ends, but without it the
        gradient at the skin hides masses. So the gradients with and without it are averaged.
        """
        breast = breast.trimmed()
        plain, flat = peripheral_correction(breast.crop(image), breast)
        factor = RADIUS_PX * breast.pixel_mm / RADII_MM[0]
        finest = [filters.rescale(each, factor) for each in (plain, flat, breast.mask)]
        maps = []
        for radius_mm in RADII_MM:
            *copies, inside = (filters.rescale(each, RADII_MM[0] / radius_mm) for each in finest)
            gradients = [filters.unit_gradients(filters.blur(c, 0.6), inside > 0) for c in copies]
            maps.append(convergence(*np.mean(gradients, axis=0)))
        return cls(breast, flat, maps)

    def blobs(self, searched: Mask) -> list[Blob]:
        """Return a blob for each local maximum within `searched`, at every scale."""
        blobs, allowed = [], filters.resize(self.breast.crop(searched), self.convergence[0].shape)
        for radius_mm, values in zip(RADII_MM.tolist(), self.convergence, strict=True):
            peaks = values == cv2.dilate(values, np.ones((RADIUS_PX, RADIUS_PX)))
            peaks &= (values > MIN_CONVERGENCE) & (filters.resize(allowed, values.shape) > 0.5)
            centres = filters.regrid(np.argwhere(peaks)[:, ::-1], values.shape, self.flat.shape)
            for value, (x, y) in zip(values[peaks].tolist(), centres.tolist(), strict=True):
                blobs.append(Blob(value, x, y, radius_mm / self.breast.pixel_mm))
        return blobs

    def peak(self, centre: Points, radius: float, slack: float) -> float:
        """Return the highest index within `slack` pixels of `centre`, at scales near `radius`."""
        gaps = abs(np.log(RADII_MM / self.breast.pixel_mm / radius))
        near = centre + slack * NEARBY[None]
        return max(
            float(filters.sample(values, filters.regrid(near, self.flat.shape, values.shape)).max())
            for values in (self.convergence[size] for size in np.argsort(gaps)[:3])
        )


def convergence(along_x: FloatImage, along_y: FloatImage) -> FloatImage:
    """Return each pixel's convergence index, from the x and y parts of the unit gradients.

    It is the mean cosine between the gradients on a ring about the pixel and the direction to it.
    """
    y, x = np.mgrid[-9:10, -9:10] / RADIUS_PX
    distance = np.hypot(x, y) + filters.TINY
    ring = np.exp(-0.5 * ((distance - 0.8) / 0.45) ** 2)
    inwards = -ring / ring.sum() / distance
    return np.asarray(
        cv2.filter2D(along_x, -1, inwards * x) + cv2.filter2D(along_y, -1, inwards * y)
    )
