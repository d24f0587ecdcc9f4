"""This module draws synthetic masses on a phantom or on a real mammogram."""

from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.mammography.index.manifest import Label

REACH = 2.2
"""A spicule ends at most this many radii from the centre of its mass."""
SPICULES = 14

Grey = TypeVar("Grey", bound=np.number[Any])


def add_mass(
    pixels: NDArray[Grey],
    x: float,
    y: float,
    diameter_px: float,
    label: Label = "benign",
    contrast: float = 0.2,
    seed: int = 0,
) -> NDArray[Grey]:
    """Return a copy of an image with a mass centred on column `x` and row `y`.

    A benign mass is a smooth oval, and a suspicious one is irregular and spiculated. `contrast` is
    the brightness added at its centre, as a fraction of white, which for floats is 1. The same seed
    gives the same shape at any size.
    """
    radius = diameter_px / 2
    reach = int(REACH * radius) + 1
    box = tuple(
        slice(max(0, round(centre) - reach), round(centre) + reach + 1) for centre in (y, x)
    )
    rows, columns = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
    offset = (columns[:, box[1]] - x + 1j * (rows[box[0]] - y)) / radius
    shape = _oval if label == "benign" else _star
    density = cv2.GaussianBlur(shape(offset, np.random.default_rng(seed)), (0, 0), 0.04 * radius)
    white = np.iinfo(pixels.dtype.name).max if pixels.dtype.kind == "u" else 1
    changed = pixels.copy()
    changed[box] = np.minimum(pixels[box] + contrast * white * density, white)
    return changed


def _oval(offset: NDArray[Any], rng: np.random.Generator) -> Any:
    """Return an ellipsoid's thickness, which has a sharp edge, at offsets of x + iy in radii."""
    turned, stretch = offset * np.exp(1j * rng.uniform(0, np.pi)), rng.uniform(1, 1.18)
    squared = (turned.real / stretch) ** 2 + (turned.imag * stretch) ** 2
    return np.sqrt(np.maximum(0, 1 - squared))


def _star(offset: NDArray[Any], rng: np.random.Generator) -> Any:
    """Return the density of a lobulated, spiculated mass, at offsets of x + iy in radii."""
    distance, angle = np.abs(offset), np.angle(offset)
    lobes = sum(
        rng.uniform(0.05, 0.1) * np.cos(order * angle + rng.uniform(0, 2 * np.pi))
        for order in (2, 3, 5, 7)
    )
    core = (1 - np.tanh((distance / (1 + lobes) - 0.85) / 0.25)) / 2
    spicules = np.zeros(offset.shape)
    for direction in (np.arange(SPICULES) + rng.uniform(0, 0.8, SPICULES)) * 2 * np.pi / SPICULES:
        along = offset * np.exp(-1j * direction)
        taper = np.maximum(0, 1 - along.real / rng.uniform(1.5, REACH)) * (along.real > 0)
        spicules = np.maximum(spicules, taper * np.exp(-((along.imag / 0.07) ** 2)))
    return np.maximum(core, spicules)
