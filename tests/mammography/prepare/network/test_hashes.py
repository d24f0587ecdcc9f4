from itertools import combinations

import cv2
import numpy as np

from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.loading.images import DisplayedMammogram
from breastcad.mammography.prepare.network.card import read_network_card
from breastcad.mammography.prepare.network.hashes import any_match, perceptual_hashes
from breastcad.mammography.study.network.samples import is_held_out
from breastcad.models.ready import SHIPPED
from harness.real_pairs import phantom, read_grey, read_rows


def hashes(pixels, pixel_mm):
    image = DisplayedMammogram(np.ascontiguousarray(pixels), pixel_mm)
    return perceptual_hashes(find_breast(image, 0.5, oblique=False))


def test_an_image_is_known_in_another_form_and_another_breast_is_not():
    images = [phantom(seed=seed)[0].recent for seed in range(4)]
    known = [hashes(image, 0.5) for image in images]
    assert not any(any_match(*pair) for pair in combinations(known, 2))
    image = images[0]
    for pixels, pixel_mm in [
        (cv2.resize(image, None, fx=2.5, fy=2.5), 0.2),
        (cv2.imdecode(cv2.imencode(".jpg", image)[1], cv2.IMREAD_GRAYSCALE), 0.5),
        (image[:, ::-1].astype(np.uint16) << 8, 0.5),
        (np.pad(image, [(0, 0), (80, 0)]), 0.5),
    ]:
        assert any_match(hashes(pixels, pixel_mm), known[0])


def test_the_ready_network_knows_its_films_at_another_size_and_no_others(data):
    seen = read_network_card(SHIPPED / "mammography").seen
    films = read_rows(data / "cbis/pairs.csv")[::40]
    assert {is_held_out(film["patient"], 8) for film in films} == {True, False}
    for film in films:
        pixels = read_grey(data / "cbis" / film["recent"])
        smaller = cv2.resize(pixels, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
        known = any_match(hashes(smaller, float(film["pixel_mm"]) / 0.7), seen)
        assert known != is_held_out(film["patient"], 8), film["recent"]
