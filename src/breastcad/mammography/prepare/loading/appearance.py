"""What the pixels say of an image: its polarity, orientation, grey scale and subject.

An image is refused only on a positive sign of another kind of image, never for being an unusual
breast. Everything is measured on a thumbnail, so nothing depends on the stated pixel size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.filters import FloatImage, Mask
from breastcad.mammography.prepare.loading.orientation import Orientation

THUMBNAIL_PX = 96
BORDER_PX = 3
"""The width of the border that is left out, because a film's edge is often white."""
FLAT_RANGE = 0.01
"""Neighbouring pixels of air differ by less than this share of the grey scale."""
MIN_AIR = 0.08
MIN_SOLIDITY, MIN_SOLIDITY_GAP = 0.9, 0.05
MIN_BULGE = 0.03
MIN_FRAME = 0.03
"""The least width of white padding, as a share of the image. A film's white edge is narrower."""
MIN_LEVELS = 8
MIN_TRUNK_ASPECT = 1.0
"""A trunk is wider than it is deep. A compressed breast is at most about 0.85 as wide as tall."""
MIN_TRUNK_HOLLOWNESS = 0.05
MAX_WALL_AIR, MIN_FRONT_AIR = 0.01, 0.08
"""The shares of a body's bounding box that are air behind a chest wall, and in front of it."""
MIN_SIDEWAYS_ASPECT, MIN_SIDEWAYS_AIR = 1.1, 0.02
MIN_LUNG_DEPTH = 0.4
MIN_LUNG_SYMMETRY = 0.5
MAX_MR_MATRIX = 640
MIN_MR_NOISE = 0.004


@dataclass(frozen=True)
class Appearance:
    """An image's thumbnail, and the signs that are read from it."""

    thumbnail: FloatImage
    """The image's grey levels, from 0 to 1."""
    mr_noise: float = 0.0
    """The noise in the air as a share of the grey scale, if the matrix could be an MR slice's."""

    @classmethod
    def of(cls, pixels: NDArray[Any]) -> Self:
        sampled = _sampled(pixels)
        small = filters.rescale(sampled, THUMBNAIL_PX / max(sampled.shape))
        if min(small.shape) > 4 * BORDER_PX:
            small = small[BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX]
        low, high = np.quantile(small, [0.01, 0.99])
        span = float(high - low + filters.TINY)
        is_mr_matrix = pixels.shape[0] == pixels.shape[1] <= MAX_MR_MATRIX
        return cls(
            ((small - low) / span).clip(0, 1).astype(np.float32),
            _background_noise(pixels) / span if is_mr_matrix else 0.0,
        )

    @cached_property
    def inverted(self) -> "Appearance":
        return Appearance(1 - self.thumbnail, self.mr_noise)

    def turned(self, orientation: Orientation) -> "Appearance":
        if orientation == Orientation():
            return self
        return Appearance(np.ascontiguousarray(orientation.upright(self.thumbnail)), self.mr_noise)

    @property
    def is_sideways(self) -> bool:
        """Whether the body is wider than tall, and has its straight edge at the top or bottom."""
        beside, beyond = min(_air_beside(self._shape)), min(_air_beside(self._shape.T))
        return self.aspect > MIN_SIDEWAYS_ASPECT and beside > beyond + MIN_SIDEWAYS_AIR

    @property
    def cut_shares(self) -> tuple[float, float, float]:
        """How much of the body lies on the image's top, bottom and front edge.

        Each is a share of the body's size along that edge.
        """
        body, (height, width) = self._body, self._shape.shape
        front = min(body[:, 0].sum(), body[:, -1].sum())
        return float(body[0].sum() / width), float(body[-1].sum() / width), float(front / height)

    @property
    def length(self) -> float:
        """The body's longer side, as a share of the image's longer side."""
        border = 2 * BORDER_PX if min(self.thumbnail.shape) > 2 * BORDER_PX else 0
        return min(1.0, (max(self._shape.shape) + border) / THUMBNAIL_PX)

    @property
    def tissue_contrast(self) -> float:
        """The range of grey in the denser tissue, as a share of its height above the air."""
        inner = filters.morph(self._body, cv2.MORPH_ERODE, 5)
        tissue = self.thumbnail[inner] if inner.any() else self.thumbnail
        low, high = np.quantile(tissue, [0.3, 0.95]) - self._levels[0]
        return float((high - low) / (high + filters.TINY))

    @property
    def is_negative(self) -> bool:
        """Whether the air, which is the one large flat area, is white."""
        flat = self._local_range <= FLAT_RANGE
        black, white = (flat & (each.thumbnail < 0.25) for each in (self, self.inverted))
        if white.mean() < MIN_AIR:
            return False
        if black.mean() < white.mean() / 2:
            return True
        # One of the two is padding or flat tissue. Air is what lies round a convex outline.
        light, dark = _solidity(self.thumbnail > 0.5), _solidity(self.thumbnail <= 0.5)
        around_white, around_black = _surrounding(white), _surrounding(black)
        if light > max(MIN_SOLIDITY, dark) and around_black > MIN_AIR * around_white:
            return False
        return around_white > (MIN_AIR if dark > light + MIN_SOLIDITY_GAP else 2) * around_black

    @property
    def dark_bulge(self) -> float:
        """How much more of the middle rows is dark than of those near the top and the bottom.

        It is negative for dark air, into which a breast bulges.
        """
        bands = np.array_split(self.thumbnail < 0.25, min(10, len(self.thumbnail)))
        shares = [band.mean() for band in bands]
        return float(np.median(shares) - (shares[0] + shares[-1]) / 2)

    @property
    def may_be_negative(self) -> bool:
        """Whether the dark part has more of a breast's shape than the bright part has."""
        return self.dark_bulge > MIN_BULGE and _solidity(~self._body) > _solidity(self._body)

    @property
    def other_subject(self) -> str | None:
        """What the image shows, if that is plainly not one breast in projection."""
        return next((subject for subject, strength in self.signs.items() if strength > 1), None)

    @property
    def signs(self) -> dict[str, float]:
        """The strength of each sign of another kind of image, as a multiple of its limit."""
        back, front = sorted(_air_beside(self._shape))
        is_one_sided = back < MAX_WALL_AIR and front > MIN_FRONT_AIR
        trunk = min(self.aspect / MIN_TRUNK_ASPECT, self.hollowness / MIN_TRUNK_HOLLOWNESS)
        return {
            "a body that is wider than tall, with two lungs or two breasts": (
                0.0 if is_one_sided else trunk
            ),
            "two lungs, on either side of a spine": min(
                self.lung_depth / MIN_LUNG_DEPTH, self.symmetry / MIN_LUNG_SYMMETRY
            ),
            "the small square matrix and the noisy air of an MR slice": (
                self.mr_noise / MIN_MR_NOISE
            ),
        }

    @property
    def aspect(self) -> float:
        """The body's width over its height."""
        height, width = self._shape.shape
        return float(width / height)

    @property
    def hollowness(self) -> float:
        """The share of the body's brightness that is missing from dips along its rows."""
        boxed = self._smooth[self._box]
        filled = _dips_filled(boxed)
        whole = (filled - self._levels[0]).clip(0).sum() + filters.TINY
        return float((filled - boxed).sum() / whole)

    @property
    def lung_depth(self) -> float:
        """The depth of the shallower of two dips, one on each side of a ridge down the middle.

        It is a share of the middle rows' range of grey, and the larger of both polarities.
        """
        rows = len(self.thumbnail)
        profile = self._smooth[rows // 4 : rows - rows // 3].mean(axis=0, keepdims=True)
        first, last = (round(share * profile.size) for share in (0.4, 0.6))
        depths = []
        for each in (profile, -profile):
            spine = first + int(each[:, first : last + 1].argmax())
            halves = each[:, : spine + 1], each[:, spine:]
            depths.append(min((_dips_filled(half) - half).max() for half in halves))
        return float(max(depths) / (np.ptp(profile) + filters.TINY))

    @property
    def symmetry(self) -> float:
        """The correlation of the image with its mirror image."""
        return filters.correlation(self._smooth, self._smooth[:, ::-1])

    @cached_property
    def _smooth(self) -> FloatImage:
        return filters.blur(self.thumbnail, 2)

    @cached_property
    def _local_range(self) -> FloatImage:
        square = np.ones((3, 3), np.uint8)
        return np.asarray(cv2.morphologyEx(self.thumbnail, cv2.MORPH_GRADIENT, square), np.float32)

    @cached_property
    def _levels(self) -> tuple[float, float]:
        """The grey of the air and of the tissue."""
        image, ranges = self.thumbnail, self._local_range
        dark = image <= filters.otsu(image)
        air = np.median(image[dark & (ranges <= np.median(ranges[dark]))])
        return float(air), float(np.median(image[~dark])) if not dark.all() else 1.0

    @cached_property
    def _body(self) -> Mask:
        air, tissue = self._levels
        closed = filters.morph(self.thumbnail > air + (tissue - air) / 12, cv2.MORPH_CLOSE, 1)
        opened = filters.morph(np.pad(closed, 1), cv2.MORPH_OPEN, 2)[1:-1, 1:-1]
        return filters.fill(filters.contours(opened)[:1], opened.shape)

    @cached_property
    def _box(self) -> tuple[slice, slice]:
        """The body's bounding box, or the whole thumbnail if there is no body."""
        left, top, width, height = cv2.boundingRect(self._body.view(np.uint8))
        return np.s_[top : top + height, left : left + width] if width else np.s_[:, :]

    @property
    def _shape(self) -> Mask:
        return self._body[self._box]


def histogram_unevenness(pixels: NDArray[Any]) -> float:
    """The mean distance of the brighter pixels' cumulative histogram from a straight line.

    Histogram equalisation makes it zero, whatever it does with the air.
    """
    sample = _sampled(pixels)
    low, high = float(np.quantile(sample, 0.01)), float(sample.max())
    levels, counts = np.unique(sample[sample > low + 0.35 * (high - low)], return_counts=True)
    if len(levels) < MIN_LEVELS:
        return 1.0
    line = np.interp(levels, levels[[0, -1]], (0, 1))
    return float(np.abs(np.cumsum(counts) / counts.sum() - line).mean())


def within_white_frame(pixels: NDArray[Any]) -> tuple[slice, ...]:
    """The part of an image that lies between margins of pure white on opposite sides."""
    is_white = pixels == pixels.max()
    parts = []
    for axis in (1, 0):
        blank = is_white.all(axis=axis)
        before, after = int(blank.argmin()), int(blank[::-1].argmin())
        is_framed = min(before, after) > MIN_FRAME * len(blank)
        parts.append(slice(before, len(blank) - after) if is_framed else slice(None))
    return tuple(parts)


def is_mask(pixels: NDArray[Any]) -> bool:
    """Whether the image has as few grey levels as a mask or a map of labels."""
    return len(np.unique(_sampled(pixels))) < MIN_LEVELS


def _sampled(pixels: NDArray[Any]) -> NDArray[Any]:
    step = max(1, max(pixels.shape) // (4 * THUMBNAIL_PX))
    return pixels[::step, ::step]


def _air_beside(shape: Mask) -> tuple[float, float]:
    """The shares of a shape's bounding box that lie to its left and to its right."""
    left, right = (each.argmax(axis=1).mean() / shape.shape[1] for each in (shape, shape[:, ::-1]))
    return float(left), float(right)


def _dips_filled(image: FloatImage) -> FloatImage:
    """Each row with its dips filled to the lower of their two rims."""
    from_right = np.maximum.accumulate(image[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(np.minimum(np.maximum.accumulate(image, axis=1), from_right))


def _surrounding(area: Mask) -> int:
    """How many pixels of `area` share both a row and a column with what is not in it."""
    return int((area & ~area.all(axis=0) & ~area.all(axis=1, keepdims=True)).sum())


def _solidity(area: Mask) -> float:
    """The share of its convex hull that the largest part of `area` fills."""
    parts = filters.contours(filters.morph(area, cv2.MORPH_OPEN, 1))[:1]
    return sum(
        cv2.contourArea(part) / (cv2.contourArea(cv2.convexHull(part)) + 1) for part in parts
    )


def _background_noise(pixels: NDArray[Any]) -> float:
    """The median noise in the darkest or the brightest tenth of an image, whichever is less.

    Air saturates a mammography detector, so it is flat. In a magnitude MR image it is noise.
    """
    image = filters.rescale(pixels, min(1, 256 / len(pixels)))
    smooth, noise = filters.blur(image, 2), np.abs(image - filters.blur(image, 1))
    low, high = np.quantile(smooth, [0.1, 0.9])
    return float(min(np.median(noise[smooth <= low]), np.median(noise[smooth >= high])))
