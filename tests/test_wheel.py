"""A new user's first hour, from a wheel in a new environment."""

import os
import shutil
import sys

import pandas as pd
import pytest

from breastcad.phantoms import mammography, mri
from harness.support import BIN, ROOT, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs the `breastcad` of a new environment, in an empty folder."""
    place, work = tmp_path_factory.mktemp("installed"), tmp_path_factory.mktemp("work")
    run([BIN / "uv", "build", "--wheel", "--out-dir", place, ROOT])
    run([BIN / "uv", "venv", "--python", sys.executable, place / "venv"])
    pins = ["--compile-bytecode", "--constraint", ROOT / "requirements.txt"]
    run([BIN / "uv", "pip", "install", "--python", place / "venv", *pins, *place.glob("*.whl")])
    environment = os.environ | {"PATH": os.defpath, "PYTHONPATH": ""}

    def breastcad(*arguments, cwd=work):
        return run([place / "venv/bin/breastcad", *arguments], cwd=cwd, env=environment)

    breastcad.work = work
    return breastcad


@pytest.fixture(scope="module")
def demo(installed):
    folder = installed.work / "demo"
    assert (
        installed("demo", "demo").output.splitlines()[-1] == f"Report: {folder}/results/report.html"
    )
    return folder


def sensitivity_at_one_false_finding(table):
    return pd.read_csv(table).query("metric == 'sensitivity_at_1'")["value"].iloc[0]


@pytest.mark.parametrize(
    "table", ["mri/experiments/default/metrics.csv", "mammography/tables/summary.csv"]
)
def test_the_demo_finds_nine_in_ten_lesions_of_unseen_patients(demo, table):
    assert sensitivity_at_one_false_finding(demo / "results" / table) >= 0.9


def test_the_demos_folder_is_a_finished_study(installed, demo):
    assert installed("run", cwd=demo).output.startswith("Everything is up to date.")


@pytest.mark.parametrize(
    ("phantoms", "patients", "marks"), [(mri, 12, "boxes.csv"), (mammography, 6, "masses.csv")]
)
def test_predict_finds_the_lesions_of_new_phantoms(
    installed, demo, tmp_path, phantoms, patients, marks
):
    phantoms.write_cohort(tmp_path, patients, seed=77)
    # Beside their run, the models would refuse these other patients for reusing its IDs.
    models, out = shutil.copytree(demo / "results/models", tmp_path / "models"), tmp_path / "out"
    installed("predict", models, tmp_path / "images", "--out", out, "--marks", tmp_path / marks)
    assert sensitivity_at_one_false_finding(out / "metrics.csv") >= 0.9
    assert (out / "report.html").exists()
    assert any(out.glob("dicom/*.dcm"))


@pytest.mark.parametrize(("phantoms", "marks"), [(mri, "boxes.csv"), (mammography, "masses.csv")])
def test_the_wheel_holds_the_ready_models(installed, tmp_path, phantoms, marks):
    phantoms.write_cohort(tmp_path, 2, seed=77)
    installed("predict", tmp_path / "images", "--out", out := tmp_path / "findings")
    found, marked = (pd.read_csv(table) for table in (out / "findings.csv", tmp_path / marks))
    assert set(found["patient"]) == set(marked.iloc[:, 0])
    assert (out / "report.html").exists()


def test_a_new_study_plans_its_jobs_for_slurm(installed, demo):
    installed("init", "study")
    study, images = installed.work / "study", demo / "phantoms/mri/images"
    planned = installed(
        *["run", "mri_prepare", "--profile", "slurm", "--dry-run"],
        *["--configfile", "config/paper.yaml", "--config", f"mri={{images: {images}}}"],
        cwd=study,
    )
    assert "mri_index" in planned.rules
