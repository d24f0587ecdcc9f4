"""Each change runs again exactly what it touches. Every list here is of jobs that really ran."""

import os
import shutil
import signal
import subprocess
import time

import pytest
import yaml

from breastcad.phantoms import mri
from harness.support import configure, phantom_study, snakemake, snakemake_command

EXPERIMENT = "results/mri/experiments/default"
PREPARATION = ("mri_prepare", "mammography_subtract")


@pytest.fixture
def study(finished, tmp_path):
    """A finished run of one's own, on the shared phantoms."""
    return shutil.copytree(finished, tmp_path / "study", ignore=shutil.ignore_patterns("phantoms"))


@pytest.fixture
def prepared(tmp_path):
    """Two prepared patients and two subtracted pairs, whose files may be altered."""
    configure(tmp_path, **phantom_study(tmp_path / "phantoms", patients=2, women=1))
    snakemake(tmp_path, *PREPARATION)
    return tmp_path


def change(folder, branch, **settings):
    config = yaml.safe_load((folder / "config.yaml").read_text())
    config[branch] |= settings
    configure(folder, **config)


def again(folder, *arguments):
    return snakemake(folder, *arguments, presets=["small"])


def prepared_again(folder):
    jobs = snakemake(folder, *PREPARATION).jobs
    return [
        job[1] for job in jobs if job[0] in {"mri_prepare_patient", "mammography_subtract_pair"}
    ]


def times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_second_run_does_nothing_whatever_its_threads_memory_and_partition(study):
    assert again(study).jobs == []
    resources = ["mri_train:mem_mb=123", "mri_prepare_patient:slurm_partition=other"]
    threads = ["mri_train=2", "mammography_subtract_pair=2"]
    run = snakemake(
        study, "--set-resources", *resources, "--set-threads", *threads, presets=["small"], cores=2
    )
    assert run.jobs == []


def test_a_deleted_fold_runs_alone_and_comes_out_the_same(study):
    fold, other = study / EXPERIMENT / "fold-01", study / EXPERIMENT / "fold-02"
    findings, untouched = (fold / "findings.csv").read_text(), times(other)
    shutil.rmtree(fold)
    stages = "detect fold_patients plan_detection plan_training records score_fold train".split()
    jobs = again(study, f"{EXPERIMENT}/fold-01/metrics.json").jobs
    assert jobs == [(f"mri_{stage}", "default", "01") for stage in stages]
    assert times(other) == untouched
    assert (fold / "findings.csv").read_text() == findings


def test_a_training_setting_prepares_nothing(study):
    change(study, "mri", training={"steps": 1})
    foreseen = again(study, "mri", "--dry-run")
    assert (
        "default/fold-02 trains again: mri.training.steps changed from 400 to 1." in foreseen.output
    )
    assert foreseen.rules["mri_train"] == 2
    stages = ["mri_fold_model", "mri_plan_training", "mri_train"]
    jobs = again(study, f"{EXPERIMENT}/fold-02/model").jobs
    assert jobs == [(stage, "default", "02") for stage in stages]


def test_a_classifier_setting_registers_nothing(study):
    change(study, "mammography", classification={"classifier": "lda"})
    assert set(again(study, "mammography").rules) == {
        "mammography_plan_classification",
        "mammography_classify",
        "mammography_score",
        "mammography_model",
        "mammography_figures",
        "mammography_baseline",
        "mammography",
    }
    assert not (study / "results/report.html").exists()


def test_a_new_or_mended_patient_is_prepared_alone(prepared):
    mri.write_cohort(prepared / "more", 3, seed=1)
    images, boxes = prepared / "phantoms/mri/images", prepared / "phantoms/mri/boxes.csv"
    shutil.copytree(prepared / "more/images/Phantom_003", images / "arrived")
    shutil.copy(prepared / "more/boxes.csv", boxes)
    assert prepared_again(prepared) == ["Phantom_003"]

    header, first, *others = boxes.read_text().splitlines()
    cells = first.split(",")
    cells[1] = str(int(cells[1]) + 1)
    boxes.write_text("\n".join([header, ",".join(cells), *others]))
    assert prepared_again(prepared) == ["Phantom_001"]


def test_removed_restored_and_replaced_files_are_noticed(prepared):
    excluded = prepared / "results/mri/excluded.csv"
    lost = sorted((prepared / "phantoms/mri/images/Phantom_002").glob("*/post1/*"))[5]
    lost.rename(prepared / "aside")
    assert prepared_again(prepared) == ["Phantom_002"]
    assert "Phantom_002" in excluded.read_text()

    (prepared / "aside").rename(lost)
    replaced = min((prepared / "phantoms/mammography/images").rglob("*CC*.dcm"))
    replaced.write_bytes(replaced.read_bytes()[:-2] + b"\1\0")
    pair, patient = prepared_again(prepared)
    assert (patient, pair.endswith("_CC")) == ("Phantom_002", True)
    assert "Phantom_002" not in excluded.read_text()


def test_a_changed_cohort_retrains_even_if_it_was_prepared_in_an_earlier_run(study):
    change(study, "mri", preparation={"normalise": "slice"})
    again(study, "mri_prepare")
    assert "mri_plan settles it" in again(study, "mri", "--dry-run").output
    again(study, "mri_plan")
    foreseen = again(study, "mri", "--dry-run")
    assert foreseen.output.count("trains again: its training images changed.") == 2
    assert foreseen.rules["mri_train"] == 2


def test_after_a_kill_the_same_command_gives_the_same_results(prepared):
    def results():
        files = [path for path in (prepared / "results/mri/patients").rglob("*") if path.is_file()]
        return {path: path.read_bytes() for path in files}

    whole = results()
    shutil.rmtree(prepared / "results/mri")
    command = snakemake_command(prepared, "mri_prepare")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as doomed:
        while not any(prepared.glob("results/mri/patients/*/images/*")):
            assert doomed.poll() is None
            time.sleep(0.01)
        os.killpg(doomed.pid, signal.SIGKILL)
    assert any((prepared / ".snakemake/locks").iterdir())
    snakemake(prepared, "mri_prepare")
    assert results() == whole
