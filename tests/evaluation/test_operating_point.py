"""Thresholds, checked by counting what they let through."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from breastcad.errors import InputError
from breastcad.evaluation.operating_point import Thresholds, choose_thresholds
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.settings.classification import Classification
from breastcad.settings.mri import Scoring
from breastcad.settings.run import check

AUTO = Classification(false_per_image="auto")
READY = Thresholds(0.8, 0.3)


def women(healthy=0, cancer=0, unlocated=0, seed=0, shift=0.0):
    """One image a woman, with four findings. The first lies in her cancer's mark, if any."""
    rng = np.random.default_rng(seed)
    kinds = ["healthy"] * healthy + ["cancer"] * cancer + ["unlocated"] * unlocated
    cases = pd.DataFrame({"patient": [f"{kind} {n}" for n, kind in enumerate(kinds)]})
    labels = ["suspicious" if kind == "unlocated" else "" for kind in kinds]
    cases = cases.assign(pair=cases["patient"], breast_label=labels)
    found = cases.merge(pd.Series(range(4), name="region"), how="cross")
    hit = found["patient"].str.startswith("cancer") & (found["region"] == 0)
    found["mark"] = pd.Series(0, found.index, "Int64").where(hit)
    found["mass_score"] = expit(rng.normal(shift + 2 * hit, 1))
    found["suspicion"] = found["mass_score"] * rng.random(len(found))
    found["above_threshold"] = False
    return PairEvaluation(cases, found[hit].assign(label="suspicious", found=False), found)


def passed(evaluation, thresholds):
    found = evaluation.findings
    by_suspicion = found["suspicion"] >= (thresholds.suspicion or np.inf)
    return found[(found["mass_score"] >= thresholds.score) | by_suspicion]


@pytest.mark.parametrize("seed", range(8))
def test_each_rule_is_met_exactly_by_both_thresholds_together(seed):
    held_out = women(healthy=40, cancer=20, unlocated=7, seed=seed)
    for settings, flagged in (AUTO, 12), (Classification(specificity=0.9), 4):
        thresholds = choose_thresholds(held_out, settings)
        found = passed(held_out, thresholds)
        assert found["patient"][found["patient"].str.startswith("healthy")].nunique() == flagged
        assert (thresholds.note, thresholds.suspicion < thresholds.score) == ("", True)
    marked = held_out.located
    found = passed(marked, choose_thresholds(marked, Classification(sensitivity=0.85)))
    assert found["mark"].count() == 17
    by_rate = choose_thresholds(held_out, Classification(false_per_image=0.5), READY)
    assert (passed(marked, by_rate)["mark"].isna().sum(), by_rate.suspicion) == (30, None)


@pytest.mark.parametrize("healthy", [3, 30, 300])
def test_the_ready_threshold_counts_as_thirty_women(healthy):
    held_out = women(healthy=healthy, cancer=5, shift=1.5)
    found = held_out.findings[held_out.findings["patient"].str.startswith("healthy")]
    margins = np.maximum(*(logit(found[["mass_score", "suspicion"]]) - logit(READY[:2])).T.values)
    asked = np.quantile(margins.reshape(-1, 4).max(axis=1), 0.7, method="inverted_cdf")
    expected = expit(logit(READY[:2]) + asked * healthy / (healthy + 30))
    assert choose_thresholds(held_out, AUTO, READY)[:2] == pytest.approx(expected, abs=1e-5)


def test_a_rule_that_was_asked_for_is_not_drawn_to_the_ready_threshold():
    held_out, settings = women(healthy=10), Classification(specificity=0.9)
    assert choose_thresholds(held_out, settings, READY) == choose_thresholds(held_out, settings)


def test_without_healthy_women_the_ready_threshold_stays_or_a_rate_serves():
    held_out = women(cancer=40)
    kept = choose_thresholds(held_out, AUTO, READY)
    assert kept[:2] == READY[:2]
    assert kept.note.startswith("No patients without a lesion")
    by_rate = choose_thresholds(held_out, AUTO)
    assert passed(held_out, by_rate)["mark"].isna().sum() == 10
    assert by_rate.note.endswith("set for 0.25 false findings per case.")


def test_with_labels_of_cancerous_breasts_alone_a_sensitivity_serves():
    held_out = women(unlocated=20)
    thresholds = choose_thresholds(held_out, AUTO)
    assert passed(held_out, thresholds)["patient"].nunique() == 17
    assert "to mark the cancer of 85 %" in thresholds.note


def test_a_sensitivity_that_no_threshold_gives_is_named():
    whole = women(cancer=10)
    held_out = PairEvaluation(whole.cases, whole.lesions, whole.findings[8:])
    thresholds = choose_thresholds(held_out, Scoring(sensitivity=0.9))
    assert passed(held_out, thresholds)["mark"].count() == 8
    assert "8 of the 10 patients" in thresholds.note


def test_unscored_women_leave_even_odds():
    whole = women(healthy=10)
    held_out = PairEvaluation(whole.cases, whole.lesions, whole.findings.assign(mass_score=np.nan))
    assert choose_thresholds(held_out, AUTO)[:2] == (0.5, None)


def test_two_rules_at_once_are_refused():
    with pytest.raises(InputError, match=r"mri\.scoring\.specificity: sensitivity is set too"):
        check({"mri": {"scoring": {"sensitivity": 0.9, "specificity": 0.9}}})
