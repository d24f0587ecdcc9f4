"""`breastcad predict`, with the models of the shared phantom run."""

import json
import re
import shutil

import pandas as pd
import pydicom
import pytest

from breastcad.cli.main import main
from breastcad.io.result_tables import read_frame
from breastcad.phantoms import mammography
from harness.support import breastcad
from tests.dicom.judges import assert_valid, mammography_findings_in, mri_findings_in


@pytest.fixture
def models(finished, tmp_path):
    """The models alone, moved to another place."""
    return shutil.copytree(finished / "results/models", tmp_path / "moved models")


def predict(models, images, out, *options, check=True):
    return breastcad("predict", models, images, "--out", out, "--cores", 1, *options, check=check)


def report_findings_from(threshold, model):
    card = json.loads((model / "model.json").read_text())
    (model / "model.json").write_text(json.dumps(card | {"threshold": threshold}))


def test_models_name_no_patient_and_no_path(finished):
    private = [b"Phantom_00", b"woman-00", str(finished).encode()]
    files = [path for path in (finished / "results/models").rglob("*") if path.is_file()]
    assert len(files) > 4
    assert [path for path in files if any(word in path.read_bytes() for word in private)] == []


def test_one_folds_detector_gives_that_folds_findings(finished, models, tmp_path):
    shutil.rmtree(models / "mri/fold-02")
    expected = read_frame(finished / "results/mri/experiments/default/fold-01/findings.csv")
    patient = expected["patient"].iloc[0]
    predict(models, finished / "phantoms/mri/images" / patient, tmp_path / "out")
    columns = list(expected.loc[:, "patient":"z_mm"])
    found = read_frame(tmp_path / "out/findings.csv")
    pd.testing.assert_frame_equal(found[columns], expected.query("patient == @patient")[columns])


def test_real_mri_gives_valid_dicom_that_reads_back(duke, models, tmp_path):
    shutil.rmtree(models / "mri/fold-02")
    report_findings_from(0, models / "mri/fold-01")
    out = tmp_path / "out"
    predict(models, duke, out)
    read = read_frame(out / "cases.csv").set_index("patient")["findings"].notna()
    assert read.to_dict() == {
        "Breast_MRI_001": True,
        "Breast_MRI_002": False,
        "Breast_MRI_153": True,
    }
    assert list(read_frame(out / "excluded.csv")["patient"]) == ["Breast_MRI_002"]
    assert_valid(out / "dicom", files=5)
    read_back = mri_findings_in(out / "dicom", duke)
    findings = read_frame(out / "findings.csv")[read_back.columns]
    assert len(findings) > 2
    pd.testing.assert_frame_equal(read_back, findings, check_dtype=False, atol=1e-3)


def assert_mammography_reads_back(out):
    keys = ["patient", "x", "y"]
    read_back = mammography_findings_in(out / "dicom").sort_values(keys, ignore_index=True)
    findings = read_frame(out / "findings.csv").query("above_threshold")[read_back.columns]
    assert len(findings) > 0
    pd.testing.assert_frame_equal(
        read_back, findings.sort_values(keys, ignore_index=True), check_dtype=False, atol=1e-2
    )


def test_a_real_pair_of_pngs_gives_valid_dicom_that_reads_back(data, models, tmp_path):
    header, *rows = (data / "temporal/pairs.csv").read_text().splitlines()
    (tmp_path / "pairs.csv").write_text(f"{header}\n{rows[0]}\n")
    (tmp_path / "images").symlink_to(data / "temporal/images")
    report_findings_from(0.3, models / "mammography")  # It has no mass, but needs an outline.
    predict(models, tmp_path / "pairs.csv", tmp_path / "out")
    assert_valid(tmp_path / "out/dicom", files=4)
    assert_mammography_reads_back(tmp_path / "out")


def test_new_mammograms_are_scored_against_their_marks(models, tmp_path):
    mammography.write_cohort(tmp_path, 2, seed=9)
    out = tmp_path / "out"
    shown = predict(models, tmp_path / "images", out, "--marks", tmp_path / "masses.csv").output
    assert f"{read_frame(out / 'findings.csv')['above_threshold'].sum()} finding" in shown
    assert "Sensitivity at 1 false finding per image: 100%" in shown
    assert shown.endswith(f"Report: {out}/report.html\n")
    metrics = read_frame(out / "metrics.csv").set_index("metric")["value"]
    assert metrics["sensitivity_at_1"] == 1
    assert_valid(out / "dicom", files=10)
    assert_mammography_reads_back(out)


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_name_and_a_birth_date_reach_the_dicom_results_and_nothing_else(models, tmp_path):
    mammography.write_cohort(tmp_path, 1, seed=9)
    for path in tmp_path.rglob("*.dcm"):
        image = pydicom.dcmread(path)
        image.SpecificCharacterSet, image.PatientName = "ISO_IR 100", "Zoëlle"
        image.PatientBirthDate, image.PatientSex = "1951-02-03", "female"
        del image.AccessionNumber
        image.save_as(path)
    out = tmp_path / "out"
    assert "Zoëlle" not in predict(models, tmp_path / "images", out).output
    results = [pydicom.dcmread(path) for path in out.glob("dicom/*.dcm")]
    assert [(r.PatientName, r.PatientBirthDate) for r in results] == [("Zoëlle", "1951-02-03")] * 5
    others = [path for path in out.rglob("*") if path.is_file() and path.suffix != ".dcm"]
    private = re.compile(rb"Zo.{1,6}lle|1951-?02-?03")
    assert [path for path in others if private.search(path.read_bytes())] == []


@pytest.mark.parametrize(
    ("modality", "patient", "marks"),
    [("mri", "Phantom_001", "boxes.csv"), ("mammography", "woman-001", "masses.csv")],
)
def test_studies_seen_in_training_are_not_scored(
    finished, models, tmp_path, modality, patient, marks
):
    phantoms, out = finished / "phantoms" / modality, tmp_path / "out"
    images = phantoms / "images" / patient
    refused = predict(models, images, out, "--marks", phantoms / marks, check=False)
    assert refused.code == 1
    assert any(patient in line for line in refused.output.splitlines() if line.startswith("Error:"))
    assert not (out / "metrics.csv").exists()


@pytest.mark.parametrize(
    ("run", "images", "out", "message"),
    [
        ("phantoms", "phantoms/mri", None, "holds no trained model"),
        ("results", "nowhere", None, "nowhere is not there"),
        ("results", "phantoms", None, "holds both MRI and mammograms"),
        ("results", "phantoms/mri", "logs", "is not empty"),
        ("results", "phantoms/mri", "phantoms/mri/out", "never written to"),
    ],
)
def test_unclear_arguments_are_refused(finished, tmp_path, capsys, run, images, out, message):
    out = finished / out if out else tmp_path / "out"
    assert main(["predict", str(finished / run), str(finished / images), "--out", str(out)]) == 1
    assert message in capsys.readouterr().err
    assert not (out / "config.yaml").exists()
