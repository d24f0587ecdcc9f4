"""This module records a run's provenance, which tells whether two reports come from one run."""

import json
import platform
import shutil
import subprocess
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

import breastcad
from breastcad.report.page import Listing, Section, Table

PACKAGES = (
    "snakemake tensorflow tf-models-official scikit-learn imbalanced-learn simpleitk scikit-image "
    "opencv-python-headless pydicom numpy"
).split()


def provenance(settings: Mapping[str, Any], digests: Mapping[str, str]) -> Section:
    """Return the section with the versions, the settings and each branch's digest of its inputs."""
    facts = {
        "breastcad": breastcad.__version__,
        "Commit": commit(Path(breastcad.__path__[0]).resolve()),
        "Seed": str(settings["seed"]),
        **{f"Digest of the input, {branch}": digest for branch, digest in digests.items()},
        "Python": platform.python_version(),
        **{name: found.version for name in PACKAGES for found in metadata.distributions(name=name)},
    }
    rows = [{"Item": name, "Value": value} for name, value in facts.items() if value]
    note = (
        "Versions are those installed when this page was written. The seed sets the splits, the "
        "models and the bootstrap. A digest is a SHA-256 over the input files' paths, sizes and "
        "times, their marks, and the settings of their preparation."
    )
    text = yaml.safe_dump(dict(settings), sort_keys=False, allow_unicode=True)
    return Section("Provenance", [Table("This run", rows, note), Listing("Settings", text)])


def commit(package: Path) -> str:
    """Return the commit of the checkout that holds `package`, or of the git URL it came from.

    The result is empty if the commit is not known.
    """
    checkout = package.parents[1]
    # An installed package may lie inside a repository of the user's, which is not its own.
    if package.parent.name == "src" and (checkout / ".git").exists() and shutil.which("git"):
        describe = ["describe", "--always", "--abbrev=40", "--exclude=*", "--dirty=, with changes"]
        done = subprocess.run(["git", "-C", checkout, *describe], capture_output=True, text=True)
        return done.stdout.strip()
    for origin in package.parent.glob("breastcad-*.dist-info/direct_url.json"):
        return str(json.loads(origin.read_bytes()).get("vcs_info", {}).get("commit_id", ""))
    return ""
