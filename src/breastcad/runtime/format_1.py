"""What Snakemake recorded of a study in format 1, which kept its settings nowhere else."""

import ast
import json
from base64 import urlsafe_b64encode
from pathlib import Path
from typing import Any

STATE = Path(".snakemake")
FORMAT_1_METADATA = "format-1"


def format_1_params(folder: Path, output: Path) -> list[Any]:
    """The parameters of the job that made `output` under format 1, if Snakemake kept them."""
    name = urlsafe_b64encode(str(output).encode()).decode()
    for record in (folder / FORMAT_1_METADATA / name, STATE / "metadata" / name):
        if record.is_file():
            return [ast.literal_eval(value) for value in json.loads(record.read_bytes())["params"]]
    return []
