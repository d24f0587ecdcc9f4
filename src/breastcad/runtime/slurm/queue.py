"""SLURM's commands, and what its job states mean for a retry."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from enum import Enum, auto
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import NamedTuple


class Ending(Enum):
    COMPLETED = auto()
    INTERRUPTED = auto()
    """By something other than the job itself, so that another try is likely to succeed."""
    FAILED = auto()
    UNSCHEDULABLE = auto()
    """SLURM accepted the job, and would keep it pending for ever."""


ENDINGS = {
    "COMPLETED": Ending.COMPLETED,
    **dict.fromkeys(["FAILED", "OUT_OF_MEMORY", "TIMEOUT", "DEADLINE"], Ending.FAILED),
    **dict.fromkeys(["CANCELLED", "PREEMPTED", "NODE_FAIL", "BOOT_FAIL"], Ending.INTERRUPTED),
    **dict.fromkeys(["REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD"], Ending.INTERRUPTED),
}
HELD_AFTER_A_FAULT = re.compile(r".*requeued.(in.)?held.*|JobHoldMaxRequeue", re.IGNORECASE)
UNSCHEDULABLE = re.compile(
    r"Partition(TimeLimit|Config)|MaxMemPerLimit|BadConstraints|Invalid(Account|QOS)"
    r"|(Account|QOS)NotAllowed|(QOS|Assoc)(Max\w+Per(Job|Node)|Min)\w*"
)
"""Reasons for pending that do not pass with time. See "Job reason codes" in `man squeue`."""
PASSING = re.compile(
    r"timed out|Unable to contact slurm controller|Zero Bytes were transmitted|standby mode"
    r"|temporarily (unable|unavailable)|sleeping and retrying"
    r"|Connection (refused|reset)|(Max|Grp)SubmitJob",
    re.IGNORECASE,
)
"""What a busy or unreachable controller and a full queue answer."""
RETRYING = "sleeping and retrying"
DEFAULT_MIN_JOB_AGE = 300
OWN_JOBS = ("--me", "--all", "--noheader", "--states=all")
FILTERS = ("SQUEUE_", "SCANCEL_")
"""A user's variables with these prefixes would hide jobs."""


class Status(NamedTuple):
    state: str
    reason: str = ""

    @property
    def ending(self) -> Ending | None:
        """None while the job waits or runs."""
        if self.state == "PENDING" and HELD_AFTER_A_FAULT.fullmatch(self.reason):
            return Ending.INTERRUPTED
        if self.state == "PENDING" and UNSCHEDULABLE.fullmatch(self.reason):
            return Ending.UNSCHEDULABLE
        return ENDINGS.get(self.state)


class QueuedJob(NamedTuple):
    id: str
    name: str
    """Queries filter by name too, so that an ID that SLURM has reused is never mistaken."""
    cluster: str = ""


class SlurmError(Exception):
    """One of SLURM's commands failed, with this message."""

    @property
    def is_passing(self) -> bool:
        """Whether the same command may succeed later."""
        return bool(PASSING.search(str(self)))


def call(command: list[str], script: str = "") -> str:
    """Return a command's output, or raise `SlurmError` with its message.

    On a full queue `sbatch` would try again for two minutes in silence, so it is stopped at once.
    """
    unfiltered = {name: value for name, value in os.environ.items() if not name.startswith(FILTERS)}
    with TemporaryFile("w+") as given, TemporaryFile("w+", errors="replace") as output:
        given.write(script)
        given.seek(0)
        with Popen(
            command, stdin=given, stdout=output, stderr=PIPE, errors="replace", env=unfiltered
        ) as process:
            said = ""
            for line in process.stderr or ():
                said += line
                if RETRYING in line:
                    process.terminate()
        if process.returncode:
            raise SlurmError(" ".join(said.split()))
        output.seek(0)
        return output.read()


def statuses(jobs: Collection[QueuedJob]) -> dict[str, Status]:
    """The status of each job by ID. SLURM forgets a job `MinJobAge` seconds after its end."""
    options = [*OWN_JOBS, "--format=%i|%T|%r"]
    names = ",".join({job.name for job in jobs})
    lines = call(["squeue", *options, f"--name={names}", *_clusters(jobs)]).splitlines()
    rows = (line.split("|", 2) for line in lines if "|" in line)
    return {job_id: Status(state, reason) for job_id, state, reason in rows}


def find(name: str, comment: str) -> str | None:
    """Return the ID of the job with this name and comment, if SLURM has one."""
    lines = call(["squeue", *OWN_JOBS, "--format=%i|%k", f"--name={name}"]).splitlines()
    return next((line.partition("|")[0] for line in lines if line.endswith(f"|{comment}")), None)


def check_time_limit(sbatch: list[str], script: str, minutes: int) -> None:
    """Raise SlurmError if this submission could not be given so much time."""
    call([*sbatch, "--test-only", f"--time={minutes}"], script)
    # Unless the site sets EnforcePartLimits, that test passes a job which would never start.
    named = [each for each in sbatch if each.startswith("--partition=")][-1:]
    rows = [
        row.split() for row in call(["sinfo", "--noheader", "--format=%P %l", *named]).splitlines()
    ]
    limits = {name.rstrip("*"): limit for name, limit in rows if named or name.endswith("*")}
    if limits and max(map(limit_minutes, limits.values())) < minutes:
        partition, limit = next(iter(limits.items()))
        raise SlurmError(f"training_minutes is {minutes}, and the limit of {partition} is {limit}")


def min_job_age() -> float:
    """Return the seconds for which SLURM remembers a job that has ended."""
    with suppress(SlurmError, OSError):
        if age := re.search(r"^MinJobAge\s*=\s*(\d+)", call(["scontrol", "show", "config"]), re.M):
            return int(age[1]) or float("inf")
    return DEFAULT_MIN_JOB_AGE


def limit_minutes(limit: str) -> float:
    """Of `infinite`, or of `[[days-]hours:]minutes:seconds`."""
    if not limit[0].isdigit():
        return float("inf")
    parts = reversed(re.split("[-:]", limit))
    return sum(int(part) * unit for part, unit in zip(parts, (1 / 60, 1, 60, 1440), strict=False))


def cancel(job: QueuedJob) -> None:
    """Cancel the job, unless it has ended."""
    command = ["scancel", "--quiet", f"--name={job.name}", *_clusters([job]), job.id]
    with suppress(SlurmError):
        call(command)


def _clusters(jobs: Collection[QueuedJob]) -> list[str]:
    clusters = {job.cluster for job in jobs if job.cluster}
    return [f"--clusters={','.join(clusters)}"] if clusters else []
