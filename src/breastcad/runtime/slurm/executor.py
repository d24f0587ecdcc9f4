"""This module is the executor of `--profile slurm`. It resumes training and waits out outages.

Snakemake's own SLURM plugin (2.8) cannot take its place. That one removes SLURM_CONF before it
calls `sbatch` inside a job, refuses GPU types with a hyphen, and waits for ever on a preempted job
that is not requeued, or on one that SLURM has forgotten.
"""

import hashlib
import os
import shlex
import signal
import threading
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor

from breastcad.runtime.cluster import PROGRESS_VARIABLE
from breastcad.runtime.slurm import queue, submissions
from breastcad.runtime.slurm.causes import cause_of_failure
from breastcad.runtime.slurm.queue import Ending, QueuedJob, SlurmError, Status
from breastcad.runtime.slurm.retries import Tries
from breastcad.runtime.slurm.sbatch import sbatch_command
from breastcad.runtime.slurm.submissions import Submission

SITE_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
MAX_POLL_SECONDS = 60
FORGOTTEN = Status("FAILED", "forgotten")

NO_ANSWER = "SLURM does not answer, and the run waits until it does"
LOGS = Path("logs/slurm")


class SlurmExecutor(RemoteExecutor):  # type: ignore[misc]
    """A SlurmExecutor submits Snakemake's jobs with `sbatch`, polls them and resubmits them.

    An interrupt cancels the submitted jobs, unless SIGUSR1 came first. They are then left in the
    queue, for the next run to take over.
    """

    def __init__(self, workflow: Any, logger: Any) -> None:
        if "SLURM_JOB_ID" in os.environ:
            for name in list(os.environ):
                if name.startswith("SLURM_") and name not in SITE_VARIABLES:
                    del os.environ[name]
        self._handing_over = threading.Event()
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGUSR1, lambda *_: self._handing_over.set())
        self._run_name = f"breastcad-{uuid.uuid4().hex[:12]}"
        submissions.FOLDER.mkdir(parents=True, exist_ok=True)
        self._earlier = Submission.on_disk()
        self._live: dict[Any, Submission] = {}
        self._missing_since: dict[str, float] = {}
        self._said: set[str] = set()
        self._submitting = threading.RLock()
        self._stopping = threading.Event()
        self._scratch = self._new_scratch()
        self._min_poll = max(1, workflow.remote_execution_settings.seconds_between_status_checks)
        # Polling within MinJobAge sees how each job ended.
        self._max_poll = max(1, min(MAX_POLL_SECONDS, 6 * self._min_poll, queue.min_job_age() / 2))
        self._poll = min(self._min_poll, self._max_poll)
        super().__init__(workflow, logger)

    @property
    def tmpdir(self) -> str:
        """Return the folder that each job waits to see, and that Snakemake removes on shutdown."""
        return self._scratch

    def _new_scratch(self) -> str:
        return mkdtemp(prefix="tmp.", dir=submissions.FOLDER.parent.absolute())

    def additional_general_args(self) -> str:
        """Run each job with the local executor: it is one task on one node, and needs no `srun`."""
        return "--executor local --keep-going"

    def run_job(self, job: Any) -> None:
        """Take over an earlier run's submission of the job, or else submit it."""
        with self._submitting:
            if submission := self._take_over(job) or self._submit(job, Tries()):
                self._live[job] = submission
                self.report_job_submission(SubmittedJobInfo(job, submission.queued.id))

    def _take_over(self, job: Any) -> Submission | None:
        """Return an earlier run's submission of an identical job, if there is one.

        Cancel any other earlier submission that would write one of the job's outputs.
        """
        outputs, same = _outputs(job), None
        for earlier in [each for each in self._earlier if set(each.outputs) & set(outputs)]:
            self._earlier.remove(earlier)
            # The DAG has seen the outputs of a job that completed, and still wants it to run.
            superseded = earlier.completed_before(self.workflow.start_time.timestamp())
            if not same and not superseded and earlier.signature == _signature(job):
                same = earlier
                self.logger.warning(f"Took over {_label(job)}, SLURM job {earlier.queued.id}.")
            else:
                queue.cancel(earlier.queued)
                earlier.forget()
        return same

    def _submit(self, job: Any, tries: Tries) -> Submission | None:
        """Submit a job, waiting out any outage. Return None if it is refused or the run stops."""
        folder = LOGS.absolute() / f"{'group' if job.is_group() else 'rule'}_{job.name}"
        log = folder / _wildcards(job) / "%j.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        if not (accepted := self._sbatch_until_accepted(job, tries, log)):
            return None
        token, answer = accepted
        # A site's submit filter may print lines of its own first.
        job_id, _, cluster = answer.splitlines()[-1].strip().partition(";")
        log = log.with_stem(job_id)
        self.logger.info(
            f"Job {job.jobid} has been submitted with SLURM jobid {job_id} (log: {log})."
        )
        submission = Submission(
            token=token,
            queued=QueuedJob(job_id, self._run_name, cluster),
            outputs=_outputs(job),
            signature=_signature(job),
            tries=tries,
            slurm_log=str(log),
        )
        submission.save()
        return submission

    def _sbatch_until_accepted(self, job: Any, tries: Tries, log: Path) -> tuple[str, str] | None:
        """Return the accepted attempt's token and sbatch's answer, or None if there will be none.

        Each attempt has a new token, so that one which timed out can be found or withdrawn.
        """
        while not self._stopping.is_set():
            token = uuid.uuid4().hex
            comment = _comment(job, token)
            raising = None if self._resumes(job) else tries
            resources = dict(job.resources.items())
            command = sbatch_command(resources, job.threads, self._run_name, comment, log, raising)
            script = self._script(job, token)
            try:
                if minutes := job.resources.get("rehearsed_runtime"):
                    queue.check_time_limit(command, script, int(minutes))
                return token, queue.call(command, script).strip()
            except (SlurmError, OSError) as error:
                if not (isinstance(error, SlurmError) and error.is_transient):
                    cause = (
                        f"SLURM refused the job: {error}. Correct the first block of the profile."
                    )
                    self._give_up(job, cause, details=f" The command was: {shlex.join(command)}\n")
                    return None
                self._say_once(f"SLURM takes no job now, and the run waits until it does: {error}")
                if job_id := self._queued_after_all(token, comment):
                    return token, job_id
        return None

    def _queued_after_all(self, token: str, comment: str) -> str | None:
        """Wait until SLURM answers, and return the job's ID if it was queued despite the error."""
        job_id = None
        try:
            while not self._stopping.wait(self._max_poll):
                try:
                    job_id = queue.find(self._run_name, comment)
                    break
                except SlurmError as error:
                    self._say_once(f"{NO_ANSWER}: {error}")
        finally:
            if not job_id:
                submissions.withdrawal_file(token).touch()
        return job_id

    def _script(self, job: Any, token: str) -> str:
        completed, failed = (
            shlex.quote(str(submissions.end_file(token, state)))
            for state in ("COMPLETED", "FAILED")
        )
        return (
            "#!/bin/sh\n"
            f"[ -e {shlex.quote(str(submissions.withdrawal_file(token)))} ] && exit\n"
            f"export {PROGRESS_VARIABLE}={shlex.quote(str(submissions.progress_file(token)))}\n"
            f"{self.format_job_exec(job)} --cores {job.threads} && touch {completed} && exit\n"
            f"touch {failed}\n"
            "exit 1\n"
        )

    def _resumes(self, job: Any) -> bool:
        """Return whether the job saves checkpoints and resumes from them.

        Such a job asks for the queue's whole time limit, so a retry does not raise its resources.
        """
        rules = self.workflow.remote_execution_settings.preemptible_rules
        return bool(rules.is_preemptible(job.name))

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        if not active_jobs:
            return
        try:
            statuses = queue.statuses([self._live[info.job].queued for info in active_jobs])
        except SlurmError as error:
            self._say_once(f"{NO_ANSWER}: {error}")
            statuses = None
        self._poll = min(self._poll + self._min_poll, self._max_poll)
        for info in active_jobs:
            with self._submitting:
                if statuses is not None and not self._stopping.is_set():
                    self._follow(info.job, statuses)
                live = info.job in self._live
            if live:
                yield info

    def _follow(self, job: Any, statuses: dict[str, Status]) -> None:
        submission = self._live[job]
        job_id = submission.queued.id
        status = statuses.get(job_id) or submission.recorded_status or self._unrecorded(job_id)
        if status.ending is None:
            if status.reason.startswith("JobHeld"):
                self._say_once(f"{_label(job)} is held, and waits for: scontrol release {job_id}")
            elif status.reason == "PartitionNodeLimit":
                self._say_once(f"{_label(job)} waits for a node of its partition: see `sinfo -R`.")
            return
        self._poll = min(self._min_poll, self._max_poll)
        progressed = submission.progressed
        del self._live[job]
        if status.ending is Ending.COMPLETED:
            with suppress(OSError):
                Path(submission.slurm_log).unlink()
            self.report_job_success(SubmittedJobInfo(job, job_id))
        else:
            queue.cancel(submission.queued)  # A requeued copy must not run beside the next try.
            self._retry(job, submission, status, progressed)
        submission.forget()

    def _unrecorded(self, job_id: str) -> Status:
        """Return the status of a job that is not in the queue and has not recorded how it ended.

        Its record may be slow to appear, so it counts as completing until `latency_wait` is over.
        """
        waited = time.monotonic() - self._missing_since.setdefault(job_id, time.monotonic())
        late = waited > self.workflow.execution_settings.latency_wait
        return FORGOTTEN if late else Status("COMPLETING")

    def _retry(self, job: Any, last: Submission, status: Status, progressed: bool) -> None:
        assert status.ending
        # A job that SLURM has forgotten was killed, most likely at its time limit.
        timed_out = status.state == "TIMEOUT" or status is FORGOTTEN
        tries = last.tries.after(status.ending, timed_out, progressed)
        # Any job may be interrupted as often as training may, unless retries are turned off.
        restarts = self.workflow.remote_execution_settings.preemptible_retries or 0
        allowed = max(job.restart_times, restarts) if job.restart_times else 0
        if status.ending is Ending.UNSCHEDULABLE or not tries.allows_another(allowed):
            logs = (log for log in map(Path, job.log) if last.wrote(log))
            cause = cause_of_failure(status, tries, Path(last.slurm_log), next(logs, None))
            self._give_up(job, cause, [last.slurm_log])
        elif submission := self._submit(job, tries):
            self._live[job] = submission
            self.logger.warning(
                f"Resubmitted {_label(job)} as SLURM job {submission.queued.id}, after "
                f"{'it left the queue' if status is FORGOTTEN else status.state}."
            )

    def _give_up(
        self, job: Any, cause: str, logs: list[str] | None = None, details: str = ""
    ) -> None:
        job.attempt = job.restart_times + 1  # The tries are used up: Snakemake must add none.
        if job.is_group():  # Snakemake prints the cause only of a single job.
            self.logger.error(f"{_label(job)}: {cause}")
        self.report_job_error(SubmittedJobInfo(job), msg=details, aux_logs=logs, cause=cause)

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.logger.warning(message)

    async def sleep(self) -> None:
        self._stopping.wait(self._poll)

    def cancel(self) -> None:
        """Stop the executor. Cancel the submitted jobs, unless SIGUSR1 has asked to leave them."""
        self._stopping.set()  # A submission that waits for SLURM holds the lock until then.
        with self._submitting:
            if self._handing_over.is_set():
                self._scratch = self._new_scratch()  # The jobs still wait for the earlier one.
            else:
                self.cancel_jobs([SubmittedJobInfo(job) for job in self._live])
        self.shutdown()

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        for submission in (self._live[info.job] for info in active_jobs):
            queue.cancel(submission.queued)
            submission.forget()

    def shutdown(self) -> None:
        self.wait = False
        self._stopping.set()
        super().shutdown()


def _members(job: Any) -> list[Any]:
    return sorted(job.jobs, key=lambda member: list(member.output)) if job.is_group() else [job]


def _outputs(job: Any) -> list[str]:
    return [str(path) for member in _members(job) for path in member.output]


def _label(job: Any) -> str:
    wildcards = [] if job.is_group() else list(job.wildcards)
    return f"{job.name} ({', '.join(wildcards)})" if wildcards else str(job.name)


def _wildcards(job: Any) -> str:
    """Return the values of a job's wildcards as one name for a folder. A group has none."""
    return "" if job.is_group() else "_".join(job.wildcards).replace("/", "_")


def _comment(job: Any, token: str) -> str:
    """Return the job's SLURM comment, which names it and identifies this one submission."""
    wildcards = _wildcards(job)
    return f"rule_{job.name}{f'_wildcards_{wildcards}' if wildcards else ''}_{token[:8]}"


def _signature(job: Any) -> str:
    """Return a digest that two runs' jobs share only if one may stand in for the other."""
    digest = hashlib.sha256(repr((_outputs(job), sorted(job.resources.items()))).encode())
    for member in _members(job):
        digest.update(repr(list(member.params)).encode())
        for path in map(Path, member.input):
            if path.is_dir():
                digest.update(str(path.stat().st_mtime_ns).encode())
            else:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
