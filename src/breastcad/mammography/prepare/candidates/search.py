"""This module outlines the candidate regions: the network's detections and the strongest blobs."""

import math

import cv2
import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.candidates.blobs import Blob, ConvergenceMaps
from breastcad.mammography.prepare.candidates.regions import RAYS, Region
from breastcad.mammography.prepare.filters import FloatImage, Mask, Points
from breastcad.mammography.prepare.network.maps import Detection, Map
from breastcad.mammography.prepare.network.scoring import ScoredImage

MAX_MASSES, MAX_CANCERS = 12, 4
"""At most this many detections are taken from the map of masses, and from each map of cancer."""
MIN_CANCER_LOGIT = -1.5
MIN_OUTLINED_LOGIT = 0.0
"""Only a cancer above this logit takes the network's outline, which may swallow a nearby mass."""
MIN_OUTLINED_RADIUS_MM = 13.0
"""The network's outlines are too coarse for a lesion with a smaller radius than this."""
MASS_SHARE = 0.7
"""A likely mass inside an outline, with this share of its radius, is the same lesion.

The mass is then kept instead, since it is outlined better.
"""
WHITE, FILM_EDGE_MM = 0.99, 8.0
CROSSINGS = np.geomspace(0.5, 1.7, 24)
"""An outline may cross each ray at these distances from the centre, in radii of the blob."""
INNERMOST = ((6.0, 9.0), (0.4, 0.76))
"""These are radii in mm, and the innermost crossing that is allowed for a detection of each.

Values between them are interpolated. The network estimates a mass's radius well, unless the mass is
smaller than those that it learnt from.
"""
OUTERMOST, CROSSING_STEP = 1.25, 1.05
TURN_COST = 0.15
OFF_BREAST_COST = 10.0
OUTLINE_BLUR_MM = 0.4
EDGE_MM = 4.0
"""No blob is centred this near the edge of the breast or film, where bright strips often lie."""
SIZE_EXPONENT = 0.2
"""Strength grows with this power of the radius, since small blobs arise by chance more often."""
SUBTRACTION_WEIGHT = 0.9
"""Blobs in the subtraction are weakened by this factor, because a mass that shows in both images is
outlined better on the recent one."""


Candidates = dict[Blob, Region]
"""Candidates map each blob to its outlined region, in order of strength."""


def network_candidates(
    scored: ScoredImage, image: FloatImage, breast: Breast, searched: Mask, count: int
) -> Candidates:
    """Outline the network's masses and cancers, and keep the best `count` centred where `searched`.

    A large cancer is one region, in place of all the detections in it.
    """
    masses, mm = scored.masses.detections(MAX_MASSES), breast.pixel_mm
    cancers = [found for maps in scored.cancers for found in maps.detections(MAX_CANCERS)]
    cancers = sorted((each for each in cancers if each.logit > MIN_CANCER_LOGIT), key=_weakness)
    if scored.cancers:  # A network of format 2 keeps the candidates that it always had.
        searched = searched & ~_film_edge(breast)
    large = _large_cancers(scored, cancers, masses, breast)
    kept = {blob: region for blob, region in large.items() if region.at_centre(searched)}
    outlined, smooth = list(kept.values()), filters.blur(image, OUTLINE_BLUR_MM / mm)
    for found in [*masses, *cancers]:
        blob = _blob(found, mm)
        if (
            not breast.shows(np.array([[[blob.x, blob.y]]])).all()
            or any(region.contains(blob.x, blob.y) for region in outlined)
            or (found in cancers and any(blob.repeats(other) for other in kept))
        ):
            continue
        if (region := outline(smooth, blob, breast, _crossings(found))).at_centre(searched):
            kept[blob] = region
    return {blob: kept[blob] for blob in sorted(kept, key=lambda b: -b.convergence)[:count]}


def _large_cancers(
    scored: ScoredImage, cancers: list[Detection], masses: list[Detection], breast: Breast
) -> Candidates:
    """Return the network's outline about each likely cancer that no one mass accounts for."""
    if not (likely := [found for found in cancers if found.logit > MIN_OUTLINED_LOGIT]):
        return {}
    mm, shape = breast.pixel_mm, breast.mask.shape
    logits = sum(maps.resampled(Map.LESION, shape, mm) for maps in scored.cancers)
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(((logits > 0) & breast.mask).view("u1"))
    inner, kept = [_blob(mass, mm) for mass in masses if mass.logit > 0], {}
    for number, (left, top, width, height, _) in enumerate(boxes[1:].tolist(), start=1):
        part = numbers[top : top + height, left : left + width] == number
        region = Region(top, left, filters.fill(filters.contours(part), part.shape))
        peaks = [b for b in (_blob(found, mm) for found in likely) if region.contains(b.x, b.y)]
        is_mass = any(
            region.contains(mass.x, mass.y) and mass.radius > MASS_SHARE * region.radius
            for mass in inner
        )
        if peaks and region.radius * mm >= MIN_OUTLINED_RADIUS_MM and not is_mass:
            x, y = region.centre.tolist()
            kept[Blob(peaks[0].convergence, x, y, region.radius)] = region
    return kept


def _film_edge(breast: Breast) -> Mask:
    """Return the pure white pixels near the top, the bottom or the chest wall.

    They are the film's edge, which the breast's mask may include.
    """
    edge, width = breast.pixels > WHITE, round(FILM_EDGE_MM / breast.pixel_mm)
    edge[width:-width, int(breast.mask.any(axis=0).argmax()) + width :] = False
    return edge


def _blob(found: Detection, pixel_mm: float) -> Blob:
    """Convert a detection to a blob in working pixels, with its logit in place of `convergence`."""
    x, y, radius = (mm / pixel_mm for mm in found[:3])
    return Blob(found.logit, x - 0.5, y - 0.5, radius)


def _weakness(found: Detection) -> float:
    return -found.logit


def _crossings(found: Detection) -> Points:
    first = float(np.interp(found.radius, *INNERMOST))
    return np.geomspace(first, OUTERMOST, 1 + round(math.log(OUTERMOST / first, CROSSING_STEP)))


def with_blobs(
    found: Candidates,
    recent: ConvergenceMaps,
    difference: ConvergenceMaps,
    searched: Mask,
    count: int,
) -> Candidates:
    """Return `found`, filled up to `count` with the strongest blobs that are not duplicates."""
    breast, blobs, kept = recent.breast, [], dict(found)
    from_edge = filters.distance_inside(np.pad(breast.mask, 1))[1:-1, 1:-1]
    for maps, weight in ((recent, 1.0), (difference, SUBTRACTION_WEIGHT)):
        image = filters.blur(maps.flat, OUTLINE_BLUR_MM / breast.pixel_mm)
        for blob in maps.blobs(searched):
            needed = max(EDGE_MM / breast.pixel_mm, CROSSINGS[0] * blob.radius)
            if from_edge[round(blob.y), round(blob.x)] > needed:
                blobs.append((weight * blob.convergence * blob.radius**SIZE_EXPONENT, blob, image))
    for _, blob, image in sorted(blobs, key=lambda each: -each[0]):
        if len(kept) < count and not any(blob.repeats(other) for other in kept):
            region = outline(image, blob, breast, CROSSINGS)
            if region.at_centre(searched):
                kept[blob] = region
    return kept


def outline(image: FloatImage, blob: Blob, breast: Breast, crossings: Points) -> Region:
    """Return the region within the smooth, closed contour along which the image darkens most.

    It is found by dynamic programming in polar coordinates (Timp and Karssemeijer, Med. Phys. 31,
    2004). `crossings` are the distances from the centre that it may take, in radii of the blob.
    """
    places = (blob.x, blob.y) + blob.radius * crossings[:, None] * RAYS[:, None]
    fall = -np.gradient(filters.blur(filters.sample(image, places), 0.8), crossings, axis=1)
    gain = np.tanh(fall / (2 * abs(fall).mean() + filters.TINY))
    path = _best_closed_path(np.where(breast.shows(places), gain, -OFF_BREAST_COST))
    return Region.within(places[np.arange(len(RAYS)), path], image.shape)


def _best_closed_path(gain: FloatImage) -> list[int]:
    """Return the best column for each row, by dynamic programming.

    The path is traced for two laps, and the middle lap is taken so that its ends meet.
    """
    rays, columns = len(gain), np.arange(gain.shape[1])
    turns = TURN_COST * (columns[:, None] - columns) ** 2
    total, choices = np.zeros(len(columns)), []
    for ray in range(-rays // 2, rays + rays // 2):
        options = total - turns
        choices.append(options.argmax(axis=1))
        total = options[columns, choices[-1]] + gain[ray % rays]
    path = [int(total.argmax())]
    for choice in choices[:0:-1]:
        path.append(int(choice[path[-1]]))
    return path[::-1][rays // 2 : -rays // 2]
