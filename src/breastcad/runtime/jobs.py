"""This module sets up what every job needs: its thread limits, its log and its error messages."""

import logging
import os
import resource
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Protocol, TextIO

from breastcad.errors import DISK_FULL, InputError, is_disk_full
from breastcad.runtime.locks import end_with_main_process
from breastcad.runtime.logs import STARTED

THREAD_LIMITS = (
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "TF_NUM_INTRAOP_THREADS",
)
"""These variables limit the threads of libraries. Snakemake sets those of OpenMP and BLAS."""
MESSAGES_VARIABLE = "BREASTCAD_MESSAGES"
"""This environment variable names the file to which jobs write their messages for the user.

`breastcad run` sets it while its progress display occupies the terminal, and relays the messages.
"""

log = logging.getLogger(__name__)


class Job(Protocol):
    """A Job is the part of a script's `snakemake` object that this module uses."""

    log: Sequence[str]
    threads: int


def configure_tensorflow() -> None:
    """Set the environment variables that TensorFlow reads as it is imported."""
    # Model Garden is built on Keras 2. Told so, TensorFlow skips two seconds of importing Keras 3.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    # oneDNN makes a step on a CPU 1.6 times as fast. TensorFlow enables it only on some CPUs.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@contextmanager
def running(job: Job) -> Iterator[TextIO]:
    """Limit the job's threads, send its output to its log, and yield a stream for user messages.

    The log is appended to, so that a resumed job keeps its history. Bad input ends the job with
    its message alone, and any other error with its traceback.
    """
    end_with_main_process()
    configure_tensorflow()
    os.environ.update(dict.fromkeys(THREAD_LIMITS, str(job.threads)))
    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1)
    with Path(job.log[0]).open("a") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    logging.basicConfig(format="%(asctime)s %(message)s", force=True)
    logging.getLogger("breastcad").setLevel(logging.INFO)
    logging.getLogger("pydicom").disabled = True  # It quotes header values, names among them.
    log.info(f"{STARTED}{os.uname().nodename}")
    started = time.monotonic()
    try:
        with _message_stream(terminal) as shown:
            yield shown
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        log.info(f"Done in {time.monotonic() - started:.1f} s, with at most {peak_mb:.0f} MB")
    except Exception as error:
        message = f"Error: {error}\n"
        if is_disk_full(error):
            message = f"Error: {DISK_FULL}\n"
        elif not isinstance(error, InputError):
            first_line = str(error).strip().partition("\n")[0]
            message = f"{traceback.format_exc()}Error: {type(error).__name__}: {first_line}\n"
        print(message, file=terminal)
        sys.exit(message)
    finally:
        terminal.close()


def _message_stream(terminal: TextIO) -> AbstractContextManager[TextIO]:
    """Open the file that `MESSAGES_VARIABLE` names, if there is one. Otherwise use `terminal`."""
    if (messages := Path(os.environ.get(MESSAGES_VARIABLE, ""))).is_file():
        return messages.open("a", buffering=1, errors="backslashreplace")
    return nullcontext(terminal)
