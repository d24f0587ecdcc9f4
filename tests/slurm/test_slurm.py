"""The workflow's own jobs on a real scheduler. `make test-slurm` starts one and runs these."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml
from snakemake.utils import update_config

from harness.support import ROOT, configure, phantom_study, run
from tests.slurm.scheduler import (
    PATIENCE_S,
    QUICK_POLLS,
    Background,
    controller_stopped,
    partition_down,
    preempt,
    set_profile,
    states,
    submissions,
    wait_until,
)

pytestmark = pytest.mark.slurm

SNAKEMAKE = ["snakemake", "--profile", "slurm", QUICK_POLLS]
STEPS = 150


@pytest.fixture(scope="module")
def phantoms(tmp_path_factory):
    return phantom_study(tmp_path_factory.mktemp("phantoms"), patients=4, women=4)


@pytest.fixture
def study(clone, phantoms):
    """`study(**training)` configures the clone for a small study on GPUs of type a100-80gb."""
    set_profile(clone, gpu_model="a100-80gb", gpu_partition="other")

    def configured(**training):
        settings = yaml.safe_load((ROOT / "config/small.yaml").read_text())
        update_config(settings, phantoms)
        settings["mri"]["training"] |= {"steps": STEPS, "checkpoint_seconds": 1} | training
        return configure(clone, **settings)

    return configured


def test_the_rehearsal_submits_two_jobs_and_prints_the_speed_and_the_hours(study):
    folder = study(steps=100_000)
    output = run([*SNAKEMAKE, "cluster_check"], timeout=PATIENCE_S).output
    assert re.search(r"CPU job: node read [1-9]\d+ of the input files", output)
    assert "File locks: they hold on node." in output
    assert "saved a checkpoint, resumed, saved the model and detected" in output
    speed = float(re.search(r"Speed: ([\d.]+) images a second", output)[1])
    hours = float(re.search(r"Estimated training for 4 patients: ([\d.]+) hours", output)[1])
    assert hours == pytest.approx(2 * 100_000 * 8 / speed / 3600, rel=0.1)
    assert "Resuming from step 4" in (folder / "logs/cluster_check/gpu-default.log").read_text()

    (cpu,), (gpu,) = (submissions(folder, f"cluster_check_{kind}") for kind in ("cpu", "gpu"))
    assert len(submissions(folder)) == 2
    assert (cpu["Partition"], gpu["Partition"]) == ("main", "other")
    assert (gpu["TresPerNode"], gpu["MinMemoryNode"]) == ("gres:gpu:a100-80gb:4", "32000M")
    assert gpu["TimeLimit"] == "00:30:00"

    again = run([*SNAKEMAKE, "cluster_check", "--dry-run"])
    assert (again.rules["cluster_check_cpu"], again.rules["cluster_check_gpu"]) == (1, 1)
    assert "rehearsed_runtime=240" in again.output


def test_a_fold_that_always_fails_is_tried_twice_and_shows_its_cause(study):
    folder = study(require_gpus=True)
    target = "results/mri/experiments/default/fold-01/model"
    done = run(["breastcad", "run", target, *SNAKEMAKE[1:]], check=False, timeout=PATIENCE_S)
    assert (done.code, states(folder, "mri_train")) == (1, ["FAILED", "FAILED"])
    assert "This job asked for 4 GPU(s), and TensorFlow sees 0." in done.output
    assert "logs/mri/default/fold-01/train.log" in done.output


def test_a_study_outlasts_a_long_gpu_queue_and_a_preemption_and_its_model_predicts(study, phantoms):
    folder = study()

    def head_log():
        return "".join(log.read_text() for log in folder.glob("breastcad-*.log"))

    def while_head_lives(happened):
        def check():
            assert states(folder)[0] not in ("COMPLETED", "FAILED"), head_log()[-6000:]
            return happened()

        return wait_until(check)

    def checkpointed():
        logs = folder.glob("logs/mri/default/fold-*/train.log")
        return [log for log in logs if "Saved a checkpoint" in log.read_text()]

    with partition_down("other"):
        head = run(["sbatch", "--parsable", "slurm/submit.sh", QUICK_POLLS]).output.strip()
        while_head_lives(lambda: states(folder, "mri_train") == ["PENDING"] * 2)
        run(["scancel", "--batch", "--signal=USR1", head])  # As SLURM does before the time limit.
        while_head_lives(lambda: head_log().count("Took over mri_train") == 2)
        assert states(folder, "mri_train") == ["PENDING"] * 2
    (log,) = while_head_lives(checkpointed)
    preempt("gpu:a100-80gb:4")
    wait_until(lambda: states(folder)[0] in ("COMPLETED", "FAILED"))

    head_job = submissions(folder)[0]
    assert (head_job["JobState"], head_job["Restarts"]) == ("COMPLETED", "1"), head_log()[-6000:]
    assert (folder / "results/report.html").exists()
    (resumed_at,) = re.findall(r"Resuming from step (\d+)", log.read_text())
    assert 0 < int(resumed_at) < STEPS

    assert sorted(states(folder, "mri_train")) == ["COMPLETED", "COMPLETED", "PREEMPTED"]
    for job in submissions(folder, "mri_train"):
        assert (job["NumNodes"], job["NumTasks"], job["TimeLimit"]) == ("1", "1", "04:00:00")
        assert job["TresPerNode"] == "gres:gpu:a100-80gb:4"
    detections = submissions(folder, "mri_detect")
    assert [job["TresPerNode"] for job in detections] == ["gres:gpu:a100-80gb:1"] * 2
    assert sum("TresPerNode" in job for job in submissions(folder)) == 5
    (patients,) = submissions(folder, "mri_prepare_patient")
    assert patients["NumCPUs"] == "1"

    patient = str(phantoms["mri"]["images"] / "Phantom_001")
    predict = ["breastcad", "predict", "results", patient, "--out", "predicted"]
    run([*predict, *SNAKEMAKE[1:]], timeout=PATIENCE_S)
    assert (folder / "predicted/dicom/Phantom_001_report-1.dcm").exists()
    (detection,) = submissions(folder / "predicted", "mri_predict_scan")
    assert "TresPerNode" not in detection, "so small a model is not worth a GPU"


def test_a_mammography_fold_is_rehearsed_preempted_and_resumed(clone, phantoms):
    set_profile(clone, gpu_model="a100-80gb", gpu_partition="other")
    training = {"steps": 60, "classifier_steps": 1, "members": 1, "batch_size": 4}
    training |= {"pretrained": False, "require_gpus": False, "checkpoint_seconds": 1}
    configure(clone, mammography=phantoms["mammography"] | {"training": training})
    output = run([*SNAKEMAKE, "cluster_check"], timeout=PATIENCE_S).output
    assert "trained the mass network, saved a checkpoint, resumed" in output
    (rehearsal,) = submissions(clone, "cluster_check_mammography")
    assert (rehearsal["Partition"], rehearsal["TresPerNode"]) == ("other", "gres:gpu:a100-80gb:4")

    network = "results/mammography/networks/fold-01/network"
    log = clone / "logs/mammography/networks/fold-01/train.log"
    with subprocess.Popen(["snakemake", network, *SNAKEMAKE[1:]]) as head:
        wait_until(lambda: head.poll() or (log.exists() and "Saved a check" in log.read_text()))
        preempt("gpu:a100-80gb:4")
        assert head.wait(PATIENCE_S) == 0
    assert (clone / network / "network.tflite").exists()
    assert 0 < int(re.findall(r"Resuming from step (\d+)", log.read_text())[0]) <= 60
    assert sorted(states(clone, "mammography_train")) == ["COMPLETED", "PREEMPTED"]
    for job in submissions(clone, "mammography_train"):
        assert (job["NumNodes"], job["TresPerNode"]) == ("1", "gres:gpu:a100-80gb:4")


def test_a_study_outlasts_a_stopped_controller_and_a_full_queue(study):
    folder = study()
    folds = [f"results/mri/experiments/default/fold-0{number}/metrics.json" for number in (1, 2)]
    logs = [folder / f"logs/mri/default/fold-0{number}/train.log" for number in (1, 2)]
    run([*SNAKEMAKE, "mri_plan", "--executor", "local", "--cores", "1"])
    # A job that has ended counts until SLURM forgets it, so this leaves room for one more.
    known = len(run(["squeue", "--noheader", "--states=all"]).output.splitlines())
    with controller_stopped(f"MaxJobCount={known + 2}"):
        pass
    try:
        with Background([*SNAKEMAKE, *folds], folder) as workflow:
            workflow.wait_until(lambda: "SLURM takes no job now" in workflow.output)
            workflow.wait_until(lambda: any(map(Path.exists, logs)))
            assert len(submissions(folder)) == 1
            with controller_stopped():
                workflow.wait_until(lambda: "SLURM does not answer" in workflow.output)
            workflow.ends_with(0)
    finally:
        with controller_stopped():
            pass
    assert states(folder, "mri_train") == ["COMPLETED"] * 2
    assert [log.read_text().count("Training for") for log in logs] == [1, 1]
