"""This module runs one level of registration: it fits a smooth transform to a cost volume."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.filters import FloatImage, Mask, Points
from breastcad.mammography.prepare.registration.warps import (
    Matrix,
    Warps,
    area_ratios,
    partial_derivatives,
)

PATCH_PX = 4
"""A patch is this many of a level's pixels wide."""
LIKELIHOOD_WEIGHT = 8.0
"""This is the log-likelihood of a patch whose pattern matches perfectly."""
OUTLINE_WEIGHT = 0.7
"""This weighs the squared mismatch of the skin lines against the match of the patterns."""
MOMENTUM = 0.6
ANNEALING_STEPS, ITERATIONS = 4, 6
"""The SD of the moves takes this many values, and the transform is refitted this often at each."""
MIN_AREA_RATIO = 0.3
"""The Jacobian determinant must everywhere exceed this share of its median over the breast."""


class Level(NamedTuple):
    """A Level holds the settings of one resolution of the registration."""

    pixel_mm: float
    reach: int
    """Shifts of up to this many pixels are tried along each axis."""
    bending_weight: float
    """This weighs the bending energy against the patches' log-likelihood."""


class CostVolume(NamedTuple):
    """A CostVolume holds the score of each patch at each shift. A higher score is better."""

    shifts: FloatImage
    steps: FloatImage
    """For each patch, these are the moves in the prior, in mm, of one pixel across and one down."""
    scores: FloatImage

    def expected_moves(self, moves: Matrix, sigma_mm: float) -> FloatImage:
        """Return each patch's posterior mean (x, y) move in mm.

        The scores give the likelihood. The prior distribution is a Gaussian with an SD of
        `sigma_mm` about `moves`, which are the moves that the current transform makes.
        """
        (x, y), (across, down) = self.shifts.T, self.steps.swapaxes(0, 1)
        # The Gaussian's logarithm is a quadratic in the shift, so one product gives it for all.
        terms = across * moves, down * moves, -across * down, -(across**2) / 2, -(down**2) / 2
        quadratic = (np.sum(terms, axis=2).T / sigma_mm**2).astype(np.float32)
        log = LIKELIHOOD_WEIGHT * self.scores + quadratic @ np.array([x, y, x * y, x * x, y * y])
        log -= log.max(axis=1, keepdims=True)
        posterior = np.exp(log.clip(-30))  # Numbers too small for single precision are very slow.
        shift = posterior @ self.shifts / posterior.sum(axis=1, keepdims=True)
        return np.asarray(shift[:, :1] * across + shift[:, 1:] * down)


class Matcher:
    """A Matcher refines transforms from the recent breast to the prior, at one level."""

    def __init__(self, warps: Warps, recent: Breast, prior: Breast, level: Level) -> None:
        self.warps, self.recent, self.prior, self.level = warps, recent, prior, level
        self.fixed, self.moving = (
            tissue_pattern(breast, level.pixel_mm) for breast in (recent, prior)
        )
        self.outline = self._outline(filters.resize(recent.depth, self.fixed.shape))
        self.before_muscle = filters.resize(recent.from_muscle, self.fixed.shape) > 0
        self.patches: Mask = (
            filters.rescale(filters.resize(recent.mask, self.fixed.shape), 1 / PATCH_PX) > 0
        )

    def ignore(self, places: Mask) -> None:
        """Leave these pixels of the recent image out of the similarity measure."""
        self.fixed = self.fixed * (1 - filters.resize(places, self.fixed.shape))

    def refine(self, start: Matrix) -> Matrix:
        """Return better weights than `start`, found by expectation-maximisation.

        The SD of the patches' moves about the transform is annealed.
        """
        pixel_mm, reach, bending_weight = self.level
        shifts = list(product(range(-reach, reach + 1), range(-reach, reach + 1)))
        grid = grid_mm(self.recent, self.patches.shape)
        derivatives = partial_derivatives(self.warps.field(start, grid))
        steps = np.stack(derivatives, axis=2)[self.patches] / PATCH_PX
        costs = CostVolume(np.array(shifts, np.float32), steps, self._scores(start, shifts))
        functions = self.warps.functions(grid[self.patches])
        gram, weights, previous = functions.T @ functions, start, start
        for sigma_mm in (pixel_mm * np.geomspace(reach / 2, 0.8, ANNEALING_STEPS)).tolist():
            penalty = bending_weight * sigma_mm**2 * self.warps.bending()
            inverse = np.linalg.inv(gram + np.diag(penalty + 1e-3))
            for _ in range(ITERATIONS):
                ahead = weights + MOMENTUM * (weights - previous)
                wanted = costs.expected_moves(functions @ (ahead - start), sigma_mm)
                step = inverse @ (functions.T @ wanted - penalty[:, None] * start)
                previous, weights = weights, start + step
        return self._unfolded(start, weights)

    def agreement(self, weights: Matrix) -> float:
        """Return the patches' mean score under the transform that has these weights."""
        return float(self._scores(weights, [(0, 0)]).mean())

    def _scores(self, weights: Matrix, shifts: Sequence[tuple[int, int]]) -> FloatImage:
        """Return how well the pattern and the outline match, for each patch and shift."""
        reach, (height, width), prior = self.level.reach, self.fixed.shape, self.prior
        field = (
            self.warps.field(weights, grid_mm(self.recent, self.fixed.shape)) / prior.pixel_mm - 0.5
        )
        field = np.pad(
            field, [(reach, reach), (reach, reach), (0, 0)], "reflect", reflect_type="odd"
        )
        framed = np.asarray(((field >= 0) & (field <= prior.mask.shape[::-1])).all(axis=-1))
        pattern = framed * filters.sample(
            self.moving, filters.regrid(field, prior.mask.shape, self.moving.shape)
        )
        outline = self._outline(filters.sample(prior.depth, field))
        weight = np.float32(OUTLINE_WEIGHT) * (
            framed[reach:-reach, reach:-reach] & self.before_muscle
        )
        scores = []
        for x, y in shifts:
            window = np.s_[reach + y : reach + y + height, reach + x : reach + x + width]
            match = self.fixed * pattern[window] - weight * (self.outline - outline[window]) ** 2
            scores.append(
                filters.blur(filters.resize(match, self.patches.shape), 1.3)[self.patches]
            )
        return np.stack(scores, axis=1)

    def _outline(self, depth: FloatImage) -> FloatImage:
        return np.asarray(np.tanh(depth / (3 * self.level.pixel_mm + 2)))

    def _unfolded(self, safe: Matrix, proposal: Matrix) -> Matrix:
        """Take as much of the step from `safe` to `proposal` as does not fold the breast."""
        breast = filters.rescale(self.recent.mask, self.recent.pixel_mm / 2) > 0
        grid = grid_mm(self.recent, breast.shape)
        for share in (1, 0.75, 0.5, 0.25):
            weights = safe + share * (proposal - safe)
            ratios = area_ratios(self.warps.field(weights, grid))[breast]
            if ratios.min() > MIN_AREA_RATIO * abs(np.median(ratios)):
                return weights
        return safe


def grid_mm(breast: Breast, shape: tuple[int, ...]) -> Points:
    """Return the (x, y) pixel centres of the image resized to `shape`, in mm from its corner."""
    size = np.divide(breast.mask.shape[::-1], shape[::-1], dtype=np.float32) * breast.pixel_mm
    return np.asarray((filters.coordinates(shape) + 0.5) * size)


def tissue_pattern(breast: Breast, pixel_mm: float) -> FloatImage:
    """Return the band-passed tissue, resampled to pixels of about `pixel_mm`.

    It has a local mean of 0 and a local SD near 1, and is 0 outside the breast.
    """
    patches = np.ceil(np.multiply(breast.mask.shape, breast.pixel_mm / pixel_mm / PATCH_PX))
    image = filters.resize(breast.pixels, tuple(PATCH_PX * max(2, int(n)) for n in patches))
    inside = filters.resize(breast.mask & (breast.depth > 2), image.shape) > 0.99
    detail = filters.blur_within(image, inside, 0.7) - filters.blur_within(image, inside, 2.5)
    # The local mean is removed twice, so that the darkening towards the skin leaves no trace.
    detail = (detail - filters.blur_within(detail, inside, 2.5)) * inside
    power = filters.blur_within(detail**2, inside, 5.0)
    floor = float(np.median(power[inside])) / 4 if inside.any() else 0
    return np.asarray(detail / np.sqrt(power + floor + filters.TINY**2))
