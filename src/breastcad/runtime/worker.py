"""This module is a worker's main loop, which runs each script named on its standard input.

`workers.py` starts it, with the file descriptor for its replies as its argument.
"""

import gc
import os
import runpy
import sys
from contextlib import suppress


def serve(replies: int) -> None:
    """Run one script for each line of input, and write a byte to `replies` when it succeeds."""
    streams = {stream: os.dup(stream.fileno()) for stream in (sys.stdout, sys.stderr)}
    search_path = list(sys.path)
    for line in sys.stdin.buffer:
        runpy.run_path(os.fsdecode(line.removesuffix(b"\n")), run_name="__main__")
        for stream, original in streams.items():  # The job has sent them to its log.
            stream.flush()
            os.dup2(original, stream.fileno())
        sys.path[:] = search_path
        gc.collect()
        gc.freeze()  # The survivors belong to libraries, so later collections can skip them.
        os.write(replies, b".")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        serve(int(sys.argv[1]))
    os._exit(0)  # Unloading the libraries takes longer than most jobs.
