"""This module reads a job's progress, or the cause of its failure, from its log."""

import re
from pathlib import Path

STARTED = "Started on "
"""Each attempt at a job begins its part of the log with this message."""
MAX_LINES = 5
TAIL_BYTES = 65_536
TIME = r"^[\d-]+ [\d:]+,\d+ "


def tail(log: Path) -> str:
    """Return the last `TAIL_BYTES` of a log as text, or "" if there is no log."""
    if not log.is_file():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - TAIL_BYTES))
        return file.read().decode(errors="replace")


def latest_message(log: Path) -> str | None:
    """Return the last message that the job's current attempt logged, if any."""
    messages = re.findall(rf"{TIME}(?!{STARTED})(.*)", _last_try(log), re.MULTILINE)
    return messages[-1] if messages else None


def last_error(log: Path) -> str | None:
    """Return the error message with which the job's last attempt ended, if it gave one."""
    errors = re.findall(r"^Error: (.*?)(?:\n\n|\Z)", _last_try(log), re.MULTILINE | re.DOTALL)
    return errors[-1].strip() if errors else None


def failure_text(log: Path) -> str:
    """Return the job's error message or, if it was killed or crashed, the end of its log."""
    lines = _last_try(log).strip().splitlines()[-MAX_LINES:]
    return last_error(log) or "\n".join(["The job stopped with no message. Its log ends:", *lines])


def _last_try(log: Path) -> str:
    return re.split(f"(?={TIME}{STARTED})", tail(log), flags=re.MULTILINE)[-1]
