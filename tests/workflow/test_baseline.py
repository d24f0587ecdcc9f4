"""The ready model in a whole study's results."""

import pandas as pd
import pytest
import yaml

from harness.support import breastcad

INPUT = {"mri": ("images", "boxes"), "mammography": ("images", "masses")}
METRICS = {"mri": "experiments/default/metrics.csv", "mammography": "tables/summary.csv"}


def values(path, column="value"):
    return pd.read_csv(path).drop_duplicates("metric").set_index("metric")[column]


@pytest.mark.parametrize("branch", INPUT)
def test_the_baseline_has_the_studys_own_figures(finished, branch):
    results = finished / "results" / branch
    own, compared = values(results / METRICS[branch]), values(results / "baseline.csv")
    assert {"cancers_marked_at_0.5", "sensitivity_at_0.5", "findings_per_patient"} <= {
        *compared.index
    }
    shared = compared.index.intersection(own.index)
    assert compared[shared].to_dict() == pytest.approx(own[shared].to_dict())
    summary = (finished / "results/report.html").read_text().partition(": results</h2>")[0]
    assert summary.count("than the ready model") == len(INPUT)


@pytest.mark.slow
@pytest.mark.parametrize("branch", INPUT)
def test_the_ready_figures_are_those_of_predict(finished, branch, tmp_path):
    given = yaml.safe_load((finished / "config.yaml").read_text())[branch]
    images, marks = (finished / given[key] for key in INPUT[branch])
    options = ["--marks", marks, "--out", tmp_path / "out"]
    if branch == "mri":
        (tmp_path / "read.yaml").write_text("mri: {unmarked: lesion-free}")
        options += ["--settings", tmp_path / "read.yaml"]
    breastcad("predict", images, *options, cwd=tmp_path)
    predicted = values(tmp_path / "out/metrics.csv")
    ready = values(finished / "results" / branch / "baseline.csv", "ready")
    shared = ready.index.intersection(predicted.index)
    assert "false_per_case_at_threshold" in shared
    assert ready[shared].to_dict() == pytest.approx(predicted[shared].to_dict())
