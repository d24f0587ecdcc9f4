"""This module reports training progress to the log, TensorBoard and `history.csv`."""

import csv
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import tensorflow as tf

log = logging.getLogger(__name__)

MIN_REPORTS = 20
MAX_STEPS_PER_REPORT = 100


class Report(NamedTuple):
    """A Report is a row of `history.csv`. Its loss is the mean since the previous report."""

    step: int
    loss: float
    images_per_second: float
    seconds: float
    """This is the time spent on all steps so far, summed over the jobs that took them."""
    validation_loss: float | None = None


class Progress:
    """Progress collects the steps' losses, and appends a `Report` to `history` at intervals."""

    def __init__(self, steps: int, batch_size: int, board: Path, history: list[Report]) -> None:
        self.steps, self.batch_size, self.history = steps, batch_size, history
        self._board = tf.summary.create_file_writer(str(board))
        self._every = min(max(steps // MIN_REPORTS, 1), MAX_STEPS_PER_REPORT)
        self._losses: list[float] = []
        self._since = time.monotonic()

    def restart_clock(self) -> None:
        self._since = time.monotonic()

    def count(
        self, step: int, loss: float, report_now: bool, validate: Callable[[], float] | None = None
    ) -> None:
        """Record a step's loss, and report if one is due, or `report_now` or `validate` is given.

        `validate` is a function that returns the validation loss.
        """
        self._losses.append(loss)
        if report_now or validate or step % self._every == 0:
            self._report(step, validate)

    def _report(self, step: int, validate: Callable[[], float] | None) -> None:
        seconds, loss = time.monotonic() - self._since, fmean(self._losses)
        rate = len(self._losses) * self.batch_size / seconds
        left = (self.steps - step) * self.batch_size / rate
        before = self.history[-1].seconds if self.history else 0
        validation_loss = validate() if validate else None
        self.history.append(Report(step, loss, rate, before + seconds, validation_loss))
        self._losses, self._since = [], time.monotonic()
        losses = f"{loss:.4f}" + (f" (validation {validation_loss:.4f})" if validate else "")
        log.info(
            f"Step {step} of {self.steps}: loss {losses}, {rate:.1f} images a second, "
            f"{timedelta(seconds=round(left))} left"
        )
        with self._board.as_default(step):
            tf.summary.scalar("loss", loss)
            tf.summary.scalar("images_per_second", rate)
            tf.summary.scalar("hours_left", left / 3600)
            if validate:
                tf.summary.scalar("validation_loss", validation_loss)
        self._board.flush()

    def write_history(self, path: Path) -> None:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([Report._fields, *self.history])
