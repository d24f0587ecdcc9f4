"""This module calls SLURM's commands, and classifies job states for the decision to retry."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from enum import Enum, auto
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import NamedTuple


class Ending(Enum):
    """An Ending is the way in which a submission ended, as far as that matters for a retry."""

    COMPLETED = auto()
    INTERRUPTED = auto()
    """Something other than the job itself stopped it, so another attempt is likely to succeed."""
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
"""A job pending for such a reason will never start. See "Job reason codes" in `man squeue`."""
TRANSIENT = re.compile(
    r"timed out|Unable to contact slurm controller|Zero Bytes were transmitted|standby mode"
    r"|temporarily (unable|unavailable)|sleeping and retrying"
    r"|Connection (refused|reset)|(Max|Grp)SubmitJob",
    re.IGNORECASE,
)
"""This matches the transient errors of a busy or unreachable controller, or of a full queue."""
RETRYING = "sleeping and retrying"
DEFAULT_MIN_JOB_AGE = 300
OWN_JOBS = ("--me", "--all", "--noheader", "--states=all")
FILTERS = ("SQUEUE_", "SCANCEL_")
"""A user's variables with these prefixes would hide jobs."""


class Status(NamedTuple):
    """A Status is a job's state and the reason for it, as `squeue` reports them."""

    state: str
    reason: str = ""

    @property
    def ending(self) -> Ending | None:
        """Return how the job ended, or None while it waits or runs."""
        if self.state == "PENDING" and HELD_AFTER_A_FAULT.fullmatch(self.reason):
            return Ending.INTERRUPTED
        if self.state == "PENDING" and UNSCHEDULABLE.fullmatch(self.reason):
            return Ending.UNSCHEDULABLE
        return ENDINGS.get(self.state)


class QueuedJob(NamedTuple):
    """A QueuedJob identifies one job to SLURM's commands."""

    id: str
    name: str
    """Queries filter by name too, so that an ID that SLURM has reused is never mistaken."""
    cluster: str = ""


class SlurmError(Exception):
    """This error carries the message of a SLURM command that failed."""

    @property
    def is_transient(self) -> bool:
        """Return whether the error is transient, so that the same command may succeed later."""
        return bool(TRANSIENT.search(str(self)))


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
    """Return the status of each job by its ID.

    SLURM forgets a job `MinJobAge` seconds after its end, and the job is then left out.
    """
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
    """Raise `SlurmError` if the `sbatch` command could not be given a time limit of `minutes`."""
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
    """Convert a SLURM time limit, `infinite` or `[[days-]hours:]minutes:seconds`, to minutes."""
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
