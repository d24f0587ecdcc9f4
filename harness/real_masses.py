"""Real masses from CBIS-DDSM, cut out of their films so that they can be added to other images."""

import cv2
import numpy as np

from breastcad.mammography.index.manifest import CircleMark
from breastcad.mammography.prepare.loading.images import DisplayedMammogram
from breastcad.mammography.ready.material import FADE, cut_mass
from breastcad.mammography.study.network.samples import is_held_out
from harness.real_pairs import read_grey, read_rows
from harness.support import DATA


def with_real_mass(image, pixel_mm, mass, centre, contrast, scale=1.0, degrees=0.0):
    """The image with the mass at `centre`, its core `contrast` grey levels brighter."""
    side = round(FADE[1] * mass.diameter_mm * scale / pixel_mm)
    patch = cv2.resize(mass.excess, (side, side), interpolation=cv2.INTER_CUBIC)
    middle = (side - 1) / 2
    move = cv2.getRotationMatrix2D((middle, middle), degrees, 1)
    move[:, 2] += np.subtract(centre, middle)
    excess = cv2.warpAffine(patch, move, image.shape[::-1])
    depth = cv2.CV_8U if image.dtype == np.uint8 else cv2.CV_32F
    return cv2.addWeighted(image, 1, excess, contrast, 0, dtype=depth)


def real_masses():
    """The distinct ones of 8 to 30 mm clear of the skin, of women whom no network saw."""
    films = {_view(row): row for row in read_rows(DATA / "cbis/pairs.csv")}
    for mark in read_rows(DATA / "cbis/masses.csv"):
        if is_held_out(mark["patient"], 8):
            film = films[_view(mark)]
            image = DisplayedMammogram(
                read_grey(DATA / "cbis" / film["recent"]), float(film["pixel_mm"])
            )
            circle = CircleMark(**{name: mark[name] for name in ("label", "x", "y", "radius")})
            if mass := cut_mass(image, circle):
                yield mass


def _view(row):
    return row["patient"], row["laterality"], row["view"]
