"""The breast's mask on real digital images, where fat can be as black as air."""

import cv2
import numpy as np
import pytest

from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.loading.images import DisplayedMammogram
from tests.mammography.archives import rows


def test_digital_breasts_are_whole_and_face_the_right_way(data):
    """CDD-CESM hangs a right breast's chest wall on the right, and its air is black."""
    for row in rows(data / "cdd/pairs.csv"):
        pixels = cv2.imread(data / "cdd" / row["recent"], cv2.IMREAD_GRAYSCALE)
        breast = find_breast(DisplayedMammogram(pixels, float(row["pixel_mm"])), 0.8, oblique=False)
        assert breast.mirrored == (row["laterality"] == "R"), row["recent"]
        assert np.mean(breast.mask[breast.pixels > 0.1]) > 0.75, row["recent"]


def test_black_padding_is_not_taken_for_a_films_grey_air(data):
    film = cv2.imread(data / "mias/images/mdb023.png", cv2.IMREAD_GRAYSCALE)
    plain, padded = (
        find_breast(DisplayedMammogram(pixels, 0.2), 0.8, oblique=False).mask.sum()
        for pixels in (film, np.pad(film, 120))
    )
    assert padded == pytest.approx(plain, rel=0.03)
