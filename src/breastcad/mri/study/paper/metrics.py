"""The MRI paper's metrics. They look only at images that show a lesion, and count no false box."""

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
    """An image's best box. Both are 0 where no box scores enough."""

    iou: float
    score: float


def top_boxes(
    scans: Iterable[PreparedScan], detections: pd.DataFrame, least_score: float
) -> list[list[TopBox]]:
    """For each patient with a lesion, the top box of each image that shows it."""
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
    """Means within each patient, then over all patients and over those with any overlap."""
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
