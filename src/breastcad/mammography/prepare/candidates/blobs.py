"""Multi-scale blob detection by the convergence index of the gradient.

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
"""Each size is searched for on a copy of the image in which it has this radius."""
MIN_CONVERGENCE = 0.1
NEARBY = np.vstack([(0, 0), filters.directions(6) / 2, filters.directions(12)])
"""Shifts that cover the unit disc."""


class Blob(NamedTuple):
    convergence: float
    x: float
    y: float
    radius: float

    def repeats(self, stronger: "Blob") -> bool:
        """Whether this duplicates `stronger`. A much smaller blob suppresses no larger one."""
        small, large = sorted((self.radius, stronger.radius))
        distance = ((self.x - stronger.x) ** 2 + (self.y - stronger.y) ** 2) ** 0.5
        return distance < min(large, 2 * small) and self.radius < 2.5 * stronger.radius


@dataclass(frozen=True)
class ConvergenceMaps:
    """An image as a landscape in which masses are hills."""

    breast: Breast
    flat: FloatImage
    """The image without its darkening towards the skin."""
    convergence: list[FloatImage]
    """A map for each of `RADII_MM`, on a grid scaled to that radius."""

    @classmethod
    def of(cls, image: FloatImage, breast: Breast) -> "ConvergenceMaps":
        """Peripheral correction leaves false ridges where dense tissue ends, but without it the
        gradient at the skin hides masses. So the gradients with and without it are averaged."""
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
        blobs, allowed = [], filters.resize(self.breast.crop(searched), self.convergence[0].shape)
        for radius_mm, values in zip(RADII_MM.tolist(), self.convergence, strict=True):
            peaks = values == cv2.dilate(values, np.ones((RADIUS_PX, RADIUS_PX)))
            peaks &= (values > MIN_CONVERGENCE) & (filters.resize(allowed, values.shape) > 0.5)
            centres = filters.regrid(np.argwhere(peaks)[:, ::-1], values.shape, self.flat.shape)
            for value, (x, y) in zip(values[peaks].tolist(), centres.tolist(), strict=True):
                blobs.append(Blob(value, x, y, radius_mm / self.breast.pixel_mm))
        return blobs

    def peak(self, centre: Points, radius: float, slack: float) -> float:
        """The best convergence within `slack` pixels of a place, at sizes near `radius`."""
        gaps = abs(np.log(RADII_MM / self.breast.pixel_mm / radius))
        near = centre + slack * NEARBY[None]
        return max(
            float(filters.sample(values, filters.regrid(near, self.flat.shape, values.shape)).max())
            for values in (self.convergence[size] for size in np.argsort(gaps)[:3])
        )


def convergence(along_x: FloatImage, along_y: FloatImage) -> FloatImage:
    """The mean cosine between the unit gradients on a ring about each pixel and the way to it."""
    y, x = np.mgrid[-9:10, -9:10] / RADIUS_PX
    distance = np.hypot(x, y) + filters.TINY
    ring = np.exp(-0.5 * ((distance - 0.8) / 0.45) ** 2)
    inwards = -ring / ring.sum() / distance
    return np.asarray(
        cv2.filter2D(along_x, -1, inwards * x) + cv2.filter2D(along_y, -1, inwards * y)
    )
