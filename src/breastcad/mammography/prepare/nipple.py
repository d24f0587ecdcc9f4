"""This module finds the nipple, and measures a region's position relative to it."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.filters import FloatImage, Points

OBLIQUE_TILT = np.radians(20)
"""In an MLO view, the breast's axis points this far below the horizontal."""
TIP_MM = 3.0
SAMPLE_MM = 1.5
FRONT_SHARE = 0.5
"""The nipple lies in this front part of the breast, which leaves out the abdominal wall."""
ACROSS_MM = np.arange(-45.0, 46.0)
ALONG_MM = np.arange(-45.0, 21.0)
"""The nipple is sought on this grid across and along the axis, measured from the breast's tip."""
BAND_MM = (-3.0, 10.0)
"""A nipple shows in this band, from just under the skin to well outside it, in profile or not."""
NIPPLE_SD_MM, SURROUND_MM, TIP_SD_MM = 3.0, 31, 30.0
"""These are the nipple's size, the length of skin that it must stand out from, and the SD of its
distance from the breast's tip."""
MIN_EXCESS_MM = 0.6
"""A nipple adds as much grey to the band as this thickness of the tissue below it would."""


class Nipple(NamedTuple):
    """A Nipple holds the (x, y) of the nipple's base, in mm on the working grid."""

    point: Points
    axis: Points
    """This unit vector runs along the posterior nipple line, from the chest wall to the nipple."""

    def offsets(self, place_mm: Points) -> tuple[float, float]:
        """Return how far a place lies behind the nipple, and above its line, in mm."""
        offset = place_mm - self.point
        return float(-offset @ self.axis), float(offset @ _upward(self.axis))


def find_nipple(breast: Breast, oblique: bool) -> Nipple:
    """Return the spot near the breast's tip that stands out from the skin line, or else the tip."""
    points = _points(breast)
    start, end = points[:, 0].min(), points[:, 0].max()
    tip, axis, _ = _tip(points[points[:, 0] >= end - FRONT_SHARE * (end - start)], oblique)
    across, along = ACROSS_MM[:, None, None] * _upward(axis), ALONG_MM[:, None] * axis
    places = ((tip + across + along) / breast.pixel_mm).astype(np.float32)
    grey, inside = (
        cv2.remap(plane, places[..., 0], places[..., 1], cv2.INTER_LINEAR)
        for plane in (breast.pixels, breast.mask.astype(np.float32))
    )
    front = ALONG_MM[0] + np.maximum.accumulate(inside[:, ::-1], axis=1).sum(axis=1) - 0.5
    if (seen := front > ALONG_MM[0] + BAND_MM[1]).sum() < SURROUND_MM:
        return Nipple(tip, axis)
    skin = _smooth_outline(front, seen)
    height = ALONG_MM - skin[:, None]
    weights = np.clip(np.minimum(height - BAND_MM[0], BAND_MM[1] - height), 0, 1)
    air, tissue = np.median(grey[height > BAND_MM[1] / 2]), np.median(grey[inside > 0.5])
    band = (weights * (grey - air)).sum(axis=1) / max(tissue - air, filters.TINY)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(band, SURROUND_MM // 2, "edge"), SURROUND_MM
    )
    excess = (seen * (band - np.median(windows, axis=1))).astype(np.float32)
    evidence = filters.blur(excess[None], NIPPLE_SD_MM)[0]
    evidence = evidence * np.exp(-((ACROSS_MM / TIP_SD_MM) ** 2) / 2)
    best = evidence.argmax() if evidence.max() > MIN_EXCESS_MM else abs(ACROSS_MM).argmin()
    return Nipple(tip + ACROSS_MM[best] * _upward(axis) + skin[best] * axis, axis)


def nipple_distance(breast: Breast, oblique: bool) -> Callable[[Points], float]:
    """Return a function from a working pixel to its distance from the tip of the breast, in mm.

    It is the mean of the straight distance (the arc method) and the distance along the breast's
    axis (the Cartesian method), which agrees between views better than either. Saved models were
    fitted on it, so it does not use `find_nipple`.
    """
    tip, axis, farthest = _tip(_points(breast), oblique)

    def distance(pixel: Points) -> float:
        place = pixel * breast.pixel_mm
        return float(np.hypot(*(place - tip)) + farthest - place @ axis) / 2

    return distance


def _points(breast: Breast) -> Points:
    """Return points throughout the breast, in mm."""
    step = max(1, round(SAMPLE_MM / breast.pixel_mm))
    return np.argwhere(breast.mask[::step, ::step])[:, ::-1] * step * breast.pixel_mm


def _tip(points: Points, oblique: bool) -> tuple[Points, Points, float]:
    """Return the middle of the breast's tip, its axis, and how far it reaches along that."""
    tilt = OBLIQUE_TILT if oblique else 0.0
    axis = np.array([np.cos(tilt), np.sin(tilt)])
    forward = points @ axis
    return points[forward > forward.max() - TIP_MM].mean(axis=0), axis, forward.max()


def _upward(axis: Points) -> Points:
    return np.array([axis[1], -axis[0]])


def _smooth_outline(front: FloatImage, seen: filters.Mask) -> FloatImage:
    """Return a quartic through the skin line, reweighted to pass under a protruding nipple."""
    weights = seen.astype(float)
    for _ in range(5):
        skin = np.polynomial.Polynomial.fit(ACROSS_MM, front, 4, w=weights)(ACROSS_MM)
        weights = seen / np.hypot(1, front - skin)
    return np.asarray(skin, np.float32)
