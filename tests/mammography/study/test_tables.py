from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as theirs

from breastcad.errors import InputError
from breastcad.io.result_tables import read_rows, write_frame
from breastcad.mammography.report.paper import PaperRow, notes
from breastcad.mammography.study.dataset import Diagnosis
from breastcad.mammography.study.paper import published
from breastcad.mammography.study.paper.tables import (
    cohort_by_diagnosis,
    contrast_by_density,
    patient_groups,
)
from breastcad.mammography.study.trials import main_trial
from breastcad.settings.study.split import Split
from harness.synthetic import random_study, results_of, study_settings

METHODS = ["subtraction", "recent_only"]


@pytest.fixture(scope="module")
def tables():
    """Masses stand out in the subtraction, and only suspicious ones in the recent image."""
    study = random_study(patients=40, regions=20, signal=1.2, methods=METHODS)
    return results_of(study, study_settings(classifier="logistic", methods=METHODS)).tables()


@pytest.mark.parametrize("round_", [1, 2])
def test_metrics_follow_from_the_findings(tables, round_):
    found = tables["findings"]
    truth, scores, called = found["mark"].notna(), found["mass_score"], found["above_threshold"]
    if round_ == 2:
        scores = found.loc[truth, "suspicious_score"]
        truth, called = found.loc[truth, "label"] == "suspicious", scores >= 0.5
    expected = {
        "sensitivity": theirs.recall_score(truth, called),
        "specificity": theirs.recall_score(~truth, ~called),
        "accuracy": theirs.accuracy_score(truth, called),
        "balanced_accuracy": theirs.balanced_accuracy_score(truth, called),
        "auc": theirs.roc_auc_score(truth, scores),
    }
    row = tables["metrics"].set_index(["method", "round"]).loc["subtraction", round_]
    assert dict(row[list(expected)]) == pytest.approx(expected)
    roc = tables["tables/roc"].query("method == 'subtraction' and round == @round_")
    area = theirs.auc(roc["false_rate"], roc["sensitivity"])
    assert area == pytest.approx(expected["auc"])


def test_a_threshold_from_other_patients_gives_about_the_rate_asked_for(tables):
    summary = tables["tables/summary"].set_index(["method", "metric"])
    assert summary.loc[("subtraction", "false_per_case_at_threshold"), "value"] == pytest.approx(
        1, abs=0.4
    )


def test_the_paired_test_finds_the_difference_that_is_there_and_no_other(tables):
    auc = tables["tables/comparisons"].query("metric == 'auc'").set_index("round")
    assert auc.loc[1, "low"] > 0
    assert auc.loc[1, "p"] < 0.01 < auc.loc[2, "p"]


def relabelled(study, label):
    regions = study.regions["subtraction"]
    regions = regions.assign(label=regions["label"].where(regions["mark"].isna(), label))
    return replace(study, marks=study.marks.assign(label=label), regions={"subtraction": regions})


def test_a_cohort_with_no_suspicious_mass_still_finds_masses():
    tables = results_of(
        relabelled(random_study(), "benign"), study_settings(classifier="lda")
    ).tables()
    first, second = tables["metrics"].to_dict("records")
    assert first["auc"] > 0.99
    assert np.isnan(second["auc"])
    assert second["note"] == "undefined: the regions include no suspicious mass"
    assert set(tables["lesions"]["call"]) == {"mass"}
    with_findings = tables["tables/patients"].query("findings > 0")
    assert set(with_findings["suspicious_findings"].isna()) == {True}


@pytest.mark.parametrize("regions", [0, 5])
def test_a_cohort_with_no_mass_gives_reasons_in_place_of_numbers(regions):
    study = random_study(regions=regions, masses=0)
    tables = results_of(study, study_settings()).tables()
    assert tables["metrics"]["note"].str.startswith("undefined").all()
    summary = tables["tables/summary"].set_index("metric")
    assert summary.loc["candidates_per_case", "value"] == regions
    assert summary.loc["sensitivity_at_1", "note"].startswith("undefined")


def test_the_only_suspicious_woman_gets_no_score_from_a_model_that_knows_none(tmp_path):
    study = relabelled(random_study(), "benign")
    study.regions["subtraction"].loc[0, "label"] = study.marks.loc[0, "label"] = "suspicious"
    settings = study_settings(
        classifier="lda", folds="leave-one-patient-out", round_2={"features": ["*"], "smote": True}
    )
    results = results_of(study, settings)
    second = results.metrics().iloc[1]
    assert np.isnan(second["sensitivity"])
    assert second["negatives"] == 16
    assert second["note"].startswith("2 regions have no score")
    write_frame(tmp_path / "table_4.csv", results.tables()["tables/table_4"])
    assert "2 regions have no score" in notes(read_rows(tmp_path / "table_4.csv", PaperRow))


def test_a_misspelt_feature_is_named():
    with pytest.raises(InputError, match="'g\\*', which is no column"):
        results_of(random_study(), study_settings(round_1={"features": ["f1", "g*"]}))


def test_the_papers_52_women_with_masses_fall_four_to_each_of_13_folds():
    kinds = ["suspicious"] * 40 + ["benign"] * 12 + ["normal"] * 28
    diagnoses = {(str(number),): Diagnosis[kind] for number, kind in enumerate(kinds)}
    folds = main_trial(study_settings(folds=13), 2).folds(diagnoses, Split(), seed=0).values()
    assert [
        sum(diagnoses[patient,] > Diagnosis.normal for patient in fold.test) for fold in folds
    ] == [4] * 13


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ({}, {"a": 3, "b": 6, "unknown": 9, "all": 5.4}),
        ({"Density": {"P000": "c", "P001": "c"}}, {"c": 4.5, "unknown": 9, "all": 5.4}),
    ],
)
def test_density_comes_from_the_patient_table_or_else_the_archive(listed, expected):
    study = random_study(patients=4)
    study.images["density"], study.images["age"] = ["a", "b", "", "d"], [49, 50, 59, None]
    study.marks["contrast_after"] = [2, 4, 5, 7, 9, None]
    groups = patient_groups(study, pd.DataFrame(listed))
    table = contrast_by_density(study, groups)
    assert dict(zip(table["density"], table["contrast_after"], strict=True)) == expected
    ages = cohort_by_diagnosis(study, groups).query(
        "diagnosis == 'all' and characteristic == 'age'"
    )
    assert ages[["group", "patients"]].to_numpy().tolist() == [
        ["40s", 1],
        ["50s", 2],
        ["unknown", 1],
    ]


@pytest.mark.parametrize(("round_", "positives", "negatives"), [(1, 148, 12_480), (2, 96, 52)])
def test_published_values_agree_with_the_papers_counts(round_, positives, negatives):
    """39 false regions in each of 320 images. Only the misprinted accuracy of LDA is off."""
    rows = [row for both in published.BY_ROUND[round_].values() for row in both]
    assert all(abs((row[0] + row[1]) / 200 - row[3]) < 0.006 for row in rows)
    rows += [both[round_ - 1] for both in published.WITHOUT_SMOTE.values()]
    weights = positives, negatives
    off = [row[2] for row in rows if abs(np.average(row[:2], weights=weights) - row[2]) > 0.02]
    assert off == ([93.62] if round_ == 1 else [])


def test_women_who_all_share_a_study_are_refused():
    study = random_study()
    for fingerprints in study.images["fingerprints"]:
        fingerprints.append("one anonymised study")
    with pytest.raises(InputError, match="share an image or a StudyInstanceUID"):
        results_of(study, study_settings())
