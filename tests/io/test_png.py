import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import integers, just, tuples
from PIL import Image

from breastcad.io import png
from breastcad.io.png import encode_png

SIDES = integers(1, 40)


def by_pillow(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


@given(arrays(np.uint8, tuples(SIDES, SIDES, just(3)) | tuples(SIDES, SIDES)))
def test_prepared_images_decode_as_pillow_decodes_them(pixels):
    data = encode_png(pixels)
    assert np.array_equal(png.decode_png(data), by_pillow(data))


@given(arrays(np.uint16, tuples(SIDES, SIDES)))
def test_pillow_reads_every_value_of_a_16_bit_image(pixels):
    assert np.array_equal(Image.open(io.BytesIO(encode_png(pixels.T))), pixels.T)


@pytest.mark.parametrize("mode", ["RGB", "L", "P"])
def test_other_writers_images_decode_too(mode):
    file = io.BytesIO()
    Image.radial_gradient("L").convert(mode).save(file, "png")
    assert np.array_equal(png.decode_png(file.getvalue()), by_pillow(file.getvalue()))


def test_prepared_colour_images_take_the_fast_way(monkeypatch):
    monkeypatch.delattr(png, "cv2")
    pixels = np.random.default_rng(0).integers(0, 256, (448, 448, 3), np.uint8)
    assert np.array_equal(png.decode_png(encode_png(pixels)), pixels)
