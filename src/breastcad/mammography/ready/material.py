"""This module cuts real tissue and masses out of mammograms, to simulate visits from them."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from breastcad.errors import UnusableError
from breastcad.mammography.index.manifest import CircleMark, Pair
from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.candidates.change import flattened_tissue
from breastcad.mammography.prepare.candidates.templates import PATCH_MM
from breastcad.mammography.prepare.filters import FloatImage, Points
from breastcad.mammography.prepare.loading.images import DisplayedMammogram, checked, read_mammogram
from breastcad.mammography.prepare.loading.marks import read_marks

FADE = (1.0, 1.3)
"""A cut-out mass fades to zero between these distances from its centre, in radii of its mark."""
MASS_DIAMETERS_MM = (8, 30)
MIN_DISTINCTNESS = 1.5
"""A mass is used only if its contrast exceeds this many SDs of its surroundings."""
EDGE_MM = 10
"""Tissue fades out over this distance from the skin and from a film's bright edges."""
MIN_PLACES = 100
MAX_TISSUES_PER_SOURCE = 300

log = logging.getLogger(__name__)


class RealMass(NamedTuple):
    """A RealMass is a marked mass with its background removed, which can be added to tissue."""

    excess: FloatImage
    """This is a square patch around the mass, minus a plane that is fitted to its surroundings. It
    is scaled so that the mean of its core is 1."""
    diameter_mm: float


class Tissue(NamedTuple):
    """A Tissue is the texture of one breast, with the places from which patches may be cut."""

    pattern: FloatImage
    """This is the breast after peripheral correction, in pixels of `PATCH_MM`. It is scaled so that
    its band-passed texture has an SD of 1."""
    places: Points
    """These (x, y) pixels of the pattern lie well away from the breast's edges and its marks."""


class Material(NamedTuple):
    masses: list[RealMass]
    tissues: list[list[Tissue]]
    """Each source has its own list, since both layers of a simulated breast come from one
    source."""


def read_material(sources: Iterable[list[Pair]]) -> Material:
    """Cut masses and tissue out of the recent images. `sources` has a list of pairs per source."""
    material = Material([], [])
    for pairs in sources:
        tissues, step = [], len(pairs) // MAX_TISSUES_PER_SOURCE + 1
        for number, pair in enumerate(pairs):
            try:
                image = checked(read_mammogram(pair.recent), pair.recent)
            except UnusableError as error:
                log.warning("%s is left out: %s", pair.name, error)
                continue
            circles = (mark for mark in pair.marks if isinstance(mark, CircleMark))
            material.masses.extend(filter(None, (cut_mass(image, mark) for mark in circles)))
            if number % step == 0 and (tissue := _tissue(image, pair)):
                tissues.append(tissue)
        material.tissues.extend([tissues] if tissues else [])
    return material


def cut_mass(image: DisplayedMammogram, mark: CircleMark) -> RealMass | None:
    """Cut out a marked mass, or return None if it is faint, at the skin or of unusual size."""
    diameter_mm, side = 2 * mark.radius * image.pixel_mm, round(2 * FADE[1] * mark.radius)
    if not MASS_DIAMETERS_MM[0] <= diameter_mm <= MASS_DIAMETERS_MM[1]:
        return None
    patch = cv2.getRectSubPix(image.pixels.astype(np.float32), (side, side), (mark.x, mark.y))
    y, x = (np.indices(patch.shape) - (side - 1) / 2) / mark.radius
    radii, plane = np.hypot(x, y), np.dstack([x, y, np.ones_like(x)])
    around = radii > FADE[0]
    excess = patch - plane @ np.linalg.lstsq(plane[around], patch[around].astype(float))[0]
    core = excess[radii < 0.6].mean()
    if patch.min() <= patch.max() / 4 or core <= MIN_DISTINCTNESS * excess[around].std():
        return None
    return RealMass((excess * np.interp(radii, FADE, (1, 0)) / core).astype("f4"), diameter_mm)


def _tissue(image: DisplayedMammogram, pair: Pair) -> Tissue | None:
    breast = find_breast(image, PATCH_MM, oblique=False)
    pattern, sd = flattened_tissue(breast)
    depth_mm = filters.distance_inside(np.pad(breast.trimmed().mask, 1))[1:-1, 1:-1] * PATCH_MM
    places = np.argwhere(depth_mm[::4, ::4] > 2 * EDGE_MM)[:, ::-1] * 4
    for mark in read_marks(pair, image.pixels.shape):
        away = np.hypot(*(breast.delivered_points(places) - (mark.x, mark.y)).T)
        places = places[away > 0.75 * mark.diameter_px + 6 / image.pixel_mm]
    fade = (depth_mm / EDGE_MM * 2 - 1).clip(0, 1)
    return Tissue(pattern / sd * fade, places) if len(places) > MIN_PLACES else None
