"""This module reads a format-1 study's settings from Snakemake's metadata, their only record."""

import ast
import json
from base64 import urlsafe_b64encode
from pathlib import Path
from typing import Any

STATE = Path(".snakemake")
FORMAT_1_METADATA = "format-1"


def format_1_params(folder: Path, output: Path) -> list[Any]:
    """Return the `params` of the format-1 job that made `output`, or [] if they were not kept.

    `folder` is the study's metadata folder.
    """
    name = urlsafe_b64encode(str(output).encode()).decode()
    for record in (folder / FORMAT_1_METADATA / name, STATE / "metadata" / name):
        if record.is_file():
            return [ast.literal_eval(value) for value in json.loads(record.read_bytes())["params"]]
    return []
