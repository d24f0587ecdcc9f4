"""One woman's four views, small enough to work out on paper."""

from dataclasses import replace

import numpy as np
import pytest

from breastcad.mammography.prepare.views import DISTANCE_SD_MM, with_view_features
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.held_out import PooledScores
from harness.synthetic import random_study

FROM_NIPPLE_MM = [30, 80, 80 + DISTANCE_SD_MM, 150, 30, 80]
"""Two regions each in the left CC, the left MLO and the right MLO."""


@pytest.fixture
def study():
    whole = random_study(patients=3, regions=2, masses=0)
    images = whole.images.assign(patient="A", laterality=list("LLR"), view=["CC", "MLO", "MLO"])
    regions = whole.regions["subtraction"].assign(
        from_nipple_mm=FROM_NIPPLE_MM, network_mass=0.0, network_suspicious=np.arange(6.0)
    )
    return replace(whole, images=images, regions={"subtraction": regions})


def evaluated(study, scores):
    both = np.array([scores, [0.5] * 6])
    return PairEvaluation.of(study, "subtraction", *(PooledScores(s, s >= 0.5) for s in both))


def test_only_the_same_breasts_other_view_supports_a_region(study):
    regions = with_view_features(study.regions["subtraction"], study.images)
    one_sd, one_of_two = np.exp(-0.5), 1 / (np.e + 2)
    matched, unmatched = np.log((0.05 + one_sd * one_of_two) / 0.2), np.log(0.05 / 0.2)
    expected = [unmatched, matched, matched, unmatched, 0, 0]
    assert list(regions["views_mass"]) == pytest.approx(expected, abs=1e-4)
    assert list(regions["views_suspicious"][1:3]) == pytest.approx([one_sd, one_sd / 2])


def test_a_single_view_ranks_between_a_match_and_the_lack_of_one(study):
    regions = study.regions["subtraction"].assign(network_mass=[-3, 3, 3, -3, 3, 3])
    unmatched, matched, *_, single = with_view_features(regions, study.images)["views_mass"]
    assert unmatched < single < matched


def test_both_views_of_a_mass_share_its_number(study):
    findings = evaluated(study, [0.95, 0.7, 0.9, 0.6, 0.8, 0.1]).findings.sort_index()
    assert list(findings["mass"]) == [1, 2, 2, 4, 3, 5]
    assert list(findings["rank"]) == [1, 2, 1, 2, 1, 2]


def test_an_unlikely_region_joins_no_mass(study):
    assert evaluated(study, [0.95, 0.1, 0.9, 0.6, 0.8, 0.1]).findings["mass"].is_unique


def test_each_breast_and_each_woman_has_a_score(study):
    evaluation = evaluated(study, [0.2, 0.7, 0.9, 0.1, 0.4, 0.1])
    [woman] = evaluation.patients().itertuples()
    assert (woman.score, woman.left_score, woman.right_score, woman.masses) == (0.9, 0.9, 0.4, 1)
    assert woman.right_suspicion == 0.2
    left = evaluation.where(evaluation.cases["laterality"] == "L")
    assert left.patients()["right_score"].isna().all()
