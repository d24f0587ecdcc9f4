"""This module tells the user why a SLURM job failed, and what to do about it."""

from pathlib import Path

from breastcad.io.files import File
from breastcad.runtime.logs import failure_text, last_error
from breastcad.runtime.slurm.queue import Ending, Status
from breastcad.runtime.slurm.retries import Tries


def cause_of_failure(status: Status, tries: Tries, slurm_log: Path, job_log: Path | None) -> str:
    """Return the message for a job that has failed and will not be resubmitted.

    `slurm_log` is SLURM's output file. `job_log` is the rule's own log, or None if the last
    submission did not write to it.
    """
    if status.ending is Ending.UNSCHEDULABLE:
        return (
            f"SLURM would never start the job, for the reason {status.reason}. Correct the time "
            "limit, partition, account or QOS in the first block of the profile, or the memory "
            "with --set-resources."
        )
    if not tries.failures or status.ending is Ending.INTERRUPTED:
        return (
            f"The job was interrupted {tries.resubmissions} times, last as {status.state}. Run "
            "again to go on, or raise training_restarts in the profile."
        )
    if status.state in ("TIMEOUT", "DEADLINE"):
        return (
            "The job reached its time limit with nothing saved. Raise it with --set-resources "
            "RULE:runtime=MINUTES, or for training, lower training.checkpoint_seconds."
        )
    if status.state == "OUT_OF_MEMORY":
        return "The job ran out of memory. Raise it with --set-resources RULE:mem_mb=MEGABYTES."
    if File.at(slurm_log).size <= 0:
        return (
            f"The job left no log, so its node probably cannot write to {slurm_log.parent}. Put "
            "the study on a file system that the compute nodes share."
        )
    return last_error(slurm_log) or failure_text(job_log or slurm_log)
