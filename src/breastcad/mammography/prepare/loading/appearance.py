"""This module infers an image's polarity, orientation, grey scale and subject from its pixels.

An image is refused only on a positive sign of another kind of image, never for being an unusual
breast. Everything is measured on a thumbnail, so nothing depends on the stated pixel size. The body
is the largest area of the thumbnail that is brighter than the air.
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
"""A border of this width is cut from the thumbnail, because a film's edge is often white."""
FLAT_RANGE = 0.01
"""Neighbouring pixels of air differ by less than this share of the grey scale."""
MAX_BLACK = 0.25
"""A pixel of the thumbnail counts as black below this grey."""
MIN_AIR = 0.08
"""A flat area can be the air only if it covers this share of the thumbnail."""
MIN_SOLIDITY, MIN_SOLIDITY_GAP = 0.9, 0.05
"""A shape is convex if it fills the first share of its convex hull. It is clearly more convex than
another if it leads by the second."""
RATIO_IF_SHAPE_AGREES, RATIO_OTHERWISE = 0.08, 2
"""Of two flat areas, one is the air if it surrounds the body this many times as much as the other.
The first ratio applies where the shape of the body points to the same area."""
MIN_BULGE = 0.03
MIN_FRAME = 0.03
"""White padding is wider than this share of the image. A film's white edge is narrower."""
MIN_LEVELS = 8
"""An image with fewer grey levels than this is a mask or a blank."""
MIN_TRUNK_ASPECT = 1.0
"""A trunk is wider than it is deep. A compressed breast is at most about 0.85 as wide as tall."""
MIN_TRUNK_HOLLOWNESS = 0.05
MAX_WALL_AIR, MIN_FRONT_AIR = 0.01, 0.08
"""A single breast has less air than the first limit on its chest wall's side, and more than the
second on the other side. Both are shares of its bounding box."""
MIN_SIDEWAYS_ASPECT, MIN_SIDEWAYS_AIR = 1.1, 0.02
MIN_LUNG_DEPTH = 0.4
MIN_LUNG_SYMMETRY = 0.5
"""A chest radiograph reaches this `symmetry`, and also `MIN_LUNG_DEPTH`."""
MAX_MR_MATRIX = 640
"""Only a square image of at most this many rows is tested for the noise of an MR slice."""
MIN_MR_NOISE = 0.004


@dataclass(frozen=True)
class Appearance:
    """An Appearance holds an image's thumbnail, and measures the body that it shows."""

    thumbnail: FloatImage
    """The thumbnail's grey levels run from 0 to 1."""
    mr_noise: float = 0.0
    """This is the noise in the air as a share of the grey scale. It is 0 unless the image is square
    and as small as an MR slice."""

    @classmethod
    def of(cls, pixels: NDArray[Any]) -> Self:
        """Make the thumbnail of an image's displayed grey levels, of any range and size."""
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
        """Return the appearance of the image once `orientation` has made it upright."""
        if orientation == Orientation():
            return self
        return Appearance(np.ascontiguousarray(orientation.upright(self.thumbnail)), self.mr_noise)

    @property
    def is_sideways(self) -> bool:
        """Return whether the body is wider than tall, with its straight edge at top or bottom."""
        beside, beyond = min(_air_beside(self._shape)), min(_air_beside(self._shape.T))
        return self.aspect > MIN_SIDEWAYS_ASPECT and beside > beyond + MIN_SIDEWAYS_AIR

    @property
    def cut_shares(self) -> tuple[float, float, float]:
        """Return how much of the body touches the image's top, bottom and front edge.

        Each is a share of the body's size along that edge.
        """
        body, (height, width) = self._body, self._shape.shape
        front = min(body[:, 0].sum(), body[:, -1].sum())
        return float(body[0].sum() / width), float(body[-1].sum() / width), float(front / height)

    @property
    def length(self) -> float:
        """Return the body's longer side, as a share of the image's longer side."""
        border = 2 * BORDER_PX if min(self.thumbnail.shape) > 2 * BORDER_PX else 0
        return min(1.0, (max(self._shape.shape) + border) / THUMBNAIL_PX)

    @property
    def tissue_contrast(self) -> float:
        """Return the range of grey in the denser tissue, over its brightness above the air."""
        inner = filters.morph(self._body, cv2.MORPH_ERODE, 5)
        tissue = self.thumbnail[inner] if inner.any() else self.thumbnail
        low, high = np.quantile(tissue, [0.3, 0.95]) - self._levels[0]
        return float((high - low) / (high + filters.TINY))

    @property
    def is_negative(self) -> bool:
        """Return whether the air, which is the one large flat area, is white."""
        flat = self._local_range <= FLAT_RANGE
        black, white = (flat & (each.thumbnail < MAX_BLACK) for each in (self, self.inverted))
        if white.mean() < MIN_AIR:
            return False
        if black.mean() < white.mean() / 2:
            return True
        # One of the two is padding or flat tissue. Air is what lies round a convex outline.
        light, dark = _solidity(self.thumbnail > 0.5), _solidity(self.thumbnail <= 0.5)
        around_white, around_black = _surrounding(white), _surrounding(black)
        body_is_light = light > max(MIN_SOLIDITY, dark)
        body_is_dark = dark > light + MIN_SOLIDITY_GAP
        if body_is_light and around_black > RATIO_IF_SHAPE_AGREES * around_white:
            return False
        ratio = RATIO_IF_SHAPE_AGREES if body_is_dark else RATIO_OTHERWISE
        return around_white > ratio * around_black

    @property
    def dark_bulge(self) -> float:
        """Return the dark share of typical rows minus that of the top and bottom rows.

        It is negative if the air is dark, because a breast bulges into the air in the middle rows.
        """
        bands = np.array_split(self.thumbnail < MAX_BLACK, min(10, len(self.thumbnail)))
        shares = [band.mean() for band in bands]
        return float(np.median(shares) - (shares[0] + shares[-1]) / 2)

    @property
    def may_be_negative(self) -> bool:
        """Return whether the dark part is shaped more like a breast than the bright part is."""
        return self.dark_bulge > MIN_BULGE and _solidity(~self._body) > _solidity(self._body)

    @property
    def other_subject(self) -> str | None:
        """Describe what the image shows if it is clearly not a mammogram, or else return None."""
        return next((subject for subject, strength in self.signs.items() if strength > 1), None)

    @property
    def signs(self) -> dict[str, float]:
        """Return the strength of each sign of another kind of image, as a multiple of its limit."""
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
        """Return the body's width divided by its height."""
        height, width = self._shape.shape
        return float(width / height)

    @property
    def hollowness(self) -> float:
        """Return the share of the body's brightness that is missing from dips along its rows."""
        boxed = self._smooth[self._box]
        filled = _dips_filled(boxed)
        whole = (filled - self._levels[0]).clip(0).sum() + filters.TINY
        return float((filled - boxed).sum() / whole)

    @property
    def lung_depth(self) -> float:
        """Return the depth of the shallower of two dips (lungs) beside a central ridge (spine).

        It is a share of the middle rows' range of grey. Both polarities are tried, and the larger
        result is returned.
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
        """Return the correlation of the image with its left-right mirror image."""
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
        """Return the typical grey levels of the air and of the tissue."""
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
        """Return the body's bounding box, or the whole thumbnail if there is no body."""
        left, top, width, height = cv2.boundingRect(self._body.view(np.uint8))
        return np.s_[top : top + height, left : left + width] if width else np.s_[:, :]

    @property
    def _shape(self) -> Mask:
        return self._body[self._box]


def histogram_unevenness(pixels: NDArray[Any]) -> float:
    """Return the mean distance of the brighter pixels' cumulative histogram from a straight line.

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
    """Return the row and column slices that leave out pure white margins on opposite sides."""
    is_white = pixels == pixels.max()
    parts = []
    for axis in (1, 0):
        blank = is_white.all(axis=axis)
        before, after = int(blank.argmin()), int(blank[::-1].argmin())
        is_framed = min(before, after) > MIN_FRAME * len(blank)
        parts.append(slice(before, len(blank) - after) if is_framed else slice(None))
    return tuple(parts)


def is_mask(pixels: NDArray[Any]) -> bool:
    """Return whether the image has as few grey levels as a mask or a label map."""
    return len(np.unique(_sampled(pixels))) < MIN_LEVELS


def _sampled(pixels: NDArray[Any]) -> NDArray[Any]:
    step = max(1, max(pixels.shape) // (4 * THUMBNAIL_PX))
    return pixels[::step, ::step]


def _air_beside(shape: Mask) -> tuple[float, float]:
    """Return the shares of a shape's bounding box that lie to its left and to its right."""
    left, right = (each.argmax(axis=1).mean() / shape.shape[1] for each in (shape, shape[:, ::-1]))
    return float(left), float(right)


def _dips_filled(image: FloatImage) -> FloatImage:
    """Return the image with each dip along a row filled to the lower of its two rims."""
    from_right = np.maximum.accumulate(image[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(np.minimum(np.maximum.accumulate(image, axis=1), from_right))


def _surrounding(area: Mask) -> int:
    """Count the pixels of `area` whose row and column both hold some pixel outside `area`."""
    return int((area & ~area.all(axis=0) & ~area.all(axis=1, keepdims=True)).sum())


def _solidity(area: Mask) -> float:
    """Return the share of its convex hull that the largest part of `area` fills."""
    parts = filters.contours(filters.morph(area, cv2.MORPH_OPEN, 1))[:1]
    return sum(
        cv2.contourArea(part) / (cv2.contourArea(cv2.convexHull(part)) + 1) for part in parts
    )


def _background_noise(pixels: NDArray[Any]) -> float:
    """Return the median noise in the darkest or the brightest tenth, whichever is less.

    Air saturates a mammography detector, so it is flat. In a magnitude MR image it is noise.
    """
    image = filters.rescale(pixels, min(1, 256 / len(pixels)))
    smooth, noise = filters.blur(image, 2), np.abs(image - filters.blur(image, 1))
    low, high = np.quantile(smooth, [0.1, 0.9])
    return float(min(np.median(noise[smooth <= low]), np.median(noise[smooth >= high])))
