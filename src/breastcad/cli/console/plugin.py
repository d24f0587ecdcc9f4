"""This module connects the monitor to Snakemake as a logger plugin, which replaces its output."""

import logging
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import snakemake.shell  # noqa: F401 - it saves stdout on import, so import it before redirecting
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from breastcad.cli.console.display import open_display
from breastcad.cli.console.monitor import Monitor
from breastcad.runtime.jobs import MESSAGES_VARIABLE
from snakemake_logger_plugin_breastcad import listeners

NAME = "breastcad"


class WorkflowWatch:
    """A WorkflowWatch is a log filter that adds each rule's job count to Snakemake's events.

    It counts again whenever the size of the DAG changes, as it may after a checkpoint. The
    Snakefile passes it the workflow and the settings in a special log record, which it then drops.
    """

    def __init__(self) -> None:
        self.workflow: Any = None
        self.settings: Any = None
        self.log_files: list[str] = []
        self.started_jobs = False
        self._jobs = 0

    def filter(self, record: logging.LogRecord) -> bool:
        """Note what a log record says about the run, and return whether it is to be logged."""
        facts = vars(record)
        if "workflow" in facts:
            self.workflow, self.settings = facts["workflow"], facts["settings"]
            return False
        if self.workflow and facts.get("event") == LogEvent.WORKFLOW_STARTED:
            self.log_files = self.workflow.logger_manager.get_logfile()
        if self.workflow and facts.get("event") == LogEvent.JOB_STARTED:
            self.started_jobs, dag = True, self.workflow.dag
            if len(dag) != self._jobs:
                self._jobs = len(dag)
                jobs = {*dag.needrun_jobs(), *dag.finished_jobs}
                record.jobs_by_rule = Counter(job.rule.name for job in jobs)
        return True

    def __enter__(self) -> "WorkflowWatch":
        logger.addFilter(self)
        return self

    def __exit__(self, *_: object) -> None:
        logger.removeFilter(self)

    @property
    def rules(self) -> set[str]:
        """Return the rules that the targets depend on, whether or not they had to run."""
        return {job.rule.name for job in self.workflow.dag.jobs} if self.log_files else set()


@contextmanager
def monitoring() -> Iterator[Monitor]:
    """Yield a Monitor that receives the events of the logger plugin `NAME`.

    Meanwhile the output of child processes, such as jobs, goes to a temporary file. What this
    process prints through `sys.stdout` and `sys.stderr`, as the rules do, still reaches the user.
    """
    with ExitStack() as restore:
        folder = Path(restore.enter_context(TemporaryDirectory(prefix="breastcad-")))
        messages, stray_output = folder / "messages", folder / "output"
        messages.touch()
        os.environ[MESSAGES_VARIABLE] = str(messages)
        file = restore.enter_context(stray_output.open("a"))
        for stream, redirect in (sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr):
            stream.flush()
            terminal = os.fdopen(os.dup(stream.fileno()), "w", 1, errors="backslashreplace")
            restore.enter_context(terminal)
            restore.callback(os.dup2, terminal.fileno(), stream.fileno())
            os.dup2(file.fileno(), stream.fileno())
            restore.enter_context(redirect(terminal))
        monitor = Monitor(open_display(sys.stderr, messages), messages, stray_output)
        restore.callback(monitor.close)

        def interrupt(*_: object) -> None:
            monitor.interrupted = True  # Later failures are due to this, and are not reported.
            raise KeyboardInterrupt

        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            restore.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt))

        listeners.append(monitor.handle)
        restore.callback(listeners.remove, monitor.handle)
        yield monitor
