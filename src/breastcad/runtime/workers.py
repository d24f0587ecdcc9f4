"""This module runs short jobs in long-lived interpreters, which import each library only once.

Snakemake starts a new interpreter for every script, which takes longer than processing one
mammogram. Here each script is still a job of its own, with its own outputs, log and reasons to run
again.
"""

import os
import subprocess
import sys
from queue import Empty, LifoQueue

ENVIRONMENT = {
    # Snakemake sets the same variables for a job with one thread.
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")},
    "VECLIB_MAXIMUM_THREADS": "1",
    # A job that only writes TFRecords must not leave a GPU's memory taken.
    "CUDA_VISIBLE_DEVICES": "",
    # glibc would hand each large array back to the system, and fault its pages in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}


class Worker:
    """A Worker is one child interpreter, which runs `breastcad.runtime.worker`."""

    def __init__(self, tmpdir: str | None) -> None:
        self.tmpdir = tmpdir
        replies, theirs = os.pipe()
        self._replies = os.fdopen(replies, "rb", buffering=0)
        temporary = dict.fromkeys(("TMPDIR", "TMP", "TEMPDIR", "TEMP"), tmpdir) if tmpdir else {}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "breastcad.runtime.worker", str(theirs)],
            stdin=subprocess.PIPE,
            bufsize=0,
            pass_fds=[theirs],
            env=os.environ | ENVIRONMENT | temporary,
        )
        os.close(theirs)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, script: str) -> None:
        """Run a script and wait for it. Raise `CalledProcessError` if it fails.

        A failure ends the worker, so that no later job inherits the state that it left.
        """
        assert self._process.stdin
        self._process.stdin.write(os.fsencode(script) + b"\n")
        if not self._replies.read(1):
            raise subprocess.CalledProcessError(self.close() or 1, [sys.executable, script])

    def close(self) -> int:
        """Let the worker end, and return its exit status."""
        self._process.communicate()
        self._replies.close()
        return self._process.returncode


class Workers:
    """This pool reuses idle workers, and starts a new one only when no idle one is suitable."""

    def __init__(self) -> None:
        self._idle: LifoQueue[Worker] = LifoQueue()

    def run(self, script: str, tmpdir: str | None) -> None:
        """Run `script` in a worker whose temporary folder is `tmpdir`, and wait for it."""
        worker = self._take(tmpdir)
        worker.run(script)
        self._idle.put(worker)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _take(self, tmpdir: str | None) -> Worker:
        try:
            while not ((worker := self._idle.get_nowait()).is_alive and worker.tmpdir == tmpdir):
                worker.close()
        except Empty:
            return Worker(tmpdir)
        return worker
