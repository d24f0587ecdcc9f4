"""This module cleans up after a local run whose main process was killed.

It detects that the run's lock is stale, and it ends the jobs that the run left behind.
"""

import atexit
import os
import socket
import threading
import time
from functools import cache
from pathlib import Path

import psutil

LOCKS = Path(".snakemake/locks")
HOLDERS = Path(".snakemake/lock-holders")
MAIN_PROCESS = "BREASTCAD_MAIN_PROCESS"
POLL_SECONDS = 0.5


def note_holder(jobs_are_local: bool) -> None:
    """Record this process as a possible holder of Snakemake's lock, until it exits.

    A cluster run records no host, so its lock never counts as stale. Its jobs outlive it, and only
    the user may unlock the folder.
    """
    holder = HOLDERS.absolute() / f"{socket.gethostname() if jobs_are_local else ''}@{os.getpid()}"
    holder.parent.mkdir(exist_ok=True)
    holder.touch()
    atexit.register(holder.unlink, missing_ok=True)
    if jobs_are_local:
        os.environ[MAIN_PROCESS] = str(os.getpid())


def is_abandoned() -> bool:
    """Return whether the recorded lock holders are stale. Return False if none is recorded.

    They are stale if Snakemake holds no lock, or if each was a local run on this host and has died.
    """
    holders = [holder.name.rpartition("@") for holder in HOLDERS.glob("*")]
    unlocked = not any(LOCKS.glob("*"))
    dead = (host == socket.gethostname() and not _is_running(int(pid)) for host, _, pid in holders)
    return bool(holders) and (unlocked or all(dead))


@cache
def end_with_main_process() -> None:
    """Start a thread that ends this job when the main process of its local run dies.

    A job that outlived its run would collide with the same job of the next run.
    """

    def watch(pid: int) -> None:
        while _is_running(pid):
            time.sleep(POLL_SECONDS)
        os._exit(1)

    if pid := os.environ.get(MAIN_PROCESS):
        threading.Thread(target=watch, args=[int(pid)], daemon=True).start()


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
