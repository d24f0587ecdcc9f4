"""This module builds Tables 6 to 9 of the MRI paper.

Each shows a run's values beside those that the paper published for the Duke data set.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from breastcad.mri.study.fold_scores import FoldScores


class Line(NamedTuple):
    """A Line is a table row: a label, a key in `FoldScores.paper`, a unit and published values."""

    label: str
    key: str
    unit: Literal["count", "percent", "hours"]
    published: Sequence[float]


# fmt: off
TABLE_6 = [  # Models A and B.
    Line("Training images", "training_images", "count", [77_963, 41_317]),
    Line("Test images", "test_images", "count", [5031, 5031]),
]
TABLE_7 = [  # Ten folds and their mean.
    Line("Training images", "training_images", "count",
         [39_903, 39_844, 39_515, 39_220, 39_821, 39_347, 39_159, 39_791, 39_551, 39_773, 39_592]),
    Line("Images per patient", "images_per_patient", "count",
         [48, 48, 48, 47, 48, 47, 47, 48, 48, 48, 48]),
]
TABLE_8 = [  # Models A and B, and their SD.
    Line("Training time (hours)", "training_hours", "hours", [56.65, 29.34, 19.315]),
    Line("True positive cases", "true_positives", "count", [53, 54, 0.707]),
    Line("False negative cases", "false_negatives", "count", [3, 2, 0.707]),
    Line("False negative slices", "false_negative_slices", "count", [2611, 2212, 282.136]),
    Line("Accuracy (%)", "accuracy", "percent", [94.64, 96.43, 1.27]),
    Line("Average IoU (%)", "iou", "percent", [24.63, 31.58, 4.91]),
    Line("Average score (%)", "score", "percent", [48.78, 59.05, 7.26]),
    Line("Average max IoU (%)", "max_iou", "percent", [59.61, 69.40, 6.92]),
    Line("Average score at max IoU (%)", "score_at_max_iou", "percent", [81.61, 91.30, 6.85]),
]
TABLE_9 = [  # Ten folds, their mean and their SD.
    Line("False negatives", "false_negatives", "count", [3, 4, 2, 6, 3, 5, 6, 8, 5, 9, 5.10, 2.23]),
    Line("Accuracy (%)", "accuracy", "percent",
         [96.74, 95.65, 97.83, 93.48, 96.74, 94.57, 93.48, 91.30, 94.57, 90.22, 94.46, 2.43]),
    Line("Average IoU (%), all", "iou", "percent",
         [31.22, 28.00, 27.89, 29.31, 27.67, 28.08, 28.14, 27.93, 27.96, 23.29, 27.95, 1.96]),
    Line("Average IoU (%), IoU > 0", "iou_if_found", "percent",
         [32.27, 29.27, 28.51, 31.36, 28.60, 29.69, 30.11, 30.59, 29.57, 25.81, 29.58, 1.77]),
    Line("Average score (%), all", "score", "percent",
         [57.65, 52.20, 53.07, 52.56, 55.44, 54.18, 50.60, 54.76, 51.24, 44.95, 52.66, 3.42]),
    Line("Average score (%), IoU > 0", "score_if_found", "percent",
         [59.16, 54.57, 54.04, 56.06, 57.26, 57.25, 54.06, 59.61, 54.05, 49.34, 55.54, 3.01]),
    Line("Average max IoU (%), all", "max_iou", "percent",
         [69.02, 63.69, 66.47, 65.42, 64.44, 66.35, 65.87, 62.82, 66.51, 61.85, 65.25, 2.09]),
    Line("Average max IoU (%), IoU > 0", "max_iou_if_found", "percent",
         [71.34, 66.59, 67.95, 69.99, 66.61, 70.17, 70.47, 68.80, 70.34, 68.56, 69.08, 1.65]),
    Line("Average score at max IoU (%), all", "score_at_max_iou", "percent",
         [87.15, 84.07, 86.18, 85.58, 86.39, 85.23, 83.71, 79.99, 82.33, 81.49, 84.21, 2.34]),
    Line("Average score at max IoU (%), IoU > 0", "score_at_max_iou_if_found", "percent",
         [90.08, 87.89, 88.09, 91.56, 89.30, 90.12, 89.55, 87.61, 87.06, 90.32, 89.16, 1.44]),
]
# fmt: on
LINES = {line.label: line for line in (*TABLE_6, *TABLE_7, *TABLE_8, *TABLE_9)}
PUBLISHED_FOLDS = [str(number) for number in range(1, 11)]


def fold_tables(folds: Sequence[FoldScores]) -> dict[str, pd.DataFrame]:
    """Return Tables 7 and 9 for a cross-validation, with each row above its published one."""
    scores = {str(fold.fold): fold for fold in folds}
    return {
        "paper_table_7": _above_published(TABLE_7, scores, ["mean"]),
        "paper_table_9": _above_published(TABLE_9, scores, ["mean", "sd"]),
    }


def holdout_tables(
    experiments: Mapping[str, FoldScores], funnelled: Mapping[str, bool]
) -> dict[str, pd.DataFrame]:
    """Return Tables 6 and 8 for hold-out experiments, followed by the published models A and B.

    `funnelled` says whether each experiment was trained on only the central slices of its lesions.
    """
    images = _beside_published(TABLE_6, experiments, []).T.astype(int)
    has_funnel = [*(funnelled[name] for name in experiments), False, True]
    images.insert(0, "Slices", np.where(has_funnel, "funnel", "all with tumour"))
    return {
        "paper_table_6": images.reset_index(names="model"),
        "paper_table_8": _beside_published(TABLE_8, experiments, ["sd"]).reset_index(
            names="metric"
        ),
    }


def _above_published(
    lines: Sequence[Line], folds: Mapping[str, FoldScores], summaries: list[str]
) -> pd.DataFrame:
    run = _of_run(lines, folds, summaries).assign(source="this run")
    published = _published(lines, PUBLISHED_FOLDS + summaries).assign(source="published")
    columns = ["source", *sorted({*folds, *PUBLISHED_FOLDS}, key=int), *summaries]
    return pd.concat([run, published]).loc[run.index, columns].reset_index(names="metric")


def _beside_published(
    lines: Sequence[Line], experiments: Mapping[str, FoldScores], summaries: list[str]
) -> pd.DataFrame:
    published = _published(lines, [f"published {name}" for name in ("A", "B", *summaries)])
    return pd.concat([_of_run(lines, experiments, summaries), published], axis=1)


def _of_run(
    lines: Sequence[Line], columns: Mapping[str, FoldScores], summaries: list[str]
) -> pd.DataFrame:
    values = pd.DataFrame(
        [[scores.paper[line.key] for scores in columns.values()] for line in lines],
        [line.label for line in lines],
        list(columns),
        dtype=float,
    ).mul(np.array([100 if line.unit == "percent" else 1 for line in lines]), axis=0)
    summary = pd.DataFrame({"mean": values.mean(axis=1), "sd": values.std(axis=1)})
    return pd.concat([values, summary[summaries]], axis=1).round(2)


def _published(lines: Sequence[Line], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame([line.published for line in lines], [line.label for line in lines], columns)
