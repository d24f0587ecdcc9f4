"""This module makes perceptual hashes, which recognise an image at another size or format.

A hash is the signs of 256 low-frequency DCT coefficients, which is too little to show the image.
"""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.filters import FloatImage

HASH_BYTES = 32
MAX_DIFFERENT_BITS = 36
"""Two hashes of the same image differ by at most this many bits.

Resizing changes about 2 bits, and two different films differ by 126 with an SD of 11.
"""


def perceptual_hashes(breast: Breast) -> list[str]:
    """Return a hash of the whole image, and one of the breast alone, which survives cropping."""
    left, top, width, height = cv2.boundingRect(breast.mask.view(np.uint8))
    alone = (breast.pixels * breast.mask)[top : top + height, left : left + width]
    return [_hash(breast.pixels), _hash(alone)]


def any_match(hashes: Iterable[str], known: Iterable[str]) -> bool:
    """Return whether any of `hashes` is near enough to one of `known` to be of the same image."""
    others = _words(known)
    differences = (np.bitwise_count(words ^ others).sum(axis=1) for words in _words(hashes))
    return any((bits <= MAX_DIFFERENT_BITS).any() for bits in differences)


def _hash(image: FloatImage) -> str:
    small = filters.resize(image, (64, 64))
    detail = small - filters.blur(small, 2)
    # The tanh keeps the outline, which all breasts share, from outweighing the tissue.
    coefficients = cv2.dct(np.tanh(detail / (abs(detail).mean() + filters.TINY)))
    return np.packbits(coefficients[2:18, 2:18] > 0).tobytes().hex()


def _words(hashes: Iterable[str]) -> NDArray[np.uint64]:
    return np.frombuffer(bytes.fromhex("".join(hashes)), np.uint64).reshape(-1, HASH_BYTES // 8)
