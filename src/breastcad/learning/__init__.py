"""This package trains, initialises, exports and runs the convolutional networks.

Importing this package, `lite`, `pool` or `weights` does not import TensorFlow. A process that
imports TensorFlow must first call `runtime.jobs.configure_tensorflow`, as every job does.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from breastcad.learning.cuda import prefer_wheels


@contextmanager
def exiting_at_once() -> Iterator[None]:
    """Wrap a job that imports TensorFlow, and end the process as soon as the block ends.

    This skips TensorFlow's own shutdown, which can hang while it holds the GPUs. A SystemExit in
    the block is printed, and gives the exit status 1.
    """
    prefer_wheels()
    status = 0
    try:
        yield
    except SystemExit as failure:
        print(failure.code, file=sys.stderr)
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
