"""This module links 2D detections on slices into ranked 3D findings, one for each lesion."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from breastcad.geometry.grids import Box, Point, point
from breastcad.settings.detector import Linking

EDGES = ["top", "left", "bottom", "right"]
IN_3D = "in_3d"
"""This optional column is filled where a score is already a whole lesion's, and empty elsewhere."""
MIN_OVERLAP = 0.5
"""Two boxes show the same lesion if at least this fraction of the smaller lies in the other."""
FAINT = 0.3
"""A box that scores under this fraction of a finding's best box adds to the finding's score, but
not to its extent."""
MAX_GAP = 1
"""A lesion may go undetected on at most this many consecutive slices."""

Mask = NDArray[np.bool_]
Values = NDArray[np.float64]


class Finding(NamedTuple):
    box: Box
    score: float
    image: str
    """This names the PNG that has the finding's highest-scoring box."""


class _Boxes(NamedTuple):
    edges: Values
    slices: NDArray[np.intp]
    scores: Values
    detectors: NDArray[np.intp]
    in_3d: Mask


def link(
    detections: pd.DataFrame, voxel_mm: Point, settings: Linking, detectors: int = 1
) -> list[Finding]:
    """Return one scan's 3D findings, from the highest score down.

    Boxes on adjacent slices are linked greedily, by score. Each is compared with the finding's best
    box, never with its neighbour, so a finding cannot creep along a vessel.

    Args:
        detections: A row for each 2D box, with its `EDGES` in pixels, `slice`, `score`, `image`,
            `detector` and optionally `IN_3D`.
        voxel_mm: The spacing of slices, rows and columns.
        settings: How findings are scored, and how many are kept.
        detectors: The number of detectors. The `detector` column counts them from 0.
    """
    ranked = detections.sort_values(["score", "image", *EDGES], ascending=False)
    boxes = _Boxes(
        ranked[EDGES].to_numpy(float),
        ranked["slice"].to_numpy(np.intp),
        ranked["score"].to_numpy(float),
        ranked["detector"].to_numpy(np.intp),
        ranked.reindex(columns=[IN_3D])[IN_3D].notna().to_numpy(),
    )
    images, free = ranked["image"].tolist(), boxes.scores > 0
    findings = []
    while free.any():
        best = int(free.argmax())
        members, core = _gather(boxes, free, best)
        box = _outline(boxes, core)
        score = _score(boxes, members, voxel_mm[0] / settings.depth_mm, detectors)
        if settings.max_elongation:
            score *= _compactness(box, voxel_mm, settings.max_elongation)
        findings.append(Finding(box, score, images[best]))
        free &= ~(members | _centred_in(boxes, box))
    return sorted(findings, key=lambda finding: -finding.score)[: settings.max_findings]


def intersections(edges: Values, other: Values) -> Values:
    """Return the areas of overlap of rectangles, each given as `EDGES` along the last axis."""
    first = np.maximum(edges[..., :2], other[..., :2])
    return areas(np.concatenate([first, np.minimum(edges[..., 2:], other[..., 2:])], axis=-1))


def areas(edges: Values) -> Values:
    """Return the areas of rectangles, each given as `EDGES`. A reversed one has no area."""
    return np.asarray(np.clip(edges[..., 2:] - edges[..., :2], 0, None).prod(axis=-1))


def _gather(boxes: _Boxes, free: Mask, best: int) -> tuple[Mask, Mask]:
    """Return masks of the boxes that are linked to `best`, and of those that set the extent.

    Faint boxes at either end are linked up to the next strong box, which may be a second lesion.
    """
    smaller = np.minimum(areas(boxes.edges), areas(boxes.edges[best]))
    alike = free & (intersections(boxes.edges, boxes.edges[best]) >= MIN_OVERLAP * smaller)
    clear = alike & (boxes.scores >= FAINT * boxes.scores[best])
    core = _unbroken(boxes.slices, clear, best)
    faint = alike & ~np.isin(boxes.slices, boxes.slices[clear & ~core])
    return _unbroken(boxes.slices, faint, best), core


def _unbroken(slices: NDArray[np.intp], chosen: Mask, best: int) -> Mask:
    """Return the `chosen` boxes that no gap of more than `MAX_GAP` slices separates from `best`."""
    seen = np.unique(slices[chosen])
    runs = np.split(seen, np.flatnonzero(np.diff(seen) > MAX_GAP + 1) + 1)
    return chosen & np.isin(slices, next(run for run in runs if slices[best] in run))


def _outline(boxes: _Boxes, core: Mask) -> Box:
    top, left, bottom, right = np.average(boxes.edges[core], axis=0, weights=boxes.scores[core])
    slices = boxes.slices[core]
    return Box(point((slices.min(), top, left)), point((slices.max() + 1, bottom, right)))


def _centred_in(boxes: _Boxes, box: Box) -> Mask:
    centres = np.column_stack([boxes.slices + 0.5, (boxes.edges[:, :2] + boxes.edges[:, 2:]) / 2])
    return np.asarray(((centres >= box.start) & (centres < box.stop)).all(axis=1))


def _compactness(box: Box, voxel_mm: Point, max_elongation: float) -> float:
    depth, *sides = np.multiply(box.size, voxel_mm)
    return float(min(1, max_elongation * max(sides) / depth))


def _score(boxes: _Boxes, members: Mask, decay_rate: float, detectors: int) -> float:
    """Return a finding's score, as the mean over the detectors of a weighted sum over its slices.

    A detector's slices are sorted by score, and their weights decay exponentially. The weights sum
    to 1 over an endless stack, and decay per millimetre, not per slice, so that thick and thin
    slices score alike. A detector that scores in 3D contributes its highest score unchanged.
    """
    slices = boxes.slices[members] - boxes.slices[members].min()
    by_slice = np.zeros((detectors, slices.max() + 1))
    np.maximum.at(by_slice, (boxes.detectors[members], slices), boxes.scores[members])
    decay = np.exp(-decay_rate)
    weights = (1 - decay) * decay ** np.arange(by_slice.shape[1])
    in_3d = np.isin(np.arange(detectors), boxes.detectors[members & boxes.in_3d])
    stacked = np.sort(by_slice)[:, ::-1] @ weights
    return float(np.mean(np.where(in_3d, by_slice.max(axis=1), stacked)))
