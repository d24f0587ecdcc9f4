"""This module computes the MRI paper's slice-wise metrics.

They use only the images that show a lesion, and count no false positives.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from breastcad.geometry.grids import Box
from breastcad.geometry.linking import EDGES, areas, intersections
from breastcad.mri.prepare.scan import PreparedScan
from breastcad.mri.study.findings import SCAN

AVERAGES = ["iou", "score", "max_iou", "score_at_max_iou"]


class TopBox(NamedTuple):
    """A TopBox is the highest-scoring box on an image, as its IoU with a lesion and its score.

    Both are 0 if no box reaches the minimum score.
    """

    iou: float
    score: float


def top_boxes(
    scans: Iterable[PreparedScan], detections: pd.DataFrame, least_score: float
) -> list[list[TopBox]]:
    """Return, for each patient with a lesion, the top box on each image that shows a lesion.

    Boxes that score below `least_score` are ignored.
    """
    counted = detections[detections["score"] >= least_score].sort_values("score", kind="stable")
    images = counted[[*SCAN, "image"]].itertuples(index=False, name=None)
    best = dict(zip(images, counted[[*EDGES, "score"]].to_numpy(float), strict=True))
    patients = defaultdict(list)
    for scan in scans:
        for image in scan.images:
            if lesions := scan.lesions_on(image.slice):
                box = best.get((scan.patient, scan.study, image.name), np.zeros(len(EDGES) + 1))
                patients[scan.patient].append(TopBox(_iou(box[:-1], lesions), box[-1]))
    return list(patients.values())


def paper_metrics(patients: Sequence[Sequence[TopBox]]) -> dict[str, float]:
    """Return the paper's counts and averages, given the result of `top_boxes`.

    Each average is taken within a patient, and then over all patients. Those whose names end in
    `_if_found` are over the true positives: the patients in whom any top box overlaps a lesion.
    """
    each = pd.DataFrame(map(_averages, patients), columns=AVERAGES, dtype=float)
    found = each["max_iou"] > 0
    return {
        "test_images": sum(map(len, patients)),
        "true_positives": found.sum(),
        "false_negatives": (~found).sum(),
        "false_negative_slices": sum(box.iou == 0 for boxes in patients for box in boxes),
        "accuracy": found.mean(),
        **{name: each[name].mean() for name in AVERAGES},
        **{f"{name}_if_found": each[name][found].mean() for name in AVERAGES},
    }


def _averages(boxes: Sequence[TopBox]) -> tuple[float, ...]:
    closest = max(boxes)
    return (*np.mean(boxes, axis=0), closest.iou, closest.score if closest.iou else 0.0)


def _iou(edges: np.ndarray, lesions: Sequence[Box]) -> float:
    marks = np.array([lesion.rectangle for lesion in lesions])
    shared = intersections(marks, edges)
    return float(np.max(shared / (areas(marks) + areas(edges) - shared)))
