"""Real masses from CBIS-DDSM, cut out of their films so that they can be added to other images."""

from dataclasses import dataclass

import cv2
import numpy as np

from breastcad.mammography.study.network.samples import is_held_out
from tests.mammography.real_pairs import read_grey, read_rows
from tests.support import DATA

FADE = (1.0, 1.3)
"""The radii of its mark between which a mass fades out."""


@dataclass(frozen=True)
class RealMass:
    excess: np.ndarray
    """A square about the mass, minus the plane through its surroundings. Its core's mean is 1."""
    diameter_mm: float

    def added(self, image, pixel_mm, centre, contrast, scale=1.0, degrees=0.0):
        """The image with the mass at `centre`, its core `contrast` grey levels brighter."""
        side = round(FADE[1] * self.diameter_mm * scale / pixel_mm)
        patch = cv2.resize(self.excess, (side, side), interpolation=cv2.INTER_CUBIC)
        middle = (side - 1) / 2
        move = cv2.getRotationMatrix2D((middle, middle), degrees, 1)
        move[:, 2] += np.subtract(centre, middle)
        mass = cv2.warpAffine(patch, move, image.shape[::-1])
        depth = cv2.CV_8U if image.dtype == np.uint8 else cv2.CV_32F
        return cv2.addWeighted(image, 1, mass, contrast, 0, dtype=depth)


def real_masses(held_out):
    """The distinct ones of 8 to 30 mm clear of the skin, of women the network never saw or saw."""
    films = {_view(row): row for row in read_rows(DATA / "cbis/pairs.csv")}
    for mark in read_rows(DATA / "cbis/masses.csv"):
        film, radius = films[_view(mark)], float(mark["radius"])
        diameter_mm = 2 * radius * float(film["pixel_mm"])
        if is_held_out(mark["patient"], 8) != held_out or not 8 <= diameter_mm <= 30:
            continue
        side, centre = round(2 * FADE[1] * radius), (float(mark["x"]), float(mark["y"]))
        pixels = read_grey(DATA / "cbis" / film["recent"])
        patch = cv2.getRectSubPix(pixels, (side, side), centre, patchType=cv2.CV_32F)
        y, x = (np.indices(patch.shape) - (side - 1) / 2) / radius
        radii, plane = np.hypot(x, y), np.dstack([x, y, np.ones_like(x)])
        around = radii > FADE[0]
        excess = patch - plane @ np.linalg.lstsq(plane[around], patch[around])[0]
        core = excess[radii < 0.6].mean()
        if patch.min() > patch.max() / 4 and core > 1.5 * excess[around].std():
            faded = excess * np.interp(radii, FADE, (1, 0)) / core
            yield RealMass(faded.astype(np.float32), diameter_mm)


def _view(row):
    return row["patient"], row["laterality"], row["view"]
