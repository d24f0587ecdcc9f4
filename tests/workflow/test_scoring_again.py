"""Scoring without searching again: `evaluate` on a run's findings, and `predict` in its folder."""

import shutil

import pandas as pd
import pydicom
import pytest

from breastcad import api
from breastcad.io.result_tables import read_frame
from breastcad.phantoms import mammography, mri
from harness.support import breastcad

ESTIMATE = ["value", "low", "high"]
SEARCHING = {
    "mri_prepare_patient",
    "mri_predict_detect",
    "mri_predict_scan",
    "mammography_subtract_pair",
}


def estimates(table):
    """Where a table goes on by subgroup, its first rows are of all cases."""
    return table.drop_duplicates("metric").set_index("metric")[ESTIMATE]


def assert_same_figures(scored, path):
    ours, theirs = estimates(scored.metrics).drop("average_precision"), estimates(read_frame(path))
    pd.testing.assert_frame_equal(ours, theirs, check_index_type=False)


@pytest.mark.parametrize(
    ("modality", "marks", "metrics"),
    [
        ("mri", "boxes.csv", "experiments/default/metrics.csv"),
        ("mammography", "masses.csv", "tables/summary.csv"),
    ],
)
def test_a_study_s_findings_give_its_figures(finished, modality, marks, metrics):
    phantoms, settings = finished / "phantoms" / modality, {"mri": {"unmarked": "lesion-free"}}
    run = api.read_run(finished, modality)
    scored = api.evaluate(run.findings, phantoms / "images", phantoms / marks, settings=settings)
    assert_same_figures(scored, finished / "results" / modality / metrics)
    assert (len(scored.cases), len(scored.lesions)) == (len(run.cases), len(run.lesions))


@pytest.mark.slow
@pytest.mark.parametrize(("branch", "marks"), [(mri, "boxes.csv"), (mammography, "masses.csv")])
def test_other_marks_or_another_threshold_only_score_again(finished, tmp_path, branch, marks):
    branch.write_cohort(tmp_path, 2, seed=9)
    images, out, marks = tmp_path / "images", tmp_path / "out", tmp_path / marks
    table = pd.read_csv(marks)
    table[table.iloc[:, 0] == table.iloc[0, 0]].to_csv(marks, index=False)

    # Apart from its run, a model does not know the IDs, which these phantoms share with its own.
    models = shutil.copytree(finished / "results/models", tmp_path / "models")
    shutil.rmtree(models / "mri/fold-02")

    def predict(*options):
        arguments = models, images, "--out", out, "--cores", 1, "--verbose", *options
        return set(breastcad("predict", *arguments).rules) & SEARCHING

    assert predict("--threshold", 1)
    assert not read_frame(out / "findings.csv")["above_threshold"].any()
    assert not predict("--marks", marks, "--threshold", 0)
    findings = read_frame(out / "findings.csv")
    assert findings["above_threshold"].all()
    assert set(read_frame(out / "metrics.csv")["patients"]) == {1}
    assert_same_figures(api.evaluate(findings, images, marks), out / "metrics.csv")
    outlines = (pydicom.dcmread(path) for path in out.glob("dicom/*outlines*"))
    assert sum(len(each.SegmentSequence) for each in outlines) == len(findings)
    assert "threshold was a score of 0." in (out / "report.html").read_text()
