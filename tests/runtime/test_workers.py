import os
import signal
import subprocess
import sys

import psutil
import pytest

from breastcad.runtime.workers import Workers
from harness import studies
from harness.support import run, snakemake, snakemake_command

JOB = """
import os, sys, tempfile
from types import SimpleNamespace
from breastcad.runtime.jobs import running
sys.path.append("added")
with running(SimpleNamespace(log=[{log!r}], threads=1)):
    print("facts", os.getpid(), tempfile.gettempdir(), sys.path.count("added"), "kept" in dir())
    kept = {action}
"""
TELLING_OF_PROCESSES = """
import sys, snakemake.cli
def tell(event, details):
    if event == "subprocess.Popen" and sys.executable in str(details[1]):
        print("started breastcad")
sys.addaudithook(tell)
snakemake.cli.main()
"""


@pytest.fixture
def job(tmp_path):
    """Runs a script, and gives its process, its temporary folder and two signs of earlier jobs."""
    workers = Workers()

    def run_job(name, action="1", tmpdir=None):
        log, script = tmp_path / f"{name}.log", tmp_path / f"{name} é.py"
        script.write_text(JOB.format(log=str(log), action=action))
        workers.run(str(script), tmpdir)
        (facts,) = (line for line in log.read_text().splitlines() if line.startswith("facts"))
        return facts.split()[1:]

    yield run_job
    workers.close()


def test_jobs_share_a_process_but_not_their_logs_or_names(job):
    first, second = job("first"), job("second")
    assert first[0] == second[0] != str(os.getpid())
    assert second[2:] == ["1", "False"]


@pytest.mark.parametrize(("action", "status"), [("1 / 0", 1), ("os.kill(os.getpid(), 9)", -9)])
def test_a_failure_is_that_jobs_alone(job, action, status):
    before = job("before")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        job("failing", action)
    assert failure.value.returncode == status
    assert job("after")[0] != before[0]


def test_a_worker_that_was_killed_while_idle_is_replaced(job):
    worker = psutil.Process(int(job("before")[0]))
    worker.send_signal(signal.SIGKILL)
    os.waitid(os.P_PID, worker.pid, os.WEXITED | os.WNOWAIT)
    assert job("after")[0] != str(worker.pid)


def test_each_job_gets_its_own_temporary_folder(job, tmp_path):
    job("before")
    assert job("elsewhere", tmpdir=str(tmp_path))[1] == str(tmp_path)


def test_a_pair_gives_the_same_files_alone_as_after_others_in_one_worker(tmp_path):
    _, *arguments = snakemake_command(studies.write_mammography(tmp_path), "mammography_subtract")
    output = run([sys.executable, "-c", TELLING_OF_PROCESSES, *arguments]).output
    assert output.count("started breastcad") == 1
    pairs = tmp_path / "results/mammography/pairs"
    last = max(pairs.glob("*/features.csv"), key=lambda path: path.stat().st_mtime)
    files = [last, last.with_name("subtraction.png"), last.with_name("outlines.json")]
    after_others = [file.read_bytes() for file in files]
    last.unlink()
    assert snakemake(tmp_path, "mammography_subtract").rules["mammography_subtract_pair"] == 1
    assert [file.read_bytes() for file in files] == after_others
