"""This module finds the pectoral muscle's edge as a straight line, by a Hough transform."""

import numpy as np

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.filters import FloatImage, Mask

ANGLES = np.radians(np.arange(6, 51))
"""The edge is looked for at these angles from the vertical."""
SHORTEST_MM = 35
MIN_VOTE = 0.225
"""An edge's mean vote must exceed this. Gradients in random directions give 0.19 at most."""
FARTHEST = 0.9
"""The edge ends within this share of the breast's height, and of its length."""


def distance_from_muscle(image: FloatImage, inner: Mask, wall: int, pixel_mm: float) -> FloatImage:
    """Return each pixel's distance in mm in front of the muscle or, if nearer, the chest wall.

    Each pixel of `inner` votes for the lines across which the image darkens there. `wall` is the
    column of the chest wall.
    """
    places = filters.coordinates(image.shape) - np.array([wall - 0.5, 0], np.float32)
    distance, best = places[..., 0], 0.0
    if not inner.any():
        return distance * pixel_mm
    points, gradients = places[inner], np.stack(filters.gradient(image), axis=-1)[inner]
    sizes = np.linalg.norm(gradients, axis=1, keepdims=True)
    downhill = -gradients / (sizes + np.median(sizes) / 2 + filters.TINY)
    corner = FARTHEST * points.max(axis=0)
    for normal in np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1, dtype=np.float32):
        lines = np.rint(points @ normal).astype(int)
        votes = np.bincount(lines, np.square(np.square((downhill @ normal).clip(0))))
        lengths = np.bincount(lines)
        plausible = np.arange(len(votes)) < min(corner * normal)
        plausible &= lengths * pixel_mm > SHORTEST_MM
        scores = plausible * (votes - MIN_VOTE * lengths) / np.sqrt(lengths + 1)
        if scores.max() > best:
            best = scores.max()
            distance = np.minimum(places[..., 0], places @ normal - int(scores.argmax()))
    return distance * pixel_mm
