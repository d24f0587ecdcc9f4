import numpy as np
import pandas as pd
import pytest

from breastcad.cohort.paths import EvaluationPaths
from breastcad.geometry.grids import Box
from breastcad.mri.study.findings import ScanEvaluation, link_and_match
from breastcad.mri.study.metrics import metrics, subgroups
from tests.mri.study.made_up import DEEP, LESION, LINKING, boxes, detections, scan

HEART, NODE = (250, 200, 280, 230), (50, 50, 66, 66)
LARGE = Box((10, 100, 20), (19, 160, 80))


@pytest.fixture(scope="module")
def judged():
    """Four lesions: first, second and missed, and one below the threshold. One healthy woman."""
    a, b, c = scan("007"), scan("b", [LESION, LARGE]), scan("c", scanner="Zenith")
    healthy = scan("=d", [], scanner="Zenith")
    rows = detections(
        boxes(a, LESION.slices, 0.9),
        boxes(b, LESION.slices, 0.8, HEART),
        boxes(b, LESION.slices, 0.7, (100, 20, 120, 40)),
        boxes(b, LESION.slices, 0.6, (140, 60, 160, 80)),
        boxes(c, LESION.slices, 0.3),
        boxes(healthy, LESION.slices, 0.4, NODE),
    )
    return link_and_match([a, b, c, healthy], [rows], 0.5, LINKING)


def test_a_finding_is_placed_as_dukes_table_counts_and_in_millimetres():
    own = scan("a", numbered_downwards=True)
    rows = detections(boxes(own, LESION.slices, 0.8), boxes(own, [11], 0.9))
    (finding,) = link_and_match([own], [rows], 0.5, LINKING).findings.to_dict("records")

    expected = {"start_row": 101, "end_row": 120, "start_column": 301, "end_column": 320}
    expected |= {"start_slice": 22, "end_slice": 30, "slice": 29, "series_number": 2}
    expected |= {"x_mm": 86, "y_mm": -114, "z_mm": 29, "side": "left", "size_mm": 20}
    assert {name: finding[name] for name in expected} == expected


def test_each_lesion_has_its_best_finding_or_is_missed(judged):
    lesions = judged.lesions
    expected = [0.9 * DEEP, np.nan, 0.7 * DEEP, 0.3 * DEEP]

    assert lesions.best_score.tolist() == pytest.approx(expected, nan_ok=True)
    assert lesions.best_rank.fillna(0).tolist() == [1, 0, 2, 1]
    assert lesions.found.tolist() == [True, False, True, False]


def test_a_second_finding_on_a_lesion_is_not_false(judged):
    assert judged.findings.hit.tolist() == [True, False, True, True, True, False]
    assert judged.cases.false_findings.tolist() == [0, 1, 0, 0]


def test_the_metrics_match_the_case_worked_on_paper(judged, tmp_path):
    judged.write(EvaluationPaths(tmp_path))
    table = metrics(ScanEvaluation.read(EvaluationPaths(tmp_path)), excluded=3, seed=0)

    assert dict(zip(table.metric, table.value, strict=True)) == pytest.approx(
        {
            "sensitivity_at_0.125": 1 / 4,
            "sensitivity_at_0.25": 2 / 4,
            **{f"sensitivity_at_{rate}": 3 / 4 for rate in (0.5, 1, 2, 4, 8)},
            "top_1": 2 / 3,
            "top_3": 3 / 3,
            "sensitivity_at_threshold": 2 / 4,
            "false_per_case_at_threshold": 1 / 4,
            "patient_sensitivity": 2 / 3,
            "patient_specificity": 1,
            "patient_auc": 2 / 3,
        }
    )
    assert table[["patients", "lesions", "excluded"]].drop_duplicates().values.tolist() == [
        [4, 4, 3]
    ]


def test_results_by_size_scanner_and_patient_table(judged):
    groups = pd.DataFrame({"site": {"007": "north", "b": "north", "c": "south"}})
    table = subgroups(judged, groups, seed=0).set_index(["characteristic", "group"])

    assert table.sensitivity.to_dict() == pytest.approx(
        {
            ("lesion size", "10 to 20 mm"): 1 / 3,
            ("lesion size", "over 50 mm"): 1,
            ("scanner", "Acme"): 2 / 3,
            ("scanner", "Zenith"): 0,
            ("site", "north"): 2 / 3,
            ("site", "south"): 0,
            ("site", "unknown"): np.nan,
        },
        nan_ok=True,
    )
    assert table.false_per_case["scanner"].tolist() == [0.5, 0]


@pytest.mark.parametrize("lesions", [[], [LESION]])
def test_nothing_found_is_an_answer(tmp_path, lesions):
    link_and_match([scan("a", lesions)], [detections()], 0.0, LINKING).write(
        EvaluationPaths(tmp_path)
    )
    judged = ScanEvaluation.read(EvaluationPaths(tmp_path))
    values = metrics(judged, 0, seed=0).set_index("metric").value

    assert judged.cases.findings.tolist() == [0]
    assert values["false_per_case_at_threshold"] == 0
    assert values[["sensitivity_at_8", "top_3"]].tolist() == pytest.approx(
        [0 if lesions else np.nan] * 2, nan_ok=True
    )


def test_each_patient_and_side_has_its_highest_score():
    a, clear = scan("a"), scan("clear")
    rows = detections(boxes(a, [3], 0.9), boxes(a, [20], 0.5), boxes(a, [9], 0.3, (50, 50, 60, 60)))
    judged = link_and_match([a, clear], [rows], 0.1, LINKING)
    best, _, right = judged.findings.score
    assert list(judged.findings.side) == ["left", "left", "right"]
    assert judged.patients(unread=["b"]).fillna(-1).to_numpy().tolist() == [
        ["a", best, best, right, 0],
        ["b", -1, -1, -1, 1],
        ["clear", 0, 0, 0, 0],
    ]
    assert link_and_match([clear], [detections()], 0.1, LINKING).patients().score.tolist() == [0]
    sideless = link_and_match([a.model_copy(update={"midline_mm": None})], [rows], 0.1, LINKING)
    assert sideless.patients().fillna(-1).to_numpy().tolist() == [["a", best, -1, -1, 0]]


def test_without_marks_a_finding_neither_hits_nor_is_false():
    own = scan("a", [], marked=False)
    judged = link_and_match([own], [detections(boxes(own, [3], 0.9))], 0.1, LINKING)

    assert judged.findings.hit.isna().tolist() == [True]
    assert judged.cases.false_findings.isna().tolist() == [True]
