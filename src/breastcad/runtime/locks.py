"""What becomes of a local run's lock and jobs when its main process is killed."""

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
    """A cluster run names no host: its jobs outlive it, so only the user may unlock."""
    holder = HOLDERS.absolute() / f"{socket.gethostname() if jobs_are_local else ''}@{os.getpid()}"
    holder.parent.mkdir(exist_ok=True)
    holder.touch()
    atexit.register(holder.unlink, missing_ok=True)
    if jobs_are_local:
        os.environ[MAIN_PROCESS] = str(os.getpid())


def is_abandoned() -> bool:
    """Return whether every run that may hold Snakemake's lock was local, and has died."""
    holders = [holder.name.rpartition("@") for holder in HOLDERS.glob("*")]
    unlocked = not any(LOCKS.glob("*"))
    dead = (host == socket.gethostname() and not _is_running(int(pid)) for host, _, pid in holders)
    return bool(holders) and (unlocked or all(dead))


@cache
def end_with_main_process() -> None:
    """A local job that outlived its run would collide with the same job of the next."""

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
