"""What a user and an administrator do on the scheduler that `make test-slurm` starts."""

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

from harness.support import run

QUICK_POLLS = "--seconds-between-status-checks=1"
PATIENCE_S = 1800


def set_profile(folder, **values):
    """Edit the first block of the folder's profile."""
    profile = folder / "profiles/slurm/config.yaml"
    text = profile.read_text()
    for name, value in values.items():
        text, found = re.subn(rf"^  {name}: .*", f"  {name}: {value}", text, count=1, flags=re.M)
        assert found
    profile.write_text(text)


def submissions(folder, rule=""):
    """What the scheduler says of each job that was submitted from `folder`, oldest first."""
    lines = run(["scontrol", "--oneliner", "show", "jobs"]).output.splitlines()
    jobs = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]
    here = [job for job in jobs if job.get("WorkDir") == str(folder)]
    return sorted(
        (job for job in here if rule in job.get("Comment", "")), key=lambda job: int(job["JobId"])
    )


def states(folder, rule=""):
    return [job["JobState"] for job in submissions(folder, rule)]


def wait_until(happened):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := happened()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return result


@contextmanager
def partition_down(name):
    """Its jobs wait, as in a long queue."""
    run(["scontrol", "update", f"PartitionName={name}", "State=DOWN"])
    try:
        yield
    finally:
        run(["scontrol", "update", f"PartitionName={name}", "State=UP"])


@contextmanager
def controller_stopped(*settings):
    """The controller is down within the block, and comes back with these further settings."""
    run(["scontrol", "shutdown", "slurmctld"])
    wait_until(lambda: run(["scontrol", "ping"], check=False).output.count("DOWN"))
    wait_until(lambda: not any(map(_is_controller, psutil.process_iter(["name", "status"]))))
    try:
        yield
    finally:
        configuration = Path(os.environ["SLURM_CONF"])
        usual = configuration.read_text().partition("# Further")[0]
        configuration.write_text("\n".join([f"{usual}# Further settings", *settings, ""]))
        subprocess.run(["slurmctld"], check=True)
        wait_until(lambda: run(["scontrol", "ping"], check=False).output.count("UP"))


def _is_controller(process):
    return process.info["name"] == "slurmctld" and process.info["status"] != psutil.STATUS_ZOMBIE


def preempt(gres):
    """Take these GPUs with a job of higher priority."""
    command = ["sbatch", "--partition=urgent", f"--gres={gres}", "--mem=10", "--chdir=/run"]
    run([*command, "--wait", "--wrap=true"], timeout=PATIENCE_S)


class Background:
    """A command that runs while the test acts on its jobs."""

    def __init__(self, command, folder):
        self._file = folder / f"output-{time.monotonic_ns()}.txt"
        with self._file.open("w") as file:
            # Tests that were started in the background pass on an ignored SIGINT.
            heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
            self.process = subprocess.Popen(
                command, stdout=file, stderr=file, cwd=folder, preexec_fn=heed_interrupts
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def output(self):
        return self._file.read_text()

    def wait_until(self, happened):
        def happened_while_running():
            result = happened()
            assert result or self.process.poll() is None, self.output[-6000:]
            return result

        return wait_until(happened_while_running)

    def ends_with(self, code):
        assert self.process.wait(PATIENCE_S) == code, self.output[-6000:]
