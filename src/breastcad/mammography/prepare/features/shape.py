"""This module computes the paper's 15 shape features, in pixels of the working grid."""

import math

import cv2
import numpy as np
from skimage.measure import regionprops

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.filters import Mask

PIXEL_VARIANCE = 1 / 12
"""MATLAB's regionprops adds this second moment of one pixel, and scikit-image's does not."""


def shape_features(inside: Mask) -> dict[str, float]:
    """Return the shape features of a mask cropped to its bounding box, of width w and height h.

    area                 A, the number of pixels
    perimeter            P, the length of the path through the outer boundary's pixel centres
    circularity          4πA / (P + π)², since the pixels' edge lies half a pixel further out
    compactness          (P + π)² / A, which is 4π for a circle
    convex_area          H, the number of pixels in the convex hull
    solidity             A / H
    filled_area          A with the holes filled
    euler_number         8-connected parts minus 4-connected holes
    equivalent_diameter  √(4A / π)
    extent               A / wh
    shape_ratio          w / h
    """
    [region], (height, width) = regionprops(inside.astype(np.uint8)), inside.shape
    boundaries = filters.contours(inside)
    perimeter = sum(cv2.arcLength(boundary, closed=True) for boundary in boundaries)
    convex_area = _convex_area(inside)
    return {
        "area": region.area,
        "perimeter": perimeter,
        "circularity": 4 * math.pi * region.area / (perimeter + math.pi) ** 2,
        "compactness": (perimeter + math.pi) ** 2 / region.area,
        "convex_area": convex_area,
        "solidity": region.area / convex_area,
        "filled_area": int(filters.fill(boundaries, inside.shape).sum()),
        "euler_number": region.euler_number,
        "equivalent_diameter": region.equivalent_diameter_area,
        "extent": region.extent,
        "shape_ratio": width / height,
        **_ellipse(inside, region.inertia_tensor_eigvals),
    }


def _ellipse(inside: Mask, eigenvalues: list[float]) -> dict[str, float]:
    """Describe the ellipse with the same second moments, whose eigenvalues are λ₁ ≥ λ₂.

    major_axis_length  4√λ₁
    minor_axis_length  4√λ₂
    eccentricity       √(1 − λ₂ / λ₁)
    orientation        degrees from the horizontal to the major axis, anticlockwise, within ±90
    """
    major, minor = (value + PIXEL_VARIANCE for value in eigenvalues)
    # Rounding decides between -90 and 90 for an upright region, and saved models have OpenCV's.
    moments = cv2.moments(inside.astype(np.uint8), binaryImage=True)
    xx, xy, yy = (moments[name] / moments["m00"] for name in ("mu20", "mu11", "mu02"))
    return {
        "major_axis_length": 4 * math.sqrt(major),
        "minor_axis_length": 4 * math.sqrt(minor),
        "eccentricity": math.sqrt(1 - minor / major),
        "orientation": -math.degrees(math.atan2(2 * xy, xx - yy)) / 2,
    }


def _convex_area(inside: Mask) -> int:
    """Count the pixels whose centres lie in the hull of the midpoints of the mask's pixel edges.

    That is scikit-image's `area_convex`, which tests every pixel and takes ten times as long.
    """
    doubled = 2 * np.concatenate(filters.contours(inside))[:, None]
    midpoints = doubled + np.array([(0, 1), (0, -1), (1, 0), (-1, 0)], np.int32)
    hull = np.asarray(cv2.convexHull(midpoints.reshape(-1, 2))).reshape(-1, 2) / 2
    (x, y), (dx, dy) = hull.T, (np.roll(hull, -1, axis=0) - hull).T
    rows = np.arange(len(inside))[:, None]
    right, left = (x[side] + (rows - y[side]) * dx[side] / dy[side] for side in (dy > 0, dy < 0))
    return int((np.floor(right.min(axis=1) + 1e-9) - np.ceil(left.max(axis=1) - 1e-9) + 1).sum())
