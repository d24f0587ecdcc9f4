"""Labels of whole breasts: in the index, in a study's tables and in `evaluate`."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from breastcad import api
from breastcad.errors import InputError
from breastcad.mammography.study.dataset import Diagnosis
from harness.synthetic import random_study, results_of, study_settings
from tests.mammography.archives import Archive, table

FINDINGS = ["patient", "laterality", "view", "x", "y", "mass_score", "suspicion"]


@pytest.fixture
def archive(tmp_path):
    archive = Archive(tmp_path)
    for side in "LR":
        for view in "CC", "MLO":
            archive.add(f"{side}{view}.dcm", "w", side, view)
    return archive


def readings(archive, *rows):
    """What is known of her left and her right breast, which both views must agree on."""
    archive.index(masses=archive.masses(*rows))
    known = {
        (pair.laterality, (pair.breast_label or "located") if pair.was_read else "unread")
        for pair in archive.found.cases
    }
    return [reading for _, reading in sorted(known)]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["w,L,,malignant"], ["suspicious", "unread"]),
        (["w,left,,Benign", "w,R,,normal"], ["benign", "located"]),
        (["w,L,,benign", "w,L,,suspicious", "w,,,normal"], ["suspicious", "located"]),
        (["w,L,,malignant", "w,L,CC,suspicious,9,9,4"], ["located", "located"]),
        (["w,L,,malignant", "w,L,CC,benign,9,9,4"], ["suspicious", "located"]),
        (["w,R,,malignant", "w,L,CC,malignant,9,9,4"], ["located", "suspicious"]),
        (["w,L,,normal", "other,L,,benign"], ["located", "unread"]),
        (["w,L,,normal"], ["located", "located"]),
    ],
)
def test_a_label_speaks_for_its_breast_alone(archive, rows, expected):
    assert readings(archive, *rows) == expected


def test_a_manifest_without_such_a_label_has_no_new_key(archive):
    readings(archive, "w,L,,benign", "w,R,,normal")
    written = {name: json.loads(pair.as_json()) for name, pair in archive.pairs.items()}
    assert list(written["w_R_CC"])[-2:] == ["was_read", "marks"]
    assert written["w_L_CC"]["breast_label"] == "benign"


def test_a_cancer_in_a_breast_with_no_image_does_not_leave_her_healthy(tmp_path):
    archive = Archive(tmp_path)
    archive.add_pair(side="R")
    assert readings(archive, "w,L,,malignant", "w,R,,normal") == ["unread"]
    assert "Her L breast has a suspicious lesion and no usable image" in archive.excluded


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["patient,laterality,label", "w,L,normal", "w,L,benign"], "row 3 .* row 2 calls normal"),
        (["patient,laterality,label", "w,,benign"], "laterality is empty"),
        (["patient,laterality,label,x,y,radius", "w,L,benign,1,1,4"], "has no column view"),
        (["patient,laterality,view,label", "w,L,CC,benign"], "leave its view empty"),
    ],
)
def test_a_faulty_row_is_refused(archive, lines, message):
    with pytest.raises(InputError, match=message):
        archive.index(masses=table(archive.folder / "masses.csv", *lines))


def without_marks(study, pairs):
    """The study in which only the breasts' labels are known of `pairs`."""
    hidden, regions = study.marks["pair"].isin(pairs), study.regions["subtraction"].copy()
    labels = study.marks[hidden].groupby("pair")["label"].max()
    regions.loc[regions["pair"].isin(labels.index), ["mark", "label"]] = np.nan, ""
    images = study.images.assign(breast_label=labels).fillna({"breast_label": ""})
    return replace(
        study, images=images, marks=study.marks[~hidden], regions={"subtraction": regions}
    )


def test_an_unlocated_lesion_gives_a_diagnosis_and_no_example_or_false_finding():
    whole, settings = random_study(patients=24), study_settings()
    hidden = ["P000_L_CC", "P001_L_CC", "P002_L_CC"]
    study = without_marks(whole, hidden)
    assert study.diagnoses() == whole.diagnoses()
    assert study.diagnoses()["P001"] == Diagnosis.suspicious
    for round_ in 1, 2:
        examples = study.examples("subtraction", round_, settings.classification)
        assert not examples.counted[study.regions["subtraction"]["pair"].isin(hidden)].any()
    results = results_of(study, settings)
    evaluation, summary = results.evaluations["subtraction"], results.tables()["tables/summary"]
    assert evaluation.findings.query("pair in @hidden")["above_threshold"].any()
    assert evaluation.false_findings.query("pair in @hidden").empty
    assert len(evaluation.froc().cases) == 21
    top = evaluation.findings.groupby("patient")["suspicion"].max()
    cancer = [study.diagnoses()[patient] == Diagnosis.suspicious for patient in top.index]
    values = summary.set_index("metric")["value"]
    assert values["breast_auc_suspicious"] == pytest.approx(roc_auc_score(cancer, top))


def test_evaluate_scores_breasts_and_women_from_three_columns(tmp_path):
    rng = np.random.default_rng(0)
    Image.new("L", (40, 40)).save(tmp_path / "a.png")
    breasts = pd.DataFrame([(f"p{n}", side) for n in range(15) for side in "LR"])
    breasts.columns = ["patient", "laterality"]
    breasts["label"] = rng.choice(["malignant", "benign", "normal"], 30, p=[0.2, 0.2, 0.6])
    breasts.rename(columns={"label": "Pathology"}).to_csv(tmp_path / "breasts.csv", index=False)
    images = breasts.merge(pd.Series(["CC", "MLO"], name="view"), how="cross")
    pairs = images.drop(columns="label").assign(recent="a.png", pixel_mm=0.5)
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    found = images.assign(x=1, y=1, mass_score=rng.random(60), suspicion=rng.normal(size=60))
    scored = api.evaluate(
        found[FINDINGS], tmp_path / "pairs.csv", tmp_path / "breasts.csv", out=tmp_path / "out"
    )
    values = scored.metrics.set_index("metric")["value"]
    found["cancer"], found["lesion"] = found["label"] == "malignant", found["label"] != "normal"
    for metric, keys, truth, score in (
        ("breast_auc_suspicious", ["patient", "laterality"], "cancer", "suspicion"),
        ("patient_auc_suspicious", ["patient"], "cancer", "suspicion"),
        ("patient_auc", ["patient"], "lesion", "mass_score"),
    ):
        each = found.groupby(keys)[[truth, score]].max()
        assert values[metric] == pytest.approx(roc_auc_score(each[truth], each[score]))
    assert np.isnan(values["sensitivity_at_1"])
    assert values["false_per_case_at_threshold"] == 1
    assert "The AUC of cancer by breast was" in (tmp_path / "out/report.html").read_text()
