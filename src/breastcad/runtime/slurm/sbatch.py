"""This module turns a job's resources into options of `sbatch`.

The resources have the same names as in Snakemake's own SLURM plugin.
"""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from breastcad.runtime.slurm.retries import Tries

OPTIONS = {
    "slurm_account": "account",
    "slurm_partition": "partition",
    "clusters": "clusters",
    "qos": "qos",
    "constraint": "constraint",
    "nodes": "nodes",
    "gres": "gres",
    "mem_mb_per_cpu": "mem-per-cpu",
}
"""This maps a resource to its option. An empty resource leaves the site's default in force."""


def sbatch_command(
    resources: Mapping[str, Any],
    threads: int,
    name: str,
    comment: str,
    log: Path,
    tries: Tries | None,
) -> list[str]:
    """Return the command that submits one task, and reads its script from standard input.

    `log` ends in SLURM's pattern for the job's ID. With `tries`, the time and the memory are raised
    as far as earlier failures call for.
    """
    minutes, megabytes = (int(resources.get(key) or 0) for key in ("runtime", "mem_mb"))
    if tries:
        minutes, megabytes = tries.minutes(minutes), tries.megabytes(megabytes)
    values = {
        "job-name": name,
        "comment": comment,
        # A percent sign in a patient's folder name is not one of SLURM's patterns.
        "output": f"{str(log.parent).replace('%', '%%')}/{log.name}",
        "export": "ALL",
        **{option: resources.get(key) for key, option in OPTIONS.items()},
        "time": minutes,
        "mem": not resources.get("mem_mb_per_cpu") and megabytes,
        "ntasks": 1,
        "cpus-per-task": resources.get("cpus_per_task") or threads,
    }
    options = [f"--{option}={value}" for option, value in values.items() if value]
    extra = shlex.split(str(resources.get("slurm_extra") or ""))
    return ["sbatch", "--parsable", "--requeue", *options, *extra]
