"""This module sets up the folder of a new study or of the demo.

The folder is laid out like a checkout of the repository, so the same commands work in both.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from breastcad.cli.launcher import WORKFLOW
from breastcad.errors import InputError
from breastcad.io.files import write_if_changed

SHIPPED = (
    "config/paper.yaml",
    "config/ready.yaml",
    "config/ready_models.yaml",
    "config/small.yaml",
    "profiles/default/config.yaml",
    "profiles/slurm/config.yaml",
    "profiles/slurm/submit.sh",
)
INPUTS = """\
# A branch runs once it names its images. Relative paths start from this folder.
mri:
  images:  # any tree of DICOM files
  boxes:   # the radiologists' boxes in the columns of Duke's table, xlsx or csv
mammography:
  images:  # a tree of DICOM files, or instead:
  pairs:   # a pairs.csv
  masses:  # a masses.csv, unless the tree holds the marks
"""

SNAKEFILE = """\
# Lets `snakemake` run the installed breastcad in this folder, as `breastcad run` does.
from breastcad.cli.launcher import WORKFLOW

workflow.include(str(WORKFLOW / "Snakefile"), overwrite_default_target=True)
"""

DEMO_SEED = 0
DEMO_MRI_PATIENTS = 24
DEMO_WOMEN = 12
DEMO_STEPS = 1000


def start(folder: Path) -> None:
    """Write a blank `config.yaml`, the presets, the profiles and a Snakefile into `folder`."""
    if (folder / "config.yaml").exists():
        raise InputError(f"{folder} holds a config.yaml already. Name another folder.")
    _copy_shipped(folder)
    write_if_changed(folder / "config.yaml", INPUTS)


def start_demo(folder: Path) -> None:
    """Write the demo's settings and phantom patients, unless `folder` has them already."""
    from breastcad.phantoms import mammography, mri

    settings = yaml.safe_load((WORKFLOW / "config/small.yaml").read_bytes())
    settings["mri"] |= {
        "images": "phantoms/mri/images",
        "boxes": "phantoms/mri/boxes.csv",
        "unmarked": "lesion-free",
        "folds": 2,
        "funnel": {"all_marked": True},
    }
    settings["mri"]["training"]["steps"] = DEMO_STEPS
    settings["mammography"] |= {
        "images": "phantoms/mammography/images",
        "masses": "phantoms/mammography/masses.csv",
        "folds": 4,
    }
    claim(folder, "# The demo: config/small.yaml, on generated patients.\n", settings)
    _copy_shipped(folder)
    written = folder / "phantoms/README.txt"
    if not written.exists():
        print("Generating phantom patients ...", flush=True)
        mri.write_cohort(folder / "phantoms/mri", DEMO_MRI_PATIENTS, DEMO_SEED)
        mammography.write_cohort(folder / "phantoms/mammography", DEMO_WOMEN, DEMO_SEED)
        write_if_changed(written, "Generated images. No figure from them holds for real ones.\n")


def claim(folder: Path, heading: str, settings: Mapping[str, Any]) -> None:
    """Write `settings` to `config.yaml` in `folder`, below the comment `heading`.

    Raise `InputError` unless the folder is new, is empty, or has exactly that file already.
    """
    config, text = folder / "config.yaml", heading + settings_text(settings)
    resumed = config.is_file() and config.read_bytes() == text.encode()
    if folder.exists() and not resumed and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new or empty folder.")
    write_if_changed(config, text)


def settings_text(settings: Mapping[str, Any]) -> str:
    return yaml.safe_dump(dict(settings), sort_keys=False, allow_unicode=True)


def _copy_shipped(folder: Path) -> None:
    for name in SHIPPED:
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(WORKFLOW / name, folder / name)
    if not (folder / "Snakefile").exists():
        write_if_changed(folder / "Snakefile", SNAKEFILE)
    # Snakemake looks for `--profile slurm` in the current folder, never in profiles/.
    if not (folder / "slurm").exists():
        (folder / "slurm").symlink_to("profiles/slurm")
