"""What every convolutional network shares: training, starting weights, export and inference.

Importing this package, `lite`, `pool` or `weights` does not import TensorFlow. A process that
does must first call `runtime.jobs.configure_tensorflow`, as every job does.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from breastcad.learning.cuda import prefer_wheels


@contextmanager
def exiting_at_once() -> Iterator[None]:
    """Run a job that imports TensorFlow within the block, and end the process with the block.

    TensorFlow's own shutdown can hang, holding the GPUs.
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
