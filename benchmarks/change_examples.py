"""Simulated visits, with a real mass that is new, grown, stable or smaller, for the change network.

No public set has temporal pairs with marked masses. So a visit's tissue is the sum of two layers
from CBIS-DDSM's films. Between the visits one layer is bent a little, and the other slides or is
replaced, as overlapping tissue does. Lengths are in pixels of the patches.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.candidates.change import OUTCOMES, flattened_tissue
from breastcad.mammography.prepare.candidates.templates import PATCH_MM, compare_patches, patch_side
from breastcad.mammography.prepare.loading.images import Mammogram
from breastcad.mammography.study.network.images import is_held_out
from tests.mammography.real_masses import FADE, RealMass, real_masses
from tests.mammography.real_pairs import read_grey, read_rows
from tests.support import DATA

SHARES = {"new": 0.33, "grown": 0.32, "stable": 0.31, "shrunk": 0.04}
CONTRAST = (1.7, 12)
"""Of a mass's core, in SDs of the tissue's pattern."""
FILM_EDGE_MM = 10
EVERY_NTH_FILM = 3


class Tissue(NamedTuple):
    pattern: np.ndarray
    """With an SD of 1, and faded out towards the skin and the film's bright edges."""
    places: np.ndarray
    """Clear of those and of the masses."""


def example(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, int]:
    """What the network sees of one pair of visits, and the index of its outcome."""
    outcome = random.choice(list(SHARES), p=list(SHARES.values()))
    mass = _any_mass(random)
    radius = mass.diameter_mm / 2 / PATCH_MM * np.exp(random.normal(0, 0.15))
    # A finding's size and centre are those of its outline, which is sometimes far off.
    found = radius * np.exp(random.normal(0, 0.13 if random.random() < 0.8 else 0.35))
    centre = random.normal(0, radius * (0.11 if random.random() < 0.75 else 0.3), 2)
    recent, prior = _visits(patch_side(found), radius, random)
    contrast, linear = np.exp(random.uniform(*np.log(CONTRAST))), radius * _any_turn(random)
    hidden = random.uniform(0.5, 1) if random.random() < 0.2 else 0
    if outcome == "stable" and random.random() < 0.06:
        contrast = hidden = 0  # The finding is only the tissue.
    recent = _with_mass(recent, mass, linear, centre, contrast, hidden)
    if size := _size_in_prior(outcome, random):
        if outcome == "grown" and random.random() < 0.2:
            mass = _any_mass(random)  # Growth changes its shape.
        slide = random.normal(0, random.choice([2, 5, 10], p=[0.35, 0.45, 0.2]), 2).clip(-26, 26)
        linear = (
            size * _distortion(0.03, random) @ filters.rotation(random.normal(0, 0.17)) @ linear
        )
        contrast *= np.exp(random.normal(0, 0.2)) * size ** random.random()
        prior = _with_mass(prior, mass, linear, centre + slide, contrast, hidden)
    if random.random() < 0.1:
        recent, prior = _with_neighbour((recent, prior), centre, radius, random)
    if random.random() < 0.1:
        recent, prior = _with_calcification((recent, prior), found, random)
    comparison = compare_patches(_imaged(recent, random), _imaged(prior, random), found)
    return comparison.views.astype(np.float16), comparison.features, OUTCOMES.index(outcome)


def _size_in_prior(outcome, random):
    growth = 1.5 if random.random() < 0.6 else random.uniform(1.35, 2.4)
    sizes = {"new": 0, "grown": 1 / growth, "stable": 1, "shrunk": random.uniform(1.35, 1.7)}
    return sizes[outcome] * np.exp(random.normal(0, 0.04))


def _visits(side, radius, random):
    """A faint mass is found only on bright tissue, so the brightest of a few places is taken."""
    tries = [_layer(random) for _ in range(random.integers(1, 9))]
    pattern, place, turn = max(tries, key=lambda each: _cut(*each, max(round(radius), 2)).mean())
    other, share = _layer(random), random.uniform(0.1, 1)
    recent = _cut(pattern, place, turn, side) + share * _cut(*other, side)
    distortion = _distortion(0.08, random)
    if random.random() < 0.6:
        other = other[0], random.normal(other[1], random.uniform(3, 15)), distortion @ other[2]
    else:
        other = _layer(random)
    prior = _cut(pattern, random.normal(place, 3), distortion @ turn, side)
    prior += share * _cut(*other, side)
    bends = random.normal(0, random.uniform(0.3, 3), (max(3, side // 25),) * 2 + (2,))
    bends = cv2.resize(bends.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    prior = filters.sample(prior, filters.coordinates(prior.shape) + bends)
    # Many detectors' processing raises fine detail far above a film's.
    sd, amount = random.uniform(2, 8), random.uniform(0, 0.9)
    recent, prior = (each - amount * filters.blur(each, sd) for each in (recent, prior))
    gain = (1 + 1.5 * amount) / np.hypot(1, share)
    return gain * recent, gain * np.exp(random.normal(0, 0.15)) * prior


def _with_mass(patch, mass, linear, centre, contrast, hidden):
    """`linear` maps the unit circle to its mark. It replaces the share `hidden` of the tissue."""
    linear = linear * 2 * FADE[1] / len(mass.excess)
    zoom = np.sqrt(abs(np.linalg.det(linear)))
    excess = filters.blur(mass.excess, 0.4 / zoom) if zoom < 0.8 else mass.excess
    middle = (len(excess) - 1) / 2 - np.linalg.solve(linear, centre)
    radii = np.hypot(*(np.indices(excess.shape, np.float32) / (len(excess) - 1) * 2 - 1))
    cover = np.interp(radii * FADE[1], FADE, (hidden, 0)).astype(np.float32)
    excess, cover = (_cut(each, middle, linear, len(patch)) for each in (excess, cover))
    return patch * (1 - cover) + contrast * excess


def _with_neighbour(patches, centre, radius, random):
    """A small mass beside the first one, which both visits show."""
    mass, size, turn = _any_mass(random), random.uniform(4, 12), _any_turn(random)
    place = centre + turn[0] * (radius + size + random.uniform(0, 12))
    contrast = np.exp(random.uniform(*np.log(CONTRAST)))
    for patch in patches:
        yield _with_mass(patch, mass, size * turn, random.normal(place, 2), contrast, hidden=0)


def _with_calcification(patches, spread, random):
    place, contrast = random.normal(len(patches[0]) / 2, spread, 2), random.uniform(8, 30)
    for patch in patches:
        centre = random.normal(place, 2).astype(int).tolist()
        yield patch + contrast * cv2.circle(np.zeros(patch.shape, np.float32), centre, 2, 1, -1)


def _imaged(patch, random):
    """With its own blur and noise, so that the film's grain does not give a match away."""
    noise = random.uniform(0, 0.5) * random.standard_normal(patch.shape, np.float32)
    return filters.blur(patch, random.uniform(0.3, 0.8)) + noise


def _cut(image, centre, linear, side):
    affine = np.column_stack([linear, (side - 1) / 2 - linear @ centre])
    return cv2.warpAffine(image, affine, (side, side))


def _layer(random):
    pattern, places = _tissues()[random.integers(len(_tissues()))]
    turn = _any_turn(random) * np.exp(random.normal(0, 0.15))
    return pattern, places[random.integers(len(places))], turn


def _any_turn(random):
    return filters.rotation(random.uniform(0, 2 * np.pi)) * (1, random.choice([-1, 1]))


def _distortion(sd, random):
    return np.eye(2) + random.normal(0, sd, (2, 2))


def _any_mass(random):
    """Now and then a smooth ball, such as a cyst, and of any size."""
    if random.random() < 0.08:
        radii = np.hypot(*(np.indices((53, 53), np.float32) - 26)) * FADE[1] / 26
        return RealMass(np.sqrt((1 - radii**2).clip(0)) / 0.9, random.uniform(5, 40))
    return _masses()[random.integers(len(_masses()))]


@cache
def _masses():
    return list(real_masses(held_out=False))


@cache
def _tissues():
    marks, tissues = read_rows(DATA / "cbis/masses.csv"), []
    for film in read_rows(DATA / "cbis/pairs.csv")[::EVERY_NTH_FILM]:
        if is_held_out(film["patient"], 8):
            continue
        image = Mammogram(read_grey(DATA / "cbis" / film["recent"]), float(film["pixel_mm"]))
        breast = find_breast(image, PATCH_MM, oblique=False)
        pattern, sd = flattened_tissue(breast)
        depth_mm = filters.distance_inside(np.pad(breast.trimmed().mask, 1))[1:-1, 1:-1] * PATCH_MM
        places = np.argwhere(depth_mm[::4, ::4] > 2 * FILM_EDGE_MM)[:, ::-1] * 4
        for mark in marks:
            if all(mark[key] == film[key] for key in ("patient", "laterality", "view")):
                away = breast.delivered_points(places) - (float(mark["x"]), float(mark["y"]))
                places = places[np.hypot(*away.T) > 1.5 * float(mark["radius"]) + 20]
        if len(places) > 100:
            fade = (depth_mm / FILM_EDGE_MM * 2 - 1).clip(0, 1)
            tissues.append(Tissue(pattern / sd * fade, places))
    return tissues
