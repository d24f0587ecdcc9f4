"""The loop of a worker: run each script that is named on standard input, and say when it is done.

`workers.py` starts it, with the file descriptor for its replies as its argument.
"""

import gc
import os
import runpy
import sys
from contextlib import suppress


def serve(replies: int) -> None:
    streams = {stream: os.dup(stream.fileno()) for stream in (sys.stdout, sys.stderr)}
    search_path = list(sys.path)
    for line in sys.stdin.buffer:
        runpy.run_path(os.fsdecode(line.removesuffix(b"\n")), run_name="__main__")
        for stream, original in streams.items():  # The job has sent them to its log.
            stream.flush()
            os.dup2(original, stream.fileno())
        sys.path[:] = search_path
        gc.collect()
        gc.freeze()  # What is left is libraries, which no later collection need go through.
        os.write(replies, b".")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        serve(int(sys.argv[1]))
    os._exit(0)  # Unloading the libraries takes longer than most jobs.
