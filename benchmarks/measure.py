"""The cost of a command, and the rows that the benchmarks print."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

STOPWATCH = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss / 1024)
sys.exit(bool(status))
"""
"""A process counts its parent's memory as its own first peak, so a small one starts it."""


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float
    """Of the largest single process."""

    def __truediv__(self, items: int) -> "Cost":
        return Cost(self.cpu_s / items, self.wall_s / items, self.peak_mb)

    def __str__(self) -> str:
        return f"{self.cpu_s:.3g} CPU s, {self.wall_s:.3g} s, {self.peak_mb:.0f} MB"


@dataclass(frozen=True)
class Row:
    """One line of the table in docs/benchmarks.md."""

    work: str
    data: Literal["real", "real, masses added", "real, bent", "phantom", "empty files"]
    ours: str
    beside: str = ""
    """The baseline or peer, measured in the same run."""
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        verdict = {True: " (met)", False: " (**missed**)", None: ""}[self.met]
        return (
            f"| {self.work} | {self.data} | {self.ours} | {self.beside} | {self.target}{verdict} |"
        )


def measure(command: Sequence[object]) -> Cost:
    """Run `command` to its end. The cost includes start-up and every child process."""
    done = subprocess.run(
        [sys.executable, "-Sc", STOPWATCH, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-4000:]}")
    return Cost(*map(float, done.stdout.split()))


def measure_call(function: Callable[..., object], *arguments: object) -> Cost:
    """The cost of a module's function in a new interpreter. It gets its arguments as text."""
    name = function.__name__
    code = f"import sys; from {function.__module__} import {name}; {name}(*sys.argv[1:])"
    return measure([sys.executable, "-c", code, *arguments])
