"""This module runs the workflow with Snakemake, and shows its progress and its summary."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import chdir, nullcontext, suppress
from pathlib import Path

from breastcad.cli.arguments import parse

_PACKAGE = Path(__file__).parents[1]
WORKFLOW = _PACKAGE / "pipeline" if (_PACKAGE / "pipeline").is_dir() else _PACKAGE.parents[1]
"""This folder holds the Snakefile. It is inside an installed package, or a checkout's root."""


class Launch:
    """A Launch is one run of the workflow. Its arguments are checked before any file is written.

    Snakemake's own output is shown for a dry run, with `--quiet`, or if `verbose`. Otherwise it
    goes only to Snakemake's log, and a progress display takes its place.
    """

    def __init__(self, arguments: Sequence[str], verbose: bool = False) -> None:
        self._parser, self._parsed = parse(arguments, WORKFLOW)

        from breastcad.cli.console import plugin

        self.is_dry: bool = self._parsed.dryrun
        self.directory: Path | None = self._parsed.directory and Path(self._parsed.directory)
        """This is the folder that `--directory` names, if that option is given."""
        self._plain = verbose or self.is_dry or self._parsed.quiet
        self._watch = plugin.WorkflowWatch()

    @property
    def started_jobs(self) -> bool:
        return self._watch.started_jobs

    @property
    def rules(self) -> set[str]:
        """Return the rules whose results are up to date, once `execute` has succeeded."""
        stops_early = self._parsed.until or self._parsed.omit_from
        rules = set() if self.is_dry or self._parsed.touch else self._watch.rules
        return rules - {"report"} if stops_early else rules

    def run(self, folder: Path) -> int:
        """Run the workflow in `folder`, print its summary, and return its exit status."""
        return self.summarise(folder) if self.execute(folder) else 1

    def execute(self, folder: Path) -> bool:
        """Run the workflow in `folder`, and return whether it succeeded."""
        from snakemake.cli import args_to_api

        from breastcad.cli.console import plugin

        parsed, watch = self._parsed, self._watch
        parsed.directory = folder.absolute()
        _find_cache(folder)
        # On a full disk, every logged message would print a traceback.
        logging.raiseExceptions = False
        parsed.logger = [*parsed.logger, *([] if self._plain else [plugin.NAME])]
        with watch, nullcontext() if self._plain else plugin.monitoring() as monitor:
            try:
                succeeded = args_to_api(parsed, self._parser)
            except SystemExit as end:  # The rules exit on bad input, after printing the reason.
                succeeded = not end.code
            except KeyboardInterrupt:
                succeeded = False
        if not succeeded and monitor and monitor.jobs:
            failures = f" Failed jobs: {len(monitor.failed)}." if monitor.failed else ""
            print(f"The run stopped.{failures} The same command resumes it.", file=sys.stderr)
            print(f"Snakemake's log: {', '.join(watch.log_files)}", file=sys.stderr)
        return bool(succeeded)

    def summarise(self, folder: Path) -> int:
        """Print the summary of a successful run. Return 0, or 1 if its results are not usable."""
        if not self.rules:
            return 0

        from breastcad.cli.console.display import escape_controls
        from breastcad.cli.console.summary import summarise

        with chdir(folder):
            summary = summarise(self.rules, self._watch.settings)
        opening = [] if self._plain or self.started_jobs else ["Everything is up to date."]
        print(escape_controls("\n".join([*opening, *summary.lines]) or "Done."))
        return 0 if summary.usable else 1


def _find_cache(folder: Path) -> None:
    """Put Snakemake's cache in the run's `folder` if the user's cache folder is not writable."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "snakemake"
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    if not os.access(cache, os.W_OK):
        os.environ["XDG_CACHE_HOME"] = str(folder.absolute() / ".snakemake/cache")
