"""Whatever becomes of a job, the run goes on or says why not. The jobs here are shell commands."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.support import run
from tests.slurm.scheduler import (
    PATIENCE_S,
    QUICK_POLLS,
    Background,
    partition_down,
    set_profile,
    states,
    submissions,
    wait_until,
)

pytestmark = pytest.mark.slurm

SNAKEFILE = """
rule mri_train:
    output: "{name}.model"
    shell: "echo >> {wildcards.name}.tries; . ./{wildcards.name}.sh; touch {output}"

rule short:
    output: "{name}.table"
    resources: runtime=1, mem_mb=100
    shell: "echo >> {wildcards.name}.tries; . ./{wildcards.name}.sh; touch {output}"
"""
SNAKEMAKE = ["snakemake", "--profile", "slurm", QUICK_POLLS, "--latency-wait=3"]
CHECKPOINT = "python -c 'from breastcad.runtime.cluster import note_progress; note_progress()'"
WAIT = "touch started; until [ -e go ]; do sleep 0.2; done"


@pytest.fixture
def toy(clone):
    """`toy(a="exit 1")` is a folder in which the job for `a.model` or `a.table` runs that."""
    (clone / "Snakefile").write_text(SNAKEFILE)

    def with_jobs(**commands):
        for name, command in commands.items():
            (clone / f"{name}.sh").write_text(command)
        return clone

    return with_jobs


def tries(name):
    return Path(f"{name}.tries").read_text().count("\n")


def test_a_site_may_require_a_qos_and_constraints_and_name_its_gpus_by_digits(toy, monkeypatch):
    folder = toy(a="", b="")
    # SLURM enforces a QOS only with an accounting database, so a submit filter stands in for it.
    (folder / "bin").mkdir()
    (folder / "bin/sbatch").write_text(
        '#!/bin/sh\ncase "$*" in *--qos=gpu*--gres*|*--qos=cpu*--ntasks=1*) ;;\n'
        '*) echo "Invalid qos specification" >&2; exit 1;; esac\nexec /usr/bin/sbatch "$@"\n'
    )
    (folder / "bin/sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    refused = run([*SNAKEMAKE, "a.model"], check=False, timeout=PATIENCE_S)
    assert refused.code == 1
    assert refused.output.count("SLURM refused the job: Invalid qos specification") >= 1

    set_profile(folder, gpu_model=3090, cpu_qos="cpu", gpu_qos="gpu", gpu_partition="other")
    set_profile(folder, cpu_constraint="avx2", gpu_constraint='"avx2&nvlink"')
    run([*SNAKEMAKE, "a.model", "b.table"], timeout=PATIENCE_S)
    (gpu,), (cpu,) = submissions(folder, "mri_train"), submissions(folder, "short")
    assert gpu["TresPerNode"] == "gres:gpu:3090:4"
    assert (gpu["Partition"], gpu["Features"]) == ("other", "avx2&nvlink")
    assert (cpu["Partition"], cpu["Features"]) == ("main", "avx2")


@pytest.mark.parametrize("queued", ["never", "at once", "late"])
def test_a_submission_that_times_out_runs_once(toy, monkeypatch, queued):
    folder = toy(a="")
    (folder / "bin").mkdir()
    submit = '/usr/bin/sbatch "$@" first.sh > /dev/null'
    (folder / "bin/sbatch").write_text(
        "#!/bin/sh\nif [ ! -e first.sh ]; then\ncat > first.sh\n"
        f"{submit if queued == 'at once' else ''}\n"
        'echo "Socket timed out on send/recv operation" >&2; exit 1\nfi\n'
        f'{submit if queued == "late" else ""}\nexec /usr/bin/sbatch "$@"\n'
    )
    (folder / "bin/sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    done = run([*SNAKEMAKE, "a.model"], timeout=PATIENCE_S)
    assert "the run waits until it does: Socket timed out" in done.output
    wait_until(lambda: states(folder) == ["COMPLETED"] * (2 if queued == "late" else 1))
    assert tries("a") == 1


def test_a_users_filter_on_squeue_hides_no_job(toy, monkeypatch):
    folder = toy(a="sleep 12")
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    run([*SNAKEMAKE, "a.model"], timeout=PATIENCE_S)
    assert (len(submissions(folder)), tries("a")) == (1, 1)


def test_a_short_job_gets_time_to_start_and_more_time_and_memory_on_its_second_try(toy):
    folder = toy(a="[ -e failed ] || { touch failed; exit 1; }")
    run([*SNAKEMAKE, "a.table"], timeout=PATIENCE_S)
    asked = [(job["TimeLimit"], job["MinMemoryNode"]) for job in submissions(folder)]
    assert asked == [("00:15:00", "100M"), ("00:30:00", "200M")]


def test_a_fold_is_resubmitted_while_it_makes_progress_and_stops_when_it_makes_none(toy):
    folder = toy(
        a=f'[ "$(wc -l < a.tries)" -gt 3 ] || {CHECKPOINT}; echo "Error: No."; echo; exit 1'
    )
    done = run([*SNAKEMAKE, "a.model"], check=False, timeout=PATIENCE_S)
    assert (done.code, states(folder)) == (1, ["FAILED"] * 4)
    assert "cause: No.\n" in done.output


def test_a_fold_that_saved_a_checkpoint_goes_on_after_its_time_limit(toy):
    folder = toy(a=f"{CHECKPOINT}; {WAIT}")
    with Background([*SNAKEMAKE, "a.model"], folder) as workflow:
        workflow.wait_until((folder / "started").exists)
        run(["scontrol", "update", f"JobId={submissions(folder)[0]['JobId']}", "TimeLimit=1"])
        workflow.wait_until(lambda: len(submissions(folder)) == 2)
        (folder / "go").touch()
        workflow.ends_with(0)
    wait_until(lambda: states(folder) == ["TIMEOUT", "COMPLETED"])
    assert submissions(folder)[1]["TimeLimit"] == "04:00:00"


def test_a_job_that_could_never_start_is_cancelled_with_the_reason(toy):
    folder = toy(a="")
    set_profile(folder, training_minutes=600)
    done = run([*SNAKEMAKE, "a.model"], check=False, timeout=PATIENCE_S)
    assert (done.code, states(folder)) == (1, ["CANCELLED"])
    assert "would never start the job, for the reason PartitionTimeLimit" in done.output


def test_a_rehearsal_is_refused_if_the_partition_would_not_allow_a_folds_time(toy):
    folder = toy(a="")
    command = [*SNAKEMAKE, "a.table", "--set-resources", "short:rehearsed_runtime=241"]
    done = run(command, check=False, timeout=PATIENCE_S)
    assert (done.code, states(folder)) == (1, [])
    assert "training_minutes is 241, and the limit of main is 4:00:00" in done.output


@contextmanager
def min_job_age(seconds):
    configuration = Path(os.environ["SLURM_CONF"])
    usual = configuration.read_text()
    configuration.write_text(usual.replace("MinJobAge=3600", f"MinJobAge={seconds}"))
    run(["scontrol", "reconfigure"])
    try:
        yield
    finally:
        configuration.write_text(usual)
        run(["scontrol", "reconfigure"])


def test_jobs_that_slurm_forgets_between_two_polls_are_told_apart(toy):
    folder = toy(good=WAIT, bad=f"{WAIT}; exit 1", killed=WAIT)
    names = ("good", "bad", "killed")
    command = [*SNAKEMAKE, *(f"{name}.table" for name in names)]
    with min_job_age(2), Background(command, folder) as workflow:
        workflow.wait_until(lambda: all((folder / f"{name}.tries").exists() for name in names))
        workflow.process.send_signal(signal.SIGSTOP)
        run(["scancel", submissions(folder, "killed")[0]["JobId"]])
        wait_until(lambda: states(folder, "killed") in ([], ["CANCELLED"]))
        (folder / "go").touch()
        wait_until(lambda: not submissions(folder))
        workflow.process.send_signal(signal.SIGCONT)
        workflow.ends_with(1)
    assert [tries(name) for name in names] == [1, 2, 2]
    assert sorted(path.stem for path in folder.glob("*.table")) == ["good", "killed"]


def test_a_killed_run_leaves_its_job_to_the_next_which_an_interrupt_cancels(toy):
    folder = toy(a="")
    with partition_down("main"):
        with Background([*SNAKEMAKE, "a.model"], folder) as killed:
            killed.wait_until(lambda: list(folder.glob(".snakemake/submissions/[!.]*.json")))
        run(["snakemake", "--unlock", "a.model"])
        with Background([*SNAKEMAKE, "a.model"], folder) as second:
            second.wait_until(lambda: "Took over mri_train (a)" in second.output)
            assert states(folder) == ["PENDING"]
            second.process.send_signal(signal.SIGINT)
            second.ends_with(1)
    assert states(folder) == ["CANCELLED"]


def test_a_left_job_with_other_resources_is_replaced(toy):
    folder = toy(a="")
    set_profile(folder, gpu_partition="other")
    with partition_down("other"):
        with Background([*SNAKEMAKE, "a.model"], folder) as killed:
            killed.wait_until(lambda: list(folder.glob(".snakemake/submissions/[!.]*.json")))
        set_profile(folder, gpu_partition="main")
        run([*SNAKEMAKE, "a.model", "--nolock"], timeout=PATIENCE_S)
    assert states(folder) == ["CANCELLED", "COMPLETED"]
