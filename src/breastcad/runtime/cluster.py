"""What a job asked of the scheduler, and what it tells the process that submitted it."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path

from breastcad.errors import InputError
from breastcad.io.files import File

PROGRESS_VARIABLE = "BREASTCAD_PROGRESS_FILE"
FILES_SAMPLED = 200


def gpus_asked(resources: Mapping[str, object]) -> int:
    """How many GPUs a job's `gres` resource, such as `gpu:a100:4`, asks for."""
    asked = re.search(r"gpu(?::[^:]+)?:(\d+)", str(resources.get("gres", "")))
    return int(asked[1]) if asked else 0


def refuse_unshareable(branch: str, batch_size: int, gpus: int) -> None:
    if gpus and batch_size % gpus:
        raise InputError(
            f"{branch}.training.batch_size: {gpus} GPUs cannot share a batch of {batch_size}. "
            f"Make it a multiple of {gpus}, or change training_gpus in the SLURM profile."
        )


def note_progress() -> None:
    """Record that the job has saved work, which makes it worth another submission."""
    if path := os.environ.get(PROGRESS_VARIABLE):
        Path(path).touch()


def confirm_readable(setting: str, files: Iterable[File]) -> int:
    """Open the first files of an archive, and return how many could be read.

    Any archive has a few unreadable files. A node without its mount or permissions has no others.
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
