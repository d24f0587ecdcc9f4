"""This module renders a phase's slices as 8-bit images."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.mri.prepare.uptake import Uptake
from breastcad.mri.prepare.volumes import Planes, Signal
from breastcad.settings.mri_preparation import Preparation


def render(
    pre: Planes, post: Planes, uptake: Uptake, settings: Preparation
) -> Iterator[NDArray[np.uint8]]:
    """Yield the 8-bit image of each slice, from feet to head.

    With the setting `channels: post-contrast`, an image is grey. Otherwise its channels are the
    pre-contrast signal, the post-contrast signal and their difference. The first two share one
    scale, so that uptake shows between them.
    """
    by_volume = settings.normalise == "volume"
    if settings.channels == "post-contrast":
        for after in post:
            yield to_8_bits(after, uptake.white_signal if by_volume else after.max())
        return
    for index, (before, after) in enumerate(zip(pre, post, strict=True)):
        enhancement = after - before
        white = uptake.white_signal if by_volume else after.max()
        white_enhancement = uptake.white_enhancement if by_volume else enhancement.max()
        phases = to_8_bits(before, white), to_8_bits(after, white)
        image = cv2.merge([*phases, to_8_bits(enhancement, white_enhancement)])
        # The air is set to black, since its noise differs between scanners and enlarges the file.
        yield np.asarray(cv2.copyTo(image, uptake.body(index)), np.uint8)


def without_enhancement(image: NDArray[np.uint8], where: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Return an image from `render` with its enhancement removed inside the mask `where`.

    The mask covers the same field of view as the image, at any resolution.
    """
    before, after, enhancement = cv2.split(image)
    if np.array_equal(before, after) and np.array_equal(after, enhancement):
        return image  # A grey image does not show its pre-contrast signal.
    flat = cv2.merge([before, before, np.zeros_like(enhancement)])
    chosen = cv2.resize(where.view(np.uint8), image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.copyTo(flat, chosen, image.copy()), np.uint8)


def to_8_bits(plane: Signal, white: float | np.float32) -> NDArray[np.uint8]:
    """Map the values from 0 to `white` linearly to 0 to 255, and clip those outside that range."""
    scale = 255 / float(white) if white > 0 else 0
    return np.asarray(cv2.addWeighted(plane, scale, plane, 0, 0, dtype=cv2.CV_8U), np.uint8)
