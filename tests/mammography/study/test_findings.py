"""A study small enough to work out on paper."""

from dataclasses import replace

import numpy as np
import pytest

from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.held_out import PooledScores
from breastcad.mammography.study.summary import by_patient, summarise_by_prior
from harness.synthetic import random_study, study_settings

REGIONS = [
    # Woman, mark, mass score, suspicious score.
    (0, 0, 0.9, 0.8),  # A benign mass, called suspicious.
    (0, 0, 0.8, 0.1),  # The same mass again. Her suspicious mass has no region.
    (1, 0, 0.7, 0.9),  # A suspicious mass, called so.
    (1, 1, 0.2, 0.9),  # A suspicious mass that round 1 rejects.
    (3, None, 0.75, 0.6),  # A healthy woman's two false findings.
    (3, None, 0.6, 0.2),
]
"""Woman 2 has a suspicious and a benign mass, and no region at all."""


@pytest.fixture(scope="module")
def study():
    whole = random_study(patients=4, regions=2)
    woman, mark, _, _ = np.array(REGIONS, float).T
    regions = whole.regions["subtraction"].head(6).assign(mark=mark)
    regions["pair"] = whole.images.index[woman.astype(int)]
    regions["label"] = ["benign"] * 2 + ["suspicious"] * 2 + ["normal"] * 2
    images = whole.images.assign(prior_kind=["earlier_visit"] * 2 + ["other_breast"] * 2)
    return replace(whole, images=images, regions={"subtraction": regions}, excluded=7)


@pytest.fixture(scope="module")
def reading(study):
    scores = np.array(REGIONS, float).T[2:]
    return PairEvaluation.of(
        study, "subtraction", *(PooledScores(own, own >= 0.5) for own in scores)
    )


def test_a_second_finding_on_a_mass_is_neither_a_hit_nor_false(reading):
    assert list(reading.findings["result"]) == ["hit", "repeat", "hit", "hit", "no mark", "no mark"]


def test_every_mark_has_its_fate(reading):
    lost = "not segmented"
    assert list(reading.lesions["call"]) == ["suspicious", lost, "suspicious", "normal", lost, lost]


@pytest.mark.parametrize(
    ("presets", "round_1"), [([], [1, 0, 1, 1, 1, 1]), (["paper"], [1, 1, 1, 1, 1, 1])]
)
def test_round_2_counts_one_region_per_mark_as_round_1_does_by_default(study, presets, round_1):
    settings = study_settings(*presets).classification
    assert list(study.examples("subtraction", 1, settings).counted) == round_1
    assert list(study.examples("subtraction", 2, settings).counted) == [1, 0, 1, 1, 0, 0]


def test_an_image_with_no_regions_is_an_answer(reading):
    assert list(reading.by_image()["findings"]) == [2, 1, 0, 2]
    assert list(by_patient(reading)["false_findings"]) == [0, 0, 0, 2]


def test_summary_counts_lost_masses_and_keeps_kinds_of_prior_apart(reading):
    table = summarise_by_prior(reading, seed=0).set_index(["prior_kind", "metric"])
    expected = {
        ("all", "masses_segmented"): 3 / 6,
        ("all", "sensitivity_at_threshold"): 2 / 6,
        ("all", "sensitivity_at_0.125"): 1 / 6,
        ("all", "sensitivity_at_0.25"): 2 / 6,
        ("all", "sensitivity_at_0.5"): 3 / 6,
        ("all", "suspicious_called_suspicious"): 1 / 4,
        ("all", "benign_called_suspicious"): 1 / 2,
        ("all", "false_per_case_at_threshold"): 2 / 4,
        ("all", "false_suspicious_per_case"): 1 / 4,
        ("all", "patient_sensitivity"): 2 / 3,
        ("all", "patient_specificity"): 0,
        ("all", "patient_auc"): 1 / 3,
        ("all", "patient_auc_suspicious"): 2 / 3,
        ("earlier_visit", "sensitivity_at_threshold"): 2 / 4,
        ("other_breast", "sensitivity_at_threshold"): 0,
        ("other_breast", "false_per_case_at_threshold"): 1,
    }
    assert dict(table.loc[list(expected), "value"]) == pytest.approx(expected)
    assert "undefined" in table.loc[("earlier_visit", "patient_specificity"), "note"]
    assert set(table["excluded"]) == {7}


@pytest.mark.parametrize(
    ("pixel_mm", "diameters", "calls"),
    [
        (1.0, [10, 10, 10], ["suspicious", "benign", "benign"]),
        (0.4, [10, 10, 10], ["suspicious", "benign"]),
        (1.0, [4, 4, 44], ["suspicious", "benign"]),
    ],
)
def test_one_mass_gets_one_call_and_a_duplicate_hides_no_other(pixel_mm, diameters, calls):
    """Three regions in a row, 10 pixels apart, from the best down."""
    study = random_study(patients=1, regions=3, masses=0)
    study.images["pixel_mm"], study.regions["subtraction"]["diameter_mm"] = pixel_mm, diameters
    scores = np.array([[0.9, 0.8, 0.7], [0.9, 0.1, 0.1]])
    reading = PairEvaluation.of(
        study, "subtraction", *(PooledScores(own, own >= 0.5) for own in scores)
    )
    assert list(reading.findings["call"]) == calls
    assert list(reading.by_image()["findings"]) == [len(calls)]
    assert list(reading.findings["rank"]) == list(range(1, len(calls) + 1))
    assert reading.froc().curve()["false_per_case"].max() == len(calls)
