"""This module checks what a mammogram's header says against what its pixels show."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from breastcad.errors import UnusableError
from breastcad.mammography.prepare.loading.appearance import (
    Appearance,
    histogram_unevenness,
    is_mask,
    within_white_frame,
)
from breastcad.mammography.prepare.loading.orientation import Orientation

USUAL_BREAST_MM, POSSIBLE_BREAST_MM = (80.0, 330.0), (60.0, 430.0)
"""These ranges bound a breast's length along the chest wall.

In five collections that length is about 95 to 290 mm.
"""
MIN_CONTRAST = 0.06
"""Tissue with less contrast than this suggests a detector's raw counts.

Raw counts fall exponentially, so nearly all of their range lies between air and skin.
"""
MIN_UNEVENNESS = 0.02
MAX_BOTTOM_CUT, MAX_FRONT_CUT = 0.925, 0.6
AS_SHOWN = "Supply the image for presentation, as a radiologist's screen shows it."


class CheckedImage(NamedTuple):
    """A CheckedImage holds an image's corrected pixels and orientation, and any warnings."""

    pixels: NDArray[Any]
    """The air is black, and so is any frame that was white."""
    orientation: Orientation
    warnings: list[str]


def examine(pixels: NDArray[Any], pixel_mm: float, stated: Orientation, name: str) -> CheckedImage:
    """Correct clear faults of polarity and orientation, or refuse an unsearchable image.

    `pixels` are the displayed grey levels as delivered, and `name` begins each message.
    """
    if is_mask(pixels):
        raise UnusableError(
            f"{name} has only a few grey levels: it is a mask, or its window hides the tissue. "
            f"{AS_SHOWN}"
        )
    inside = within_white_frame(pixels)
    delivered = Appearance.of(pixels[inside])
    is_negative = delivered.is_negative
    if not is_negative and pixels[inside].shape != pixels.shape and delivered.dark_bulge > 0:
        is_negative = Appearance.of(pixels).is_negative  # What seemed a frame may be the air.
    if is_negative:
        pixels = ~pixels
        inside = within_white_frame(pixels)
        delivered = Appearance.of(pixels[inside])
    content = pixels[inside]
    if content.shape != pixels.shape:
        pixels = np.zeros_like(pixels)
        pixels[inside] = content
    orientation, turned = _orientation(delivered, stated)
    upright = delivered.turned(orientation)
    if subject := upright.other_subject:
        raise UnusableError(
            f"{name} does not look like a mammogram: it shows {subject}. "
            "Check that it is the right file, and not rotated."
        )
    remarks = [
        *turned,
        *_check_size(upright, max(content.shape) * pixel_mm, pixel_mm, name),
        *_check_values(upright, content, is_negative, name),
    ]
    _, bottom, front = upright.cut_shares
    if bottom > MAX_BOTTOM_CUT or front > MAX_FRONT_CUT:
        remarks.append("shows only part of the breast. What lies past its edge was not searched.")
    return CheckedImage(pixels, orientation, [f"{name} {remark}" for remark in remarks])


def _orientation(delivered: Appearance, stated: Orientation) -> tuple[Orientation, list[str]]:
    """Return the stated orientation, or a corrected one and a warning if it is sideways."""
    upright = delivered.turned(stated)
    if stated.transposed and upright.aspect > 1 and not delivered.is_sideways:
        return Orientation(), [
            "is rotated by its header's PatientOrientation, but its pixels are upright, so it was "
            "not turned."
        ]
    if stated.transposed or not upright.is_sideways or upright.other_subject:
        return stated, []
    # The image's edge cuts through the axilla, which belongs at the top.
    top, bottom, _ = delivered.turned(Orientation(transposed=True)).cut_shares
    return Orientation(transposed=True, upside_down=bottom > top), [
        "is rotated, with its chest wall at the top or the bottom, so it was turned."
    ]


def _check_size(image: Appearance, image_mm: float, pixel_mm: float, name: str) -> Iterator[str]:
    breast_mm = image.length * image_mm
    implied = f"has a pixel size of {pixel_mm:g} mm, which makes the breast {breast_mm:.0f} mm long"
    fix = "If the image was resized, give the size of its present pixels."
    if not POSSIBLE_BREAST_MM[0] <= breast_mm <= POSSIBLE_BREAST_MM[1]:
        raise UnusableError(f"{name} {implied}. No breast has that size. {fix}")
    if not USUAL_BREAST_MM[0] <= breast_mm <= USUAL_BREAST_MM[1]:
        yield f"{implied}. That is unusual. {fix}"


def _check_values(
    image: Appearance, pixels: NDArray[Any], was_negative: bool, name: str
) -> Iterator[str]:
    is_flat = image.tissue_contrast < MIN_CONTRAST
    if was_negative and is_flat:
        raise UnusableError(
            f"{name} holds a detector's raw counts: its air is white, and its tissue nearly "
            f"black. {AS_SHOWN}"
        )
    if was_negative:
        yield (
            "is a negative, with white air, so it was inverted. If it holds a detector's raw "
            "counts, masses may be missed."
        )
    elif image.may_be_negative:
        yield (
            "may be a negative, or hold a detector's raw counts: its dark part has the shape of a "
            f"breast. It was searched as it is. {AS_SHOWN}"
        )
    if is_flat:
        yield (
            "has almost no contrast within the breast, as a raw, recombined or badly windowed "
            f"image has, so masses may be missed. {AS_SHOWN}"
        )
    if histogram_unevenness(pixels) < MIN_UNEVENNESS:
        yield f"is histogram-equalised, which adds false findings. {AS_SHOWN}"
