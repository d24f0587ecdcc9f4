"""This module groups a run's jobs into named stages, and tracks the progress of each."""

import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from breastcad.runtime.logs import latest_message, tail

STAGES = {
    "mri_index": "MRI: indexing",
    "mri_prepare_patient": "MRI: preparing patients",
    "mri_check_page": "MRI: writing the check page",
    "mri_weights": "MRI: fetching ImageNet weights",
    "mri_records": "MRI: writing training records",
    "mri_train": "MRI: training folds",
    "mri_detect": "MRI: detecting",
    "mri_score_fold": "MRI: scoring folds",
    "mri_ready_patient": "MRI: running the ready model",
    "mri_ready_model": "MRI: training the ready detector",
    "mri_predict_detect": "MRI: detecting",
    "mri_predict_scan": "MRI: detecting",
    "mammography_index": "Mammography: indexing",
    "mammography_subtract_pair": "Mammography: subtracting pairs",
    "mammography_check_page": "Mammography: writing the check page",
    "mammography_weights": "Mammography: fetching ImageNet weights",
    "mammography_samples": "Mammography: reading training images",
    "mammography_train": "Mammography: training networks",
    "mammography_search": "Mammography: searching held-out women",
    "mammography_classify": "Mammography: cross-validating",
    "mammography_ready_pair": "Mammography: running the ready model",
    "mammography_model": "Mammography: training the final model",
    "mammography_predict": "Mammography: scoring regions",
    "dicom_results": "Writing DICOM results",
    "report": "Writing the report",
    "cluster_check_cpu": "Checking a CPU node",
    "cluster_check_gpu": "Checking a GPU node",
    "cluster_check_mammography": "Checking a GPU node for mammography",
}
"""This maps a rule to the name of its stage. Any other rule is shown only if it fails."""


def duration(seconds: float) -> str:
    """Format a duration in seconds, minutes or hours, whichever suits its length."""
    minutes, hours = round(seconds / 60), seconds / 3600
    return (
        f"{seconds:.0f} s" if seconds < 90 else f"{minutes} min" if hours < 2 else f"{hours:.1f} h"
    )


@dataclass
class StartedJob:
    """A StartedJob is a job that Snakemake has started, or has submitted to a cluster."""

    rule: str
    wildcards: list[str]
    log: Path | None
    started: float = field(default_factory=time.time)

    def __str__(self) -> str:
        name = STAGES.get(self.rule, self.rule)
        return f"{name} ({', '.join(self.wildcards)})" if self.wildcards else name

    def has_written(self, file: Path) -> bool:
        """Return whether `file` has changed since the job was started or submitted."""
        return file.exists() and file.stat().st_mtime >= self.started - 1


@dataclass
class Stage:
    """A Stage counts the jobs that share one name in `STAGES`. Its times are Unix times."""

    name: str
    started: float
    total: int = 0
    done: int = 0
    failed: int = 0
    changed: float = 0
    """This is the time at which one of its jobs last ended."""
    running: dict[int, StartedJob] = field(default_factory=dict)

    @property
    def ended(self) -> bool:
        return not self.running and self.done + self.failed >= self.total

    def seconds_left(self, now: float) -> float | None:
        """Estimate the time left from the pace so far. Return None with no pace, or if overdue."""
        if not self.done:
            return None
        left = (self.total - self.done - self.failed) * (self.changed - self.started) / self.done
        return left - (now - self.changed) if left > now - self.changed else None

    def status(self, now: float, messages: Path) -> str:
        """Return the time taken or left, and the latest message of the earliest running job."""
        parts = [f"{self.failed} failed"] if self.failed else []
        if self.ended:
            return ", ".join([*parts, duration(self.changed - self.started)])
        left = self.seconds_left(now)
        parts.append(
            f"about {duration(left)} left" if left else f"{duration(now - self.started)} so far"
        )
        for job in list(self.running.values())[:1]:
            if job.log and job.has_written(job.log) and (message := latest_message(job.log)):
                parts.append(f"{' '.join(job.wildcards)}: {message}".removeprefix(": "))
            elif not job.wildcards and job.has_written(messages):
                parts += _latest_bar(messages)
        return "; ".join(parts)


def _latest_bar(file: Path) -> list[str]:
    """Return the state of the last progress bar in `file`, as a list of at most one phrase.

    Indexing draws such bars, for example `Reading headers: 45%|██ | 90/200 [00:09<00:11]`.
    """
    bars = re.findall(r"\r([^:\r]+): +\d+%\|[^|]*\| (\d+)/(\d+) \[[\d:]+<([\d:]+)", tail(file))
    return [
        f"{name.lower()} {done} of {total}, {left} left" for name, done, total, left in bars[-1:]
    ]
