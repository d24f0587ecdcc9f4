"""This module finds the ready (pretrained) models in the package, and a study's copy of one."""

import shutil
from pathlib import Path
from typing import get_args

from breastcad.cohort.paths import BranchPaths, Modality
from breastcad.io.files import content_digest, replacing_folder
from breastcad.models.card import CARD

SHIPPED = Path(__file__).parent / "shipped"
"""This has a folder for each modality, laid out like a run's `results/models/<modality>`."""


def ready_models() -> dict[Modality, Path]:
    return {name: SHIPPED / name for name in get_args(Modality) if (SHIPPED / name / CARD).exists()}


def ready_model(paths: BranchPaths, latest: bool = False) -> Path:
    """Return the folder of the ready model that a study began with, or else of this release's.

    With `latest`, as under `defaults: latest`, it is always this release's.
    """
    return paths.ready if paths.ready.is_dir() and not latest else SHIPPED / paths.modality


def keep_ready_model(paths: BranchPaths, latest: bool) -> None:
    """Copy the ready model into a study, so that a release with new weights changes no result."""
    source = ready_model(paths, latest)
    if source != paths.ready and content_digest(source) != content_digest(paths.ready):
        with replacing_folder(paths.ready) as draft:
            shutil.copytree(source, draft, copy_function=shutil.copyfile, dirs_exist_ok=True)
            for folder in draft.glob("**/"):  # The package's own folders may be read-only.
                folder.chmod(paths.folder.stat().st_mode)
