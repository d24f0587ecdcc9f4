"""Decoding and augmenting a few images at a time, in this process or in others.

Threads would share one interpreter's lock, which cannot feed four fast GPUs. Nothing here imports
TensorFlow, so a process is small and starts quickly.
"""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedReader, BufferedWriter
from queue import SimpleQueue
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.detector.training.augmentation import Pixels, augment
from breastcad.io.png import decode_png
from breastcad.settings.detector import Augmentation, Detector

Floats = NDArray[np.float32]
ALIGNMENT = 64
"""TensorFlow copies an array that is aligned any less, and holds the lock while it does."""
PIPE_BYTES = 1 << 18


class StoredImages(NamedTuple):
    """A row for each image."""

    numbers: NDArray[np.int64]
    pngs: NDArray[np.uint8]
    """Their bytes, one after another."""
    lengths: NDArray[np.int32]
    boxes: Floats
    """Padded with NaN."""
    fields_mm: Floats
    ignored: Floats


class Windows(NamedTuple):
    images: Pixels
    boxes: Floats
    """Padded with -1."""
    ignored: Floats


@dataclass(frozen=True)
class Augmenter:
    detector: Detector
    settings: Augmentation
    side: int
    most_boxes: int
    seed: int

    def __call__(self, stored: StoredImages) -> Windows:
        count, pixel_mm = len(stored.numbers), self.detector.pixel_mm
        windows = Windows(
            self.empty_images(count),
            np.full((count, self.most_boxes, 4), -1, np.float32),
            np.empty((count, 4), np.float32),
        )
        for at, png in enumerate(np.split(stored.pngs, stored.lengths.cumsum()[:-1])):
            windows.images[at], boxes, windows.ignored[at] = augment(
                decode_png(png.tobytes()),
                stored.boxes[at][~np.isnan(stored.boxes[at, :, 0])],
                self.side,
                stored.fields_mm[at] / pixel_mm if pixel_mm else self.detector.input_px,
                self.settings,
                np.random.default_rng([self.seed, stored.numbers[at]]),
                stored.ignored[at],
            )
            windows.boxes[at, : len(boxes)] = boxes
        return windows

    def empty_images(self, count: int) -> Pixels:
        size = count * self.side**2 * 3
        memory = np.empty(size + ALIGNMENT, np.uint8)
        start = -memory.ctypes.data % ALIGNMENT
        return memory[start : start + size].reshape(count, self.side, self.side, 3)


class AugmenterPool:
    """Gives what `augmenter` would, for as many threads at once as it has processes.

    Pixels go through pipes, whose copying needs no lock. A process ends when its input is closed.
    """

    def __init__(self, augmenter: Augmenter, processes: int) -> None:
        self._augmenter = augmenter
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        command = [sys.executable, "-Pc", f"from {__name__} import serve; serve()"]
        for _ in range(processes):
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, pipesize=PIPE_BYTES)
            _send(augmenter, cast(BufferedWriter, process.stdin))
            self._idle.put(process)

    def __call__(self, stored: StoredImages) -> Windows:
        process, images = self._idle.get(), self._augmenter.empty_images(len(stored.numbers))
        requests, replies = (
            cast(BufferedWriter, process.stdin),
            cast(BufferedReader, process.stdout),
        )
        try:
            _send(stored, requests)
            replies.readinto(images.data.cast("B"))
            return Windows(images, *pickle.load(replies))
        except (EOFError, pickle.UnpicklingError, BrokenPipeError) as error:
            raise RuntimeError(f"An input process ended with status {process.wait()}.") from error
        finally:
            self._idle.put(process)


def serve() -> None:
    cv2.setNumThreads(1)
    # Any of these means that the trainer has gone.
    ended = suppress(EOFError, pickle.UnpicklingError, BrokenPipeError, KeyboardInterrupt)
    with ended, os.fdopen(sys.stdout.fileno(), "wb") as replies:
        augmenter = pickle.load(sys.stdin.buffer)
        while True:
            images, *marks = augmenter(pickle.load(sys.stdin.buffer))
            replies.write(images.data)
            _send(marks, replies)


def _send(message: object, pipe: BufferedWriter) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
