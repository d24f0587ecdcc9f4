"""The record of each submitted job, from which a later run can take it over."""

from pathlib import Path

from breastcad.io.records import Record
from breastcad.runtime.slurm.queue import QueuedJob, Status
from breastcad.runtime.slurm.retries import Tries

FOLDER = Path(".snakemake/submissions")


class Submission(Record, frozen=True):
    token: str
    queued: QueuedJob
    outputs: list[str]
    signature: str
    """A digest of the job's parameters, inputs and resources."""
    tries: Tries
    slurm_log: str

    @classmethod
    def on_disk(cls) -> list["Submission"]:
        return [cls.read(path) for path in FOLDER.glob("[!.]*.json")]

    def save(self) -> None:
        self.write(FOLDER / f"{self.token}.json")

    def forget(self) -> None:
        for path in FOLDER.glob(f"{self.token}.*"):
            path.unlink(missing_ok=True)

    @property
    def progressed(self) -> bool:
        return progress_file(self.token).exists()

    @property
    def recorded_status(self) -> Status | None:
        """The ending that the batch script recorded. A job that was killed records none."""
        states = [
            state for state in ("COMPLETED", "FAILED") if end_file(self.token, state).exists()
        ]
        return Status(states[0]) if states else None

    def wrote(self, log: Path) -> bool:
        saved = FOLDER / f"{self.token}.json"
        return log.exists() and log.stat().st_mtime > saved.stat().st_mtime

    def completed_before(self, time: float) -> bool:
        file = end_file(self.token, "COMPLETED")
        return file.exists() and file.stat().st_mtime < time


def end_file(token: str, state: str) -> Path:
    return FOLDER.absolute() / f"{token}.{state.lower()}"


def withdrawal_file(token: str) -> Path:
    """Its presence ends a job that SLURM queued after it seemed to have lost the submission."""
    return FOLDER.absolute() / f"{token}.withdrawn"


def progress_file(token: str) -> Path:
    return FOLDER.absolute() / f"{token}.progress"
