"""This module helps jobs on a cluster to read their resources, note progress and check a node."""

import atexit
import os
import re
from collections.abc import Container, Iterable, Mapping
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from filelock import Timeout

from breastcad.errors import InputError
from breastcad.io.files import File
from breastcad.io.locks import holding

PROGRESS_VARIABLE = "BREASTCAD_PROGRESS_FILE"
"""This environment variable names a file that a job touches when it has saved a checkpoint."""
FILES_SAMPLED = 200
PROBE, PROBE_HOLDER = ".probe", ".probe-holder"


def gpus_asked(resources: Mapping[str, object]) -> int:
    """Return how many GPUs a job's `gres` resource, such as `gpu:a100:4`, asks for."""
    asked = re.search(r"gpu(?::[^:]+)?:(\d+)", str(resources.get("gres", "")))
    return int(asked[1]) if asked else 0


def refuse_unshareable(branch: str, batch_size: int, gpus: int) -> None:
    """Raise `InputError` if a batch cannot be divided evenly among the GPUs."""
    if gpus and batch_size % gpus:
        raise InputError(
            f"{branch}.training.batch_size: {gpus} GPUs cannot share a batch of {batch_size}. "
            f"Make it a multiple of {gpus}, or change training_gpus in the SLURM profile."
        )


def note_progress() -> None:
    """Tell the SLURM executor that the job has saved work, and so is worth resubmitting."""
    if path := os.environ.get(PROGRESS_VARIABLE):
        Path(path).touch()


def confirm_readable(setting: str, files: Iterable[File]) -> int:
    """Open the first `FILES_SAMPLED` files of an archive, and return how many could be read.

    Raise `InputError` unless most could. Any archive may have a few unreadable files, but a node
    that lacks the mount or the permissions can read none.
    """
    read, problems = 0, []
    for file in islice(files, FILES_SAMPLED):
        try:
            with Path(file.path).open("rb") as opened:
                opened.read(1)
            read += 1
        except OSError as error:
            problems.append(f"{file.path}: {error.strerror}")
    if read <= len(problems):
        raise InputError(
            f"The node {os.uname().nodename} cannot read the images of {setting} "
            f"({problems[0] if problems else 'the folder is empty there'}). Put them on a file "
            "system that the compute nodes mount, or choose another cpu_partition."
        )
    return read


def hold_probe_lock(folder: Path) -> None:
    """Hold a lock in `folder` until this process ends, for `describe_locks` to try from a job."""
    held = ExitStack()
    held.enter_context(holding(folder / PROBE))
    atexit.register(held.close)
    (folder / PROBE_HOLDER).write_text(os.uname().nodename)


def describe_locks(folder: Path) -> str:
    """Try to take the lock that the main process holds, and report whether locking works."""
    holder, here = (folder / PROBE_HOLDER).read_text(), os.uname().nodename
    try:
        with holding(folder / PROBE, wait=False):
            pass
    except Timeout:
        if holder == here:
            return f"File locks: they hold on {here}. No other node was tried."
        return f"File locks: they hold between {holder} and {here}."
    return (
        f"File locks: they do NOT hold between {holder} and {here}, as on Lustre with localflock. "
        "Two runs could then train one fold at once, so start only one at a time in this folder."
    )


def refuse_earlier_profile(resources: Container[str]) -> None:
    """Refuse a SLURM profile from release 0.2.0 or earlier, which selects Snakemake's own plugin.

    Only such a profile has the global resource `turn`.
    """
    if "turn" in resources:
        raise InputError(
            "This SLURM profile is from an earlier breastcad: run `breastcad init new`, copy "
            "new/profiles/slurm/config.yaml over it, and fill in its first block again."
        )
