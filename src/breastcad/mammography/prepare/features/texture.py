"""This module computes the paper's 2 intensity, 7 first-order and 72 co-occurrence features."""

import math

import numpy as np
from numpy.typing import NDArray
from skimage.feature import graycomatrix, graycoprops

from breastcad.mammography.prepare.filters import TINY, FloatImage, Mask

DEGREES = (0, 45, 90, 135)


def grey_levels(patch: FloatImage, inside: Mask, count: int) -> NDArray[np.int32]:
    """Quantise a patch into `count` equal bins, from the region's darkest pixel to its brightest.

    The bins are numbered from 0, and pixels outside the region get the value `count`.
    """
    darkest, span = patch[inside].min(), max(np.ptp(patch[inside]), TINY)
    levels = np.minimum((patch - darkest) / span * count, count - 1)
    return np.where(inside, levels, count).astype(np.int32)


def intensity_features(values: FloatImage, levels: NDArray[np.int32]) -> dict[str, float]:
    """Return statistics of a region's intensities v (0 to 1), with mean μ and population SD σ.

    variance    σ² = mean((v − μ)²)
    smoothness  1 − 1 / (1 + σ²)
    skewness    mean((v − μ)³) / σ³, or 0 if the region is flat
    kurtosis    mean((v − μ)⁴) / σ⁴, which is 3 for a Gaussian, or 0 if the region is flat
    entropy     −Σ p log₂ p, over the shares p of the grey levels
    """
    mean, variance = values.mean(dtype=float), values.var(dtype=float)
    standard = (values - mean) / math.sqrt(variance) if variance > TINY**2 else 0 * values
    squares = standard * standard
    shares = np.bincount(levels) / len(levels)
    return {
        "maximum_intensity": float(values.max()),
        "minimum_intensity": float(values.min()),
        "average_intensity": float(mean),
        "standard_deviation": math.sqrt(variance),
        "variance": float(variance),
        "smoothness": float(1 - 1 / (1 + variance)),
        "skewness": float((squares * standard).mean()),
        "kurtosis": float((squares * squares).mean()),
        "entropy": float(shares[shares > 0] @ -np.log2(shares[shares > 0])),
    }


def glcm_features(
    levels: NDArray[np.int32], count: int, offsets: tuple[int, ...]
) -> dict[str, float]:
    """Return Haralick's features at each offset, for four angles and as their mean and sample SD.

    `levels` and `count` are as in `grey_levels`, and the offsets are in pixels.
    """
    features = {}
    for number, offset in enumerate(offsets, start=1):
        for name, values in _properties(_cooccurrence(levels, count, offset)).items():
            summary = [*values, values.mean(), values.std(ddof=1)]
            for suffix, value in zip([*DEGREES, "mean", "sd"], summary, strict=True):
                features[f"glcm_{name}_d{number}_{suffix}"] = float(value)
    return features


def _cooccurrence(levels: NDArray[np.int32], count: int, offset: int) -> NDArray[np.uint32]:
    """Return symmetric co-occurrence counts for each angle, of pixels both inside the region.

    As in MATLAB, angles turn anticlockwise and a diagonal step is `offset` by `offset`.
    A region too small to hold a pair gets the matrix of a flat one.
    """
    matrices = [
        graycomatrix(levels, [distance], [-math.radians(angle)], count + 1, symmetric=True)
        for angle, distance in zip(DEGREES, [offset, offset * math.sqrt(2)] * 2, strict=True)
    ]
    counts = np.concatenate(matrices, axis=3)[:count, :count]
    counts[0, 0] += ~counts.any(axis=(0, 1))
    return counts


def _properties(counts: NDArray[np.uint32]) -> dict[str, NDArray[np.float64]]:
    """Return the properties of each normalised matrix p, with marginal mean μ and variance σ².

    contrast     Σ p (i − j)²
    correlation  Σ p (i − μ)(j − μ) / σ², or 1 if σ is 0
    energy       Σ p², as in MATLAB; scikit-image calls this ASM
    homogeneity  Σ p / (1 + |i − j|), as in MATLAB; scikit-image squares the difference
    """
    levels = np.arange(len(counts))
    weights = 1 / (1 + abs(levels[:, None] - levels))
    return {
        "contrast": graycoprops(counts, "contrast")[0],
        "correlation": graycoprops(counts, "correlation")[0],
        "energy": graycoprops(counts, "ASM")[0],
        "homogeneity": np.tensordot(weights, counts / counts.sum(axis=(0, 1)))[0],
    }
