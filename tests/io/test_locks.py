import errno
import fcntl
import sys
import threading

import pytest
from filelock import Timeout

from breastcad.io import locks
from breastcad.runtime.cluster import PROBE, PROBE_HOLDER, describe_locks
from harness.support import run

KILLED_ON_ANOTHER_NODE = """
import os, socket, sys
socket.gethostname = lambda: "another-node"
from filelock import SoftFileLease
lease = SoftFileLease(sys.argv[1], lease_duration=1.0)
lease.acquire()
os._exit(0)
"""


@pytest.fixture
def lustre(monkeypatch):
    """A file system that is mounted without `flock`."""

    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.0)


def test_without_flock_a_lock_still_excludes_and_outlives_no_killed_job(lustre, tmp_path):
    run([sys.executable, "-c", KILLED_ON_ANOTHER_NODE, tmp_path / "lock.lease"])
    assert (tmp_path / "lock.lease").exists()
    first, second = (locks.holding(tmp_path / "lock", wait=False) for _ in range(2))
    with first, pytest.raises(Timeout), second:
        pass


def test_a_job_that_waits_for_a_lock_says_so(tmp_path, caplog):
    def follow():
        with locks.holding(tmp_path / "lock"):
            order.append("second")

    order, second = [], threading.Thread(target=follow)
    with locks.holding(tmp_path / "lock"):
        second.start()
        while second.is_alive() and "Waiting for another job" not in caplog.text:
            second.join(0.01)
        order.append("first")
    second.join()
    assert order == ["first", "second"]


def test_the_rehearsal_tells_locks_that_span_nodes_from_those_that_do_not(tmp_path):
    (tmp_path / PROBE_HOLDER).write_text("login")
    assert "do NOT hold between login and" in describe_locks(tmp_path)
    with locks.holding(tmp_path / PROBE):
        assert "they hold between login and" in describe_locks(tmp_path)
