from types import SimpleNamespace

import pytest

from breastcad.geometry.grids import Box
from breastcad.mri.study.paper.metrics import TopBox, paper_metrics, top_boxes
from breastcad.mri.study.paper.tables import (
    TABLE_6,
    TABLE_7,
    TABLE_8,
    TABLE_9,
    fold_tables,
    holdout_tables,
)
from tests.mri.study.made_up import boxes, detections, scan


def as_published(lines, column):
    """The scores of a run that repeated the paper's to the digit."""
    paper = {key: row[column] / (100 if "%" in label else 1) for label, key, _, row in lines}
    return SimpleNamespace(fold=column + 1, paper=paper)


def test_the_metrics_match_a_case_worked_on_paper():
    found = scan("found", [Box((10, 0, 0), (14, 10, 10))])
    missed = scan("missed", [Box((10, 0, 0), (12, 10, 10))])
    rows = detections(
        boxes(found, [10], 0.6, (0, 0, 10, 10)),
        boxes(found, [11], 0.9, (0, 0, 10, 5)),
        boxes(found, [11], 0.8, (0, 0, 10, 10)),  # Not the top box.
        boxes(found, [12], 0.4, (0, 0, 10, 10)),  # Below the least score.
        boxes(found, [13], 0.7, (50, 50, 60, 60)),
        boxes(found, [30], 1.0, (50, 50, 60, 60)),  # On no tumour slice.
        boxes(missed, [10], 0.9, (50, 50, 60, 60)),
    )
    assert paper_metrics(
        top_boxes([found, missed, scan("healthy", [])], rows, 0.5)
    ) == pytest.approx(
        {
            "test_images": 6,
            "true_positives": 1,
            "false_negatives": 1,
            "false_negative_slices": 4,
            "accuracy": 0.5,
            "iou": 1.5 / 4 / 2,
            "iou_if_found": 1.5 / 4,
            "score": (2.2 / 4 + 0.9 / 2) / 2,
            "score_if_found": 2.2 / 4,
            "max_iou": 0.5,
            "max_iou_if_found": 1,
            "score_at_max_iou": 0.3,
            "score_at_max_iou_if_found": 0.6,
        }
    )


@pytest.mark.parametrize("fold", range(10))
def test_table_9s_rows_for_all_follow_from_its_misses_and_its_rows_for_the_found(fold):
    printed = as_published(TABLE_9, fold).paper
    best = TopBox(printed["max_iou_if_found"], printed["score_at_max_iou_if_found"])
    other = TopBox((3 * printed["iou_if_found"] - best.iou) / 2, 0.5)
    misses = int(printed["false_negatives"])
    ours = paper_metrics([[best, other, other]] * (92 - misses) + [[TopBox(0, 0.9)]] * misses)

    for key in ("accuracy", "iou", "max_iou", "score_at_max_iou"):
        assert ours[key] == pytest.approx(printed[key], abs=1.1e-4)


def test_the_folds_means_and_deviations_are_those_of_tables_7_and_9():
    tables = fold_tables([as_published(TABLE_7 + TABLE_9, fold) for fold in range(10)])

    for name, rounding in {"paper_table_7": 0.5, "paper_table_9": 0.011}.items():
        by_source = tables[name].set_index(["source", "metric"]).sort_index()
        assert by_source.loc["this run"].values == pytest.approx(
            by_source.loc["published"].values, abs=rounding
        )


def test_tables_6_and_8_follow_from_the_two_models():
    models = {name: as_published(TABLE_6 + TABLE_8, n) for n, name in enumerate("ab")}
    images, table = holdout_tables(models, {"a": False, "b": True}).values()

    assert images.values[:2, 1:].tolist() == images.values[2:, 1:].tolist()
    assert images.values[1].tolist() == ["b", "funnel", 41_317, 5031]
    assert table.columns[1:].tolist() == [
        "a",
        "b",
        "sd",
        "published A",
        "published B",
        "published sd",
    ]
    assert table["sd"].tolist() == pytest.approx(table["published sd"].tolist(), abs=0.011)
