"""This module locks files and folders, in such a way that a killed process leaves no stale lock."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from errno import ENOLCK, ENOSYS, EOPNOTSUPP
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

from breastcad.errors import InputError

LOCK = ".lock"
LEASE_SECONDS = 120.0
"""A lease ends this long after its holder has stopped renewing it."""

log = logging.getLogger(__name__)


@contextmanager
def holding(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold the lock `path`. If another process has it, wait if `wait`, or else raise `Timeout`.

    On a file system without `flock`, as Lustre may be, take a lease instead. Unlike filelock's own
    fallback, a lease can be taken over from a job that was killed on another node. Even without
    `wait`, it takes a little over `LEASE_SECONDS` to find that a lease is still held.
    """
    with ExitStack() as held:
        lock: FileLock | SoftFileLease = FileLock(path, fallback_to_soft=False)
        try:
            held.enter_context(lock.acquire(blocking=False))
        except Timeout:
            if not wait:
                raise
            log.warning(f"Waiting for another job, which holds the lock {path}")
            held.enter_context(lock.acquire(poll_interval=0.5))
        except OSError as error:
            if error.errno not in (ENOSYS, ENOLCK, EOPNOTSUPP):
                raise
            lock = SoftFileLease(f"{path}.lease", lease_duration=LEASE_SECONDS)
            log.info(f"This file system has no locks, so taking the lease {lock.lock_file}")
            # Only a process that watches a lease for its whole duration can tell that it has ended.
            held.enter_context(lock.acquire(-1 if wait else 1.1 * LEASE_SECONDS, poll_interval=0.5))
        yield


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create a command's output `folder` and lock it. Raise `InputError` if it is in use."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(holding(folder / LOCK, wait=False))
        except Timeout:
            raise InputError(
                f"Another breastcad command is at work in {folder}. Wait for it, or name another "
                "folder."
            ) from None
        yield
