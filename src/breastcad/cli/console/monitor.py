"""This module follows a run through Snakemake's log events, and shows progress and failures."""

import logging
import os
import shutil
import threading
import time
from collections import Counter
from errno import EDQUOT, ENOSPC
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from breastcad.cli.console.display import LineDisplay
from breastcad.cli.console.stages import STAGES, Stage, StartedJob
from breastcad.errors import DISK_FULL
from breastcad.runtime.logs import failure_text

MAX_CAUSES_SHOWN = 5
MIN_FREE_BYTES = 65_536
REFRESH_SECONDS = 0.5
ANY_FAILURE = "At least one job did not complete successfully"


class Monitor:
    """A Monitor keeps track of a run's jobs, and refreshes a display from a background thread.

    Jobs write their messages for the user to the file `messages`, which the monitor relays. The
    file `stray_output` receives whatever else they print outside their logs.
    """

    def __init__(self, display: LineDisplay, messages: Path, stray_output: Path) -> None:
        self.interrupted = False
        self.failed: set[int] = set()
        self.jobs: dict[int, StartedJob] = {}
        self._display, self._stray_output = display, stray_output
        self._messages, self._relayed_bytes = messages, 0
        self._stages: dict[str, Stage] = {}
        self._totals: Counter[str] = Counter()
        self._causes: set[str] = set()
        self._errors: list[str] = []
        self._started = False
        self._answers: list[str] = []
        """This holds the output of a command, such as `--unlock`, that starts no workflow."""
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._ticker = threading.Thread(target=self._refresh, daemon=True)
        self._ticker.start()

    def handle(self, record: logging.LogRecord) -> None:
        """Update the state of the run from one of Snakemake's log records."""
        facts = vars(record)
        with self._lock:
            match facts.get("event"):
                case LogEvent.WORKFLOW_STARTED:
                    self._started = True
                case LogEvent.JOB_STARTED if "jobs_by_rule" in facts:
                    self._count(facts["jobs_by_rule"])
                case LogEvent.JOB_INFO:
                    self._start(facts)
                case LogEvent.JOB_FINISHED:
                    self._end(facts["job_id"], failed=False)
                case LogEvent.GROUP_ERROR:
                    members = [member["jobid"] for member in facts["job_error_info"]]
                    self._fail(members, facts.get("cause"), facts["aux_logs"])
                case LogEvent.JOB_ERROR if facts["jobid"] not in self.failed:
                    self._fail([facts["jobid"]], facts["aux"].get("cause"), facts["log"])
                case LogEvent.ERROR if ANY_FAILURE not in record.getMessage():
                    self._errors.append(_plain(record))
                case None if record.levelno == logging.WARNING:
                    self._display.say(record.getMessage(), "yellow")
                case None if record.msg and not self._started:
                    self._answers.append(record.getMessage())

    def _count(self, jobs_by_rule: Counter[str]) -> None:
        self._totals = Counter()
        for rule in jobs_by_rule.keys() & STAGES.keys():
            self._totals[STAGES[rule]] += jobs_by_rule[rule]
        for stage in self._stages.values():
            stage.total = max(self._totals[stage.name], stage.done)

    def _start(self, facts: dict[str, Any]) -> None:
        log = next((Path(log).absolute() for log in facts["log"]), None)
        job = StartedJob(facts["rule_name"], list(facts["wildcards"].values()), log)
        self.jobs[facts["jobid"]] = job
        retried = facts["jobid"] in self.failed
        self.failed.discard(facts["jobid"])
        if name := STAGES.get(job.rule):
            stage = self._stages.setdefault(name, Stage(name, time.time(), self._totals[name]))
            stage.running[facts["jobid"]] = job
            stage.failed -= retried

    def _end(self, job_id: int, failed: bool) -> None:
        for stage in self._stages.values():
            if stage.running.pop(job_id, None):
                stage.done += not failed
                stage.failed += failed
                stage.changed = time.time()

    def _fail(self, job_ids: list[int], cause: str | None, logs: list[str]) -> None:
        if self.interrupted:
            return
        job = self.jobs[job_ids[0]]
        self.failed.update(job_ids)
        for job_id in job_ids:
            self._end(job_id, failed=True)
        cause = cause or self._cause(job)
        if cause not in self._causes and len(self._causes) < MAX_CAUSES_SHOWN:
            self._causes.add(cause)
            where = str(job) if len(job_ids) == 1 else STAGES.get(job.rule, job.rule)
            paths = [Path(log).absolute() for log in logs if Path(log).exists()]
            self._display.say(f"Error: {cause}", "red")
            self._display.say("\n".join([f"  Job: {where}", *(f"  Log: {p}" for p in paths)]))

    def _cause(self, job: StartedJob) -> str:
        """Return why a job failed, from its log or, if it wrote none, from the stray output."""
        if shutil.disk_usage(".").free < MIN_FREE_BYTES:
            return DISK_FULL  # The log may then lack its end.
        if job.log and job.has_written(job.log):
            return failure_text(job.log)
        return failure_text(self._stray_output)

    def _refresh(self) -> None:
        while not self._closed.wait(REFRESH_SECONDS):
            with self._lock:
                self._show()

    def _show(self) -> None:
        with self._messages.open("rb") as file:
            file.seek(self._relayed_bytes)
            *lines, _unfinished = file.read().split(b"\n")
        for line in lines:
            self._relayed_bytes += len(line) + 1
            if line and b"\r" not in line:  # A progress bar is shown as part of its stage.
                self._display.say(line.decode(errors="replace"))
        self._display.show(self._stages.values())

    def close(self) -> None:
        """Show the last state, and any error that no job's failure explains."""
        self._closed.set()
        self._ticker.join()
        self._show()
        self._display.close()
        for answer in [] if self._started or self._errors else self._answers:
            self._display.say(answer)
        for error in [] if self._causes or self.interrupted else self._errors:
            self._display.say(f"Error: {error}", "red")


def _plain(record: logging.LogRecord) -> str:
    """Return a Snakemake error's message without its class name. Reword the common ones."""
    kind, message = vars(record).get("exception"), record.getMessage()
    message = message.removeprefix(f"{kind}:").strip().removeprefix("Error: ")
    if any(os.strerror(code) in message for code in (ENOSPC, EDQUOT)):
        return DISK_FULL
    if kind == "LockException":
        return (
            "Another run is at work in this folder, or one on a cluster was killed. Wait for it. "
            "If it was killed, run `breastcad run --unlock` there."
        )
    if kind == "MissingRuleException":
        return f"{message.partition(' (if you')[0]}. `breastcad run --help` lists the targets."
    return message
