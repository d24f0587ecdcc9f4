"""This module turns IMAGES and `--marks`, of `predict` and `evaluate`, into input settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from breastcad.cohort.paths import Modality
from breastcad.errors import InputError
from breastcad.io.user_tables import MissingColumnError, read_table
from breastcad.mri.index.user_tables import is_table
from breastcad.settings.run import Settings, check

TABLE_OF_IMAGES: dict[Modality, str] = {"mri": "scans", "mammography": "pairs"}
MASS_COLUMNS = ("view", "radius", "x_min")
"""These columns occur in tables of mammography masses, and in no table of MRI marks."""


def modality_of_reference(images: Path, marks: Path) -> Modality:
    """Infer the modality from the columns of a table of images, or else from the marks.

    One column suffices, so that a table which lacks others is refused by its own reader.
    """
    if not images.is_dir() and has_column(images, "pre"):
        return "mri"
    if not images.is_dir() and has_column(images, "recent"):
        return "mammography"
    if not is_table(marks):
        return "mri"
    read_table(marks, ["patient"])  # A fault in the file is named before any missing column is.
    if has_column(marks, "start_slice"):
        return "mri"
    by_breast = has_column(marks, "laterality") and not has_column(marks, "mask")
    is_masses = by_breast or any(has_column(marks, column) for column in MASS_COLUMNS)
    return "mammography" if is_masses else "mri"


def given_section(settings: Mapping[str, Any], modality: Modality) -> dict[str, Any]:
    """Return one branch's section of a user's input settings. Refuse unknown or misplaced keys."""
    for key in settings:
        if key in type(getattr(Settings(), modality)).model_fields:
            raise InputError(f"{key} is a setting of one branch. Indent it below `{modality}:`.")
    check({key: value for key, value in settings.items() if key not in Settings.model_fields})
    section = settings.get(modality) or {}
    if not isinstance(section, Mapping):
        check({modality: section})
    return dict(section)


def input_settings(modality: Modality, images: Path, marks: Path | None) -> dict[str, str]:
    """Return the branch's settings that name `images` and `marks`, as absolute paths."""
    section = {"images" if images.is_dir() else TABLE_OF_IMAGES[modality]: str(images.absolute())}
    if marks and modality == "mammography":
        section["masses"] = str(marks.absolute())
    elif marks:
        are_boxes = is_table(marks) and not has_column(marks, "mask")
        section["boxes" if are_boxes else "masks"] = str(marks.absolute())
    return section


def check_output_folder(out: Path, images: Path) -> None:
    """Raise `InputError` if `out` cannot be a folder, or lies inside the folder of `images`."""
    if images.is_dir() and out.resolve().is_relative_to(images.resolve()):
        raise InputError(f"{out} lies inside {images}, which is never written to. Name another.")
    if any(folder.is_file() for folder in (out, *out.parents)):
        raise InputError(f"{out} is a file, or lies inside one. Name a new or empty folder.")


def has_column(table: Path, column: str) -> bool:
    """Return whether a table has the columns `patient` and `column`. Raise on any other fault."""
    try:
        read_table(table, ["patient", column])
    except MissingColumnError:
        return False
    return True
