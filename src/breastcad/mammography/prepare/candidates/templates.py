"""This module searches the prior for a region, by template matching over scale and shift."""

from typing import NamedTuple

import cv2
import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.filters import FloatImage, Points

PATCH_MM = 0.4
SCALES = 1.5 ** (np.arange(-8, 5) / 4)
"""These ratios of the prior diameter to the recent diameter are tried."""
SMALLER, SAME = SCALES < 0.8, (SCALES > 0.85) & (SCALES < 1.25)
MAX_SLIDE_MM = 11.0
"""A mass is looked for this far from its registered place."""
SLIDE_COST = 0.015
"""Each mm of shift takes this much from a match's score, which is Fisher's z of a correlation."""
CHANCE_SCORE = 0.3
"""Any tissue has a match with about this score by chance."""
NEIGHBOUR_SLIDE_MM = 2.5
MAX_CONTRASTS = 1.2
"""Grey levels are clipped at this multiple of the region's contrast before matching."""
RADIUS_PX = 9
"""Every patch is resampled so that the mass has this radius."""
TEMPLATE_RADII = 1.3
BAND_PX = (0.5, 5)
RINGS = np.arange(0.05, 1.6, 0.1)[:, None, None] * filters.directions(24)
VIEW_PX = 4 * RADIUS_PX
IN_PLACE = np.zeros(2)


class TemplateMatch(NamedTuple):
    score: float
    scale: float
    shift: Points
    """The shift is (x, y), in pixels of the patches."""


class PatchComparison(NamedTuple):
    """This holds the best matches in the prior, and the change network's inputs.

    The matches are the best at a smaller size, at about the same size, and at any size.
    """

    smaller: TemplateMatch
    same: TemplateMatch
    best: TemplateMatch
    views: FloatImage
    """This array of (`VIEW_PX`, `VIEW_PX`, 5) has the following channels.

    1. The recent patch.
    2. The prior at the registered place.
    3. The prior at the match `same`.
    4. The prior at the match `smaller`.
    5. The prior at the match `smaller`, enlarged to the recent size.
    """
    features: FloatImage
    """These are the matches' scores, shifts and scales, and the contrast that the prior lacks."""


def patch_side(radius: float) -> int:
    """Return the side of the patch that a region of this radius needs. Both are in patch pixels."""
    return 2 * round(3 * radius + MAX_SLIDE_MM / PATCH_MM) + 1


def compare_patches(recent: FloatImage, prior: FloatImage, radius: float) -> PatchComparison:
    """Search the prior patch for the region of `radius` pixels at the centre of the recent one.

    The prior patch must be centred on the region's registered place.
    """
    ceiling = _ceiling(recent, radius)
    matches = _matches(np.minimum(recent, ceiling), np.minimum(prior, ceiling), radius)
    scores = np.array([match.score for match in matches])
    smaller, same, best = (
        matches[np.where(kind, scores, -np.inf).argmax()] for kind in (SMALLER, SAME, True)
    )
    now, features = contrasts(recent, IN_PLACE, radius), []
    for match in smaller, same:
        lacking = (now - contrasts(prior, match.shift, radius)) / max(now[0], filters.TINY)
        features += [match.score, np.hypot(*match.shift), *np.tanh(lacking)]
    features += [scores[SMALLER.sum()], best.score, np.hypot(*(same.shift - smaller.shift))]
    features += np.log([radius, smaller.scale, best.scale]).tolist()
    places = [(recent, 1.0, IN_PLACE), (prior, 1, IN_PLACE), (prior, 1, same.shift)]
    places += [(prior, 1, smaller.shift), (prior, smaller.scale, smaller.shift)]
    views = np.dstack([_view(patch, radius * scale, at, VIEW_PX) for patch, scale, at in places])
    views -= views.mean(axis=(0, 1))
    views /= views[..., 0].std() + filters.TINY
    return PatchComparison(smaller, same, best, views, np.array(features, np.float32))


def contrasts(patch: FloatImage, shift: Points, radius: float) -> FloatImage:
    """Return the mean of a disc's core and of its rim, each minus that of its surroundings.

    The disc lies at an (x, y) `shift` from the patch's centre. Lengths are in patch pixels.
    """
    profile = filters.sample(patch, (len(patch) - 1) / 2 + shift + radius * RINGS).mean(axis=1)
    return np.asarray(np.array([profile[:5].mean(), profile[5:9].mean()]) - profile[12:].mean())


def _ceiling(recent: FloatImage, radius: float) -> float:
    """Return the grey level at which to clip a calcification, which would outweigh a mass."""
    rings = filters.sample(recent, (len(recent) - 1) / 2 + radius * RINGS)
    around = np.median(rings[12:])
    return float(around + MAX_CONTRASTS * max(rings[:8].mean(axis=1).max() - around, rings.std()))


def _matches(recent: FloatImage, prior: FloatImage, radius: float) -> list[TemplateMatch]:
    """Return the best match at each of `SCALES`.

    A neighbouring structure, such as a calcification, may match too. So a shift beyond the region
    is penalised if the template also matches there in the recent image.
    """
    template, matches = _Template(recent, radius), []
    for scale in SCALES.tolist():
        scores, step = template.scores(prior, scale), radius * scale / RADIUS_PX
        steps = (np.arange(len(scores)) - len(scores) // 2) * step
        slides = np.hypot(steps, steps[:, None])
        scores, outside = scores - SLIDE_COST * PATCH_MM * slides, slides > radius
        if outside.flat[scores.argmax()]:
            near = np.ones((2 * round(NEIGHBOUR_SLIDE_MM / PATCH_MM / step) + 1,) * 2)
            neighbours = cv2.dilate(template.scores(recent, scale) * outside, near) * outside
            scores -= (neighbours - CHANCE_SCORE).clip(0)
        row, column = divmod(int(scores.argmax()), len(scores))
        matches.append(TemplateMatch(float(scores[row, column]), scale, steps[[column, row]]))
    return matches


class _Template:
    def __init__(self, recent: FloatImage, radius: float) -> None:
        gradients = _gradients(recent, radius, 0)
        radii = np.hypot(*(np.indices(gradients.shape[:2]) - len(gradients) // 2)) / RADIUS_PX
        self.window = np.interp(radii / TEMPLATE_RADII, (0.7, 1), (1, 0)).astype(np.float32)
        self.radius, self.weighted = radius, gradients * self.window[..., None]
        self.energy = np.vdot(gradients, self.weighted)

    def scores(self, patch: FloatImage, scale: float) -> FloatImage:
        """Return Fisher's z of the gradients' normalised correlation, at each shift."""
        searched = _gradients(patch, self.radius * scale, MAX_SLIDE_MM / PATCH_MM)
        products = cv2.matchTemplate(searched, self.weighted, cv2.TM_CCORR)
        squares = np.square(searched) @ np.ones(2, np.float32)
        energy = cv2.matchTemplate(squares, self.window, cv2.TM_CCORR).clip(0) * self.energy
        correlation = products / (np.sqrt(energy) + filters.TINY**2)
        return np.asarray(np.arctanh(correlation.clip(-0.95, 0.95)))


def _gradients(patch: FloatImage, radius: float, slack: float) -> FloatImage:
    """Return the band-passed gradients of a patch, to `slack` pixels past the template's edge.

    The gradient whitens the tissue's spectrum, so that a mass's margin outweighs its background.
    """
    step, border = max(radius / RADIUS_PX, 0.5), 2 * BAND_PX[1]
    half = round(RADIUS_PX * TEMPLATE_RADII + slack / step) + border
    image = _view(patch, radius, IN_PLACE, 2 * half + 1)
    band = filters.blur(image, BAND_PX[0]) - filters.blur(image, BAND_PX[1])
    return np.asarray(cv2.merge(filters.gradient(band)), np.float32)[
        border:-border, border:-border
    ].copy()


def _view(patch: FloatImage, radius: float, shift: Points, side: int) -> FloatImage:
    """Cut out a square of `side` pixels at `shift` from the patch's centre.

    It is resampled so that `radius` pixels of the patch become `RADIUS_PX`.
    """
    width, (x, y) = max(2, round(side * radius / RADIUS_PX)), (len(patch) - 1) / 2 + shift
    return filters.resize(cv2.getRectSubPix(patch, (width, width), (x, y)), (side, side))
