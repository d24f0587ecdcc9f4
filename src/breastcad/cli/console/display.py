"""This module shows progress: as bars on a terminal, and as occasional lines in a log file."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn
from rich.table import Column

from breastcad.cli.console.stages import Stage

MIN_SECONDS_BETWEEN_LINES = 60
MAX_SECONDS_BETWEEN_LINES = 1800


def escape_controls(text: str) -> str:
    """Escape every unprintable character but newline, so that no ID can control the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


class LineDisplay:
    """A LineDisplay prints a line when a stage starts and ends, and ever more rarely between."""

    def __init__(self, console: Console, messages: Path) -> None:
        self._console, self._messages = console, messages
        self._shown: dict[str, tuple[float, int | None]] = {}

    def say(self, text: str, style: str | None = None) -> None:
        self._console.print(escape_controls(text), style=style)

    def show(self, stages: Iterable[Stage]) -> None:
        """Print a line for each stage that has just started or ended, or whose next line is due."""
        now = time.time()
        for stage in stages:
            at, ended_with = self._shown.get(stage.name, (0, None))
            pause = max(MIN_SECONDS_BETWEEN_LINES, (now - stage.started) / 4)
            due = stage.running and now - at >= min(pause, MAX_SECONDS_BETWEEN_LINES)
            if ended_with != stage.done if stage.ended else due:
                status = f", {stage.status(now, self._messages)}" if at or stage.ended else ""
                clock = time.strftime("%H:%M:%S")
                self.say(f"{clock} {stage.name}: {stage.done} of {stage.total}{status}")
                self._shown[stage.name] = now, stage.done if stage.ended else None

    def close(self) -> None:
        pass


class BarDisplay(LineDisplay):
    """A BarDisplay draws a progress bar for each stage."""

    def __init__(self, console: Console, messages: Path) -> None:
        super().__init__(console, messages)
        self._tasks: dict[str, TaskID] = {}
        self._bars = Progress(
            TextColumn("{task.description}"),
            BarColumn(16),
            MofNCompleteColumn(),
            TextColumn(
                "{task.fields[status]}", markup=False, table_column=Column(no_wrap=True, ratio=1)
            ),
            console=console,
            auto_refresh=False,
            expand=True,
        )

    def show(self, stages: Iterable[Stage]) -> None:
        for stage in stages:
            if stage.name not in self._tasks:
                self._bars.start()
                self._tasks[stage.name] = self._bars.add_task(stage.name, status="")
            status = escape_controls(stage.status(time.time(), self._messages))
            task = self._tasks[stage.name]
            self._bars.update(task, completed=stage.done, total=stage.total, status=status)
        self._bars.refresh()

    def close(self) -> None:
        if self._tasks:
            self._bars.stop()


def open_display(stream: TextIO, messages: Path) -> LineDisplay:
    """Return a display of bars if `stream` is an interactive terminal, or else one of lines.

    `messages` is the file to which jobs write their messages for the user.
    """
    console = Console(file=stream, markup=False, highlight=False, emoji=False, soft_wrap=True)
    return (BarDisplay if console.is_interactive else LineDisplay)(console, messages)
