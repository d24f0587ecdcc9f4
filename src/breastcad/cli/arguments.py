"""This module parses the arguments that go to Snakemake, and allows a target after any list."""

import re
from collections.abc import Sequence
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

from breastcad.errors import InputError

SETS_CORES = ("--cores", "-c", "--jobs", "-j", "--profile")
ASSIGNMENT = re.compile(r".*=.*", re.DOTALL)
SETTINGS_FILE = re.compile(r"(?!results/).*\.(ya?ml|json)", re.IGNORECASE)
LIST_VALUES = {
    **dict.fromkeys(["--configfile", "--configfiles"], SETTINGS_FILE),
    **dict.fromkeys(["--config", "-C", "--resources", "--default-resources"], ASSIGNMENT),
    **dict.fromkeys(["--set-resources", "--set-threads"], ASSIGNMENT),
    **dict.fromkeys(
        ["--sdm", "--software-deployment-method"], re.compile("conda|apptainer|env-modules")
    ),
}
"""These options take a list of values, so Snakemake would take a target after one for a value.

Each is mapped to the pattern that its true values match.
"""


def targets_first(arguments: Sequence[str]) -> list[str]:
    """Move each target that follows an option's list of values to the front."""
    targets, others = [], []
    values, is_first = None, False
    for argument in arguments:
        if values and not (is_first or argument.startswith("-") or values.fullmatch(argument)):
            targets.append(argument)
            continue
        others.append(argument)
        is_first = argument.startswith("-")
        if is_first:
            values = LIST_VALUES.get(argument)
    return [*targets, *others]


def parse(arguments: Sequence[str], workflow: Path) -> tuple[Any, Any]:
    """Return Snakemake's argument parser and the parsed `arguments`.

    `workflow` is the folder of the Snakefile. Invalid arguments raise a short `InputError`.
    """
    from snakemake.cli import parse_args

    given = targets_first(_with_shipped_profile(arguments, workflow))
    # Snakemake requires a number of cores, from an option or from a profile.
    cores = [] if any(each.startswith(SETS_CORES) for each in given) else ["--cores", "all"]
    said = StringIO()
    try:
        with redirect_stderr(said):
            parser, parsed = parse_args([*cores, f"--snakefile={workflow / 'Snakefile'}", *given])
    except SystemExit as end:
        if not end.code:
            raise
        problem = said.getvalue().rpartition("error: ")[2].strip()
        raise InputError(
            f"{problem}. See `breastcad --help`, or `snakemake --help` for the other options."
        ) from None
    except Exception as error:  # A profile's YAML or template can fail in any way.
        raise InputError(f"The options or the profile cannot be read: {error}") from error
    for file in parsed.configfile or []:
        if not Path(file).is_file():
            raise InputError(f"--configfile: {file} is not there.")
    return parser, parsed


def _with_shipped_profile(arguments: Sequence[str], workflow: Path) -> list[str]:
    """Point `--profile slurm` at the shipped profile, unless the current folder has its own."""
    if Path("slurm").is_dir():
        return list(arguments)
    shipped = str(workflow / "profiles/slurm")
    return [
        shipped if (before, argument) == ("--profile", "slurm") else argument
        for before, argument in zip(["", *arguments], arguments, strict=False)
    ]
