"""This module keeps a record of each submitted job, from which a later run can take it over."""

from pathlib import Path

from breastcad.io.records import Record
from breastcad.runtime.slurm.queue import QueuedJob, Status
from breastcad.runtime.slurm.retries import Tries

FOLDER = Path(".snakemake/submissions")


class Submission(Record, frozen=True):
    """A Submission is one `sbatch` of a job. Its files in `FOLDER` are named after its token."""

    token: str
    queued: QueuedJob
    outputs: list[str]
    signature: str
    """This is a digest of the job's parameters, inputs, resources and output paths."""
    tries: Tries
    slurm_log: str

    @classmethod
    def on_disk(cls) -> list["Submission"]:
        return [cls.read(path) for path in FOLDER.glob("[!.]*.json")]

    def save(self) -> None:
        self.write(FOLDER / f"{self.token}.json")

    def forget(self) -> None:
        """Delete the record and the marker files of this submission."""
        for path in FOLDER.glob(f"{self.token}.*"):
            path.unlink(missing_ok=True)

    @property
    def progressed(self) -> bool:
        return progress_file(self.token).exists()

    @property
    def recorded_status(self) -> Status | None:
        """Return the status that the batch script recorded. A job that was killed records none."""
        states = [
            state for state in ("COMPLETED", "FAILED") if end_file(self.token, state).exists()
        ]
        return Status(states[0]) if states else None

    def wrote(self, log: Path) -> bool:
        """Return whether `log` has changed since this submission was recorded."""
        saved = FOLDER / f"{self.token}.json"
        return log.exists() and log.stat().st_mtime > saved.stat().st_mtime

    def completed_before(self, time: float) -> bool:
        file = end_file(self.token, "COMPLETED")
        return file.exists() and file.stat().st_mtime < time


def end_file(token: str, state: str) -> Path:
    """Return the file that the batch script creates when it ends as COMPLETED or as FAILED."""
    return FOLDER.absolute() / f"{token}.{state.lower()}"


def withdrawal_file(token: str) -> Path:
    """Return the file whose presence makes the batch script exit at once.

    It stops a job that SLURM queues after the submission was given up as lost.
    """
    return FOLDER.absolute() / f"{token}.withdrawn"


def progress_file(token: str) -> Path:
    return FOLDER.absolute() / f"{token}.progress"
