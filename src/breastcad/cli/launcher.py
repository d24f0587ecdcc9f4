"""Runs the workflow with Snakemake, and tells the user how it goes."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import chdir, nullcontext, suppress
from pathlib import Path

from breastcad.cli.arguments import parse

_PACKAGE = Path(__file__).parents[1]
WORKFLOW = _PACKAGE / "pipeline" if (_PACKAGE / "pipeline").is_dir() else _PACKAGE.parents[1]
"""The folder of the Snakefile: inside a wheel's package, or at the top of a checkout."""


class Launch:
    """One run of the workflow. Its arguments are checked as it is made, before it touches a file.

    Snakemake's own output is shown for a dry run, or if `verbose`. Otherwise it goes to its log.
    """

    def __init__(self, arguments: Sequence[str], verbose: bool = False) -> None:
        self._parser, self._parsed = parse(arguments, WORKFLOW)

        from breastcad.cli.console import plugin

        self.is_dry: bool = self._parsed.dryrun
        self.directory: Path | None = self._parsed.directory and Path(self._parsed.directory)
        """The folder that `--directory` names."""
        self._plain = verbose or self.is_dry or self._parsed.quiet
        self._watch = plugin.WorkflowWatch()

    @property
    def started_jobs(self) -> bool:
        return self._watch.started_jobs

    @property
    def rules(self) -> set[str]:
        """The rules whose results are now up to date, once `execute` has succeeded."""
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
        logging.raiseExceptions = (
            False  # On a full disk, each line of the log would be a traceback.
        )
        parsed.logger = [*parsed.logger, *([] if self._plain else [plugin.NAME])]
        with watch, nullcontext() if self._plain else plugin.monitoring() as monitor:
            try:
                succeeded = args_to_api(parsed, self._parser)
            except SystemExit as end:  # The rules refuse bad input so, once they have said why.
                succeeded = not end.code
            except KeyboardInterrupt:
                succeeded = False
        if not succeeded and monitor and monitor.jobs:
            failures = f" Failed jobs: {len(monitor.failed)}." if monitor.failed else ""
            print(f"The run stopped.{failures} The same command resumes it.", file=sys.stderr)
            print(f"Snakemake's log: {', '.join(watch.log_files)}", file=sys.stderr)
        return bool(succeeded)

    def summarise(self, folder: Path) -> int:
        """Print what a successful run gave, and return 1 if none of it is of use."""
        if not self.rules:
            return 0

        from breastcad.cli.console.display import printable
        from breastcad.cli.console.summary import summarise

        with chdir(folder):
            summary = summarise(self.rules, self._watch.settings)
        opening = [] if self._plain or self.started_jobs else ["Everything is up to date."]
        print(printable("\n".join([*opening, *summary.lines]) or "Done."))
        return 0 if summary.usable else 1


def _find_cache(folder: Path) -> None:
    """Snakemake needs a cache, so keep that in the run's `folder` if the home is read-only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "snakemake"
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    if not os.access(cache, os.W_OK):
        os.environ["XDG_CACHE_HOME"] = str(folder.absolute() / ".snakemake/cache")
