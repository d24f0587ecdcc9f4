"""This module defines the array types and the filters that the image processing steps share."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

FloatImage = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Points = NDArray[Any]
"""Points are any array whose last axis is (x, y)."""

TINY = 1e-6
MAD_TO_SD = 1.4826
MAX_KERNEL_SD = 6.0


def resize(image: NDArray[Any], shape: tuple[int, ...]) -> FloatImage:
    """Resample `image` to `shape[:2]` (rows, columns) over the same extent, without aliasing."""
    how = cv2.INTER_AREA if shape[0] < image.shape[0] else cv2.INTER_LINEAR
    return cast(
        FloatImage, cv2.resize(np.asarray(image, np.float32), shape[1::-1], interpolation=how)
    )


def rescale(image: NDArray[Any], factor: float) -> FloatImage:
    """Resample `image` to `factor` times its rows and columns, but at least 2 of each."""
    return resize(image, tuple(max(2, round(side * factor)) for side in image.shape[:2]))


def regrid(points: Points, shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Points:
    """Return where (x, y) pixel coordinates land when their image is resized to `new_shape`."""
    factors = np.divide(new_shape[1::-1], shape[1::-1], dtype=np.float32)
    return np.asarray((points + 0.5) * factors - 0.5)


def coordinates(shape: tuple[int, ...]) -> FloatImage:
    """Return the (x, y) of every pixel, as an array of (rows, columns, 2)."""
    y, x = np.indices(shape[:2], np.float32)
    return np.dstack([x, y])


def corner_box(mask: Mask, margin: int) -> tuple[slice, slice]:
    """Return the slices from the image's top left corner to `margin` pixels past the mask.

    A crop that keeps that corner leaves all coordinates unchanged.
    """
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.s_[: top + height + margin, : left + width + margin]


def sample(image: NDArray[Any], points: Points) -> FloatImage:
    """Interpolate `image` linearly at a 2D array of (x, y) points, repeating its edges outwards."""
    source, x, y = (np.asarray(a, np.float32) for a in (image, points[..., 0], points[..., 1]))
    return cast(FloatImage, cv2.remap(source, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))


def blur(image: NDArray[Any], sd: float) -> FloatImage:
    """Blur with a Gaussian of `sd` pixels. A wide blur is made on a smaller copy, for speed."""
    if sd > MAX_KERNEL_SD:
        factor = MAX_KERNEL_SD / 2 / sd
        return resize(blur(rescale(image, factor), sd * factor), image.shape)
    return cast(FloatImage, cv2.GaussianBlur(np.asarray(image, np.float32), (0, 0), sd))


def blur_within(image: FloatImage, weights: NDArray[Any], sd: float) -> FloatImage:
    """Return a normalised Gaussian blur, to which each pixel contributes by its weight."""
    return blur(image * weights, sd) / (blur(weights, sd) + TINY)


def gradient(image: FloatImage) -> tuple[FloatImage, FloatImage]:
    """Return the gradients along x and along y, in grey levels per pixel."""
    along_x, along_y = (cv2.Scharr(image, -1, x, 1 - x, scale=1 / 32) for x in (1, 0))
    return cast(FloatImage, along_x), cast(FloatImage, along_y)


def distance_inside(mask: Mask) -> FloatImage:
    """Return each pixel's distance in pixels to the nearest one outside `mask`.

    The image's edge does not count as a boundary.
    """
    distance = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return cast(FloatImage, np.minimum(distance, max(mask.shape)))


def morph(mask: Mask, operation: int, radius: int) -> Mask:
    """Apply one of OpenCV's morphological operations, with a disc of `radius` pixels."""
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    disc = (x**2 + y**2 <= radius**2).astype(np.uint8)
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), operation, disc), bool)


def contours(mask: Mask) -> list[NDArray[np.int32]]:
    """Return the outer boundary of each part of `mask` as an (x, y) polygon, the largest first."""
    found, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [np.asarray(c[:, 0], np.int32) for c in sorted(found, key=cv2.contourArea)[::-1]]


def fill(polygons: list[NDArray[np.int32]], shape: tuple[int, ...]) -> Mask:
    """Return a mask of `shape` that is true within the (x, y) polygons, and on their edges."""
    return np.asarray(cv2.fillPoly(np.zeros(shape, np.uint8), polygons, (1,)), bool)


def otsu(image: FloatImage) -> float:
    """Return Otsu's threshold, computed on 256 levels between 0 and the brightest pixel."""
    step = max(float(image.max()), TINY) / 255
    levels = np.rint(image.clip(0) / step).astype(np.uint8)
    return float(cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] + 0.5) * step


def robust_sd(values: NDArray[Any]) -> float:
    """Return the SD as estimated from the median absolute deviation. It is never zero."""
    return MAD_TO_SD * float(np.median(np.abs(values - np.median(values)))) + TINY


def correlation(first: NDArray[Any], second: NDArray[Any]) -> float:
    """Return Pearson's correlation, or 0 if the arrays are empty or either is constant."""
    if not first.size:
        return 0.0
    first, second = first - first.mean(), second - second.mean()
    return float((first * second).mean() / (first.std() * second.std() + TINY**2))


def directions(count: int) -> FloatImage:
    """Return `count` unit vectors (x, y), evenly spaced around the circle."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False, dtype=np.float32)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def rotation(angle: float) -> Points:
    """Return the matrix that rotates (x, y) by `angle` radians, as in `points @ matrix`."""
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def unit_gradients(image: FloatImage, inside: Mask) -> tuple[FloatImage, FloatImage]:
    """Return the x and y parts of the gradient's direction.

    The vectors have about unit length, but are shorter where the gradient is weak compared with its
    median over `inside`.
    """
    along_x, along_y = gradient(image)
    size = np.hypot(along_x, along_y)
    size += np.median(size[inside][::7]) / 10 + TINY
    return along_x / size, along_y / size
