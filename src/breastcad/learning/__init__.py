"""What every convolutional network shares: training, starting weights, export and inference.

Importing this package, `lite`, `pool` or `weights` does not import TensorFlow.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from breastcad.learning.cuda import prefer_wheels

# Model Garden is built on Keras 2. Told so, TensorFlow skips two seconds of importing Keras 3.
os.environ["TF_USE_LEGACY_KERAS"] = "1"
# oneDNN makes a step on a CPU 1.6 times as fast. TensorFlow enables it only on some CPUs.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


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
