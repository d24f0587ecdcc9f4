"""This module prepares training input in worker processes.

Threads would share the GIL, and could not feed four fast GPUs. Nothing here imports TensorFlow, so
a worker is small and starts quickly.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedReader, BufferedWriter
from queue import SimpleQueue
from typing import Any, Protocol, cast

import cv2
import numpy as np
from numpy.typing import NDArray

ALIGNMENT = 64
"""TensorFlow copies an array that is not aligned to this many bytes, and holds the GIL to do so."""
PIPE_BYTES = 1 << 18


class Sampler(Protocol):
    """A Sampler draws random training batches with NumPy."""

    def batch(self, size: int, random: np.random.Generator, /) -> Any:
        """Draw a tuple of arrays with `size` rows each. The tuple may be nested."""


@dataclass(frozen=True)
class SeededSampler:
    """A SeededSampler maps a step to a batch that depends only on the seed and that step."""

    sampler: Sampler
    size: int
    seed: int

    def __call__(self, step: int) -> Any:
        return self.sampler.batch(self.size, np.random.default_rng([self.seed, step]))


class InputPool:
    """An InputPool calls a picklable function in worker processes.

    As many threads as there are workers can call it at once. Arrays come back through pipes, which
    are read without holding the GIL. A worker exits when its standard input is closed.
    """

    def __init__(self, function: Callable[[Any], Any], processes: int) -> None:
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        command = [sys.executable, "-Pc", f"from {__name__} import serve; serve()"]
        pipe, pickled = subprocess.PIPE, pickle.dumps(function, pickle.HIGHEST_PROTOCOL)
        self._processes = [
            subprocess.Popen(command, stdin=pipe, stdout=pipe, pipesize=PIPE_BYTES)
            for _ in range(processes)
        ]
        for process in self._processes:
            _send((sys.path, pickled), cast(BufferedWriter, process.stdin))
            self._idle.put(process)

    def __call__(self, argument: object) -> Any:
        process = self._idle.get()
        replies = cast(BufferedReader, process.stdout)
        try:
            _send(argument, cast(BufferedWriter, process.stdin))
            pickled, sizes = pickle.load(replies)
            buffers = [_aligned(size) for size in sizes]
            if [replies.readinto(buffer.data) for buffer in buffers] != sizes:
                raise EOFError
            return pickle.loads(pickled, buffers=buffers)
        except (EOFError, pickle.UnpicklingError, BrokenPipeError) as error:
            raise RuntimeError(f"An input process ended with status {process.wait()}.") from error
        finally:
            self._idle.put(process)

    def close(self) -> None:
        for process in self._processes:
            with suppress(BrokenPipeError), process:
                process.kill()


def serve() -> None:
    """Run a worker: answer the pool's requests until it closes this process's standard input."""
    cv2.setNumThreads(1)
    # Any of these means that the trainer has gone.
    ended = suppress(EOFError, pickle.UnpicklingError, BrokenPipeError, KeyboardInterrupt)
    with ended, os.fdopen(sys.stdout.fileno(), "wb") as replies:
        sys.path[:], pickled = pickle.load(sys.stdin.buffer)
        function = pickle.loads(pickled)
        while True:
            buffers: list[pickle.PickleBuffer] = []
            result = function(pickle.load(sys.stdin.buffer))
            pickled = pickle.dumps(result, pickle.HIGHEST_PROTOCOL, buffer_callback=buffers.append)
            _send((pickled, [buffer.raw().nbytes for buffer in buffers]), replies)
            replies.writelines(buffer.raw() for buffer in buffers)
            replies.flush()


def _aligned(size: int) -> NDArray[np.uint8]:
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size]


def _send(message: object, pipe: BufferedWriter) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
