"""A study against the ready model: the table, and what is said of it."""

from dataclasses import replace

import pandas as pd
import pytest

from breastcad.cohort.paths import MammographyPaths
from breastcad.evaluation.baseline import write_baseline
from breastcad.mammography.report.views import TERMS
from breastcad.mammography.study.summary import pair_metrics
from breastcad.report.metrics.baseline import Baseline
from breastcad.report.page import Caution
from breastcad.settings.classification import Classification
from tests.evaluation.test_operating_point import AUTO, women

SHARED = ("sensitivity_at_0.5", "false_per_case_at_threshold")


def model(cancers_hit):
    """Of 20 women with cancer, the first so many have its mark scored above all else."""
    whole = women(healthy=20, cancer=20)
    found = whole.findings.assign(suspicious_score=0.9)
    hits = found.index[found["mark"].notna()]
    found.loc[hits, "mass_score"] = [0.999] * cancers_hit + [0.001] * (20 - cancers_hit)
    found["suspicion"] = 0.9 * found["mass_score"]
    lesions = found.loc[hits].assign(label="suspicious", call="normal")
    cases = whole.cases.assign(laterality="L")
    return replace(whole, cases=cases, lesions=lesions, findings=found).at_operating_point(
        found["mass_score"] >= 0.99
    )


def some_metrics(evaluation):
    every = pair_metrics(evaluation)
    return evaluation.cancer_metrics() | {name: every[name] for name in SHARED}


def compared(folder, study, ready, seen=(), settings=AUTO):
    paths = MammographyPaths(folder)
    folds = {patient: n % 2 for n, patient in enumerate(study.cases["patient"])}
    write_baseline(paths, study, ready, seen, folds, settings, some_metrics, seed=0)
    return Baseline.read(paths, TERMS)


@pytest.mark.parametrize(
    ("ours", "theirs", "block", "words"),
    [
        (18, 8, str, "is better than the ready model in patients whose cancer is marked"),
        (
            9,
            8,
            Caution,
            "is no better than the ready model: no difference in detection",
        ),
        (
            8,
            8,
            Caution,
            "is no better than the ready model: no difference in detection",
        ),
        (8, 18, Caution, "is no better than the ready model: it is worse in patients whose"),
    ],
)
def test_a_study_is_called_better_only_beyond_chance(tmp_path, ours, theirs, block, words):
    baseline = compared(tmp_path, model(ours), model(theirs))
    table = pd.read_csv(tmp_path / "baseline.csv", index_col="metric")
    assert list(table) == ["value", "ready", "difference", "low", "high"]
    for metric in "cancers_marked", "cancers_marked_at_0.5", "sensitivity_at_0.5":
        expected = [ours / 20, theirs / 20, (ours - theirs) / 20]
        assert table.loc[metric].tolist()[:3] == pytest.approx(expected)
    assert table.loc["findings_per_patient", "difference"] == pytest.approx((ours - theirs) / 40)
    verdict, banner = next(baseline.lines()), baseline.banner("Mammography")
    assert words in verdict
    assert isinstance(banner, block)
    assert f"{verdict} Patients whose cancer is marked" in str(banner)
    assert f"{5.0 * ours}% against {5.0 * theirs}%" in str(banner)


def test_patients_whom_the_ready_model_saw_or_could_not_read_are_left_out_of_both(tmp_path):
    study, ready = model(10), model(5)
    seen = [f"cancer {n}" for n in range(20, 24)]
    ready = ready.where(ready.cases["patient"] != "cancer 39")
    baseline = compared(tmp_path, study, ready, seen)
    assert baseline.differences.rows["cancers_marked"][1:3] == pytest.approx((6 / 15, 1 / 15))
    conditions = baseline.conditions
    assert (conditions.patients, conditions.seen, conditions.unread) == (35, 4, 1)
    nobody = compared(tmp_path, study, ready, set(study.cases["patient"]))
    assert not nobody.differences.rows
    assert "not compared with the ready model, which was trained on" in nobody.verdict()


def test_another_rule_sets_the_ready_threshold_on_the_other_folds(tmp_path):
    ready = model(20)
    baseline = compared(tmp_path, ready, ready, settings=Classification(false_per_image=1.0))
    false = ready.findings[ready.findings["mark"].isna()]
    fold = false["patient"].str.split().str[1].astype(int) % 2
    passed = sum(
        (false["mass_score"][fold == n] > false["mass_score"][fold != n].nlargest(21).min()).sum()
        for n in (0, 1)
    )
    assert baseline.differences.rows["false_per_case_at_threshold"].other == pytest.approx(
        passed / 40
    )
    assert not baseline.conditions.own_threshold


def test_false_findings_decide_where_the_same_cancers_are_marked(tmp_path):
    quiet = model(20)
    noisy = quiet.at_operating_point(quiet.findings["mass_score"] > 0.7)
    assert "it is worse in false findings" in compared(tmp_path, noisy, quiet).verdict()
    assert "is better than the ready model in false" in compared(tmp_path, quiet, noisy).verdict()


def test_a_gain_in_a_few_women_is_not_called_better(tmp_path):
    few = [f"cancer {n}" for n in range(20, 23)]
    baseline = compared(tmp_path, model(20).among(few), model(0))
    assert baseline.differences.rows["cancers_marked"].low == 1
    assert "no better than the ready model: too few" in baseline.verdict()
