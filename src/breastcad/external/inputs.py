"""The settings that the arguments IMAGES and `--marks` of `predict` and `evaluate` stand for."""

from pathlib import Path

from breastcad.cohort.paths import Modality
from breastcad.errors import InputError
from breastcad.io.user_tables import read_table
from breastcad.mri.index.user_tables import is_table

TABLE_OF_IMAGES: dict[Modality, str] = {"mri": "scans", "mammography": "pairs"}


def modality_of_marks(marks: Path) -> Modality:
    if not is_table(marks):
        return "mri"
    read_table(marks, ["patient"])  # A fault in the file is named before any missing column is.
    if has_column(marks, "start_slice"):
        return "mri"
    by_breast = has_column(marks, "laterality") and not has_column(marks, "mask")
    return "mammography" if by_breast or has_column(marks, "view") else "mri"


def input_settings(modality: Modality, images: Path, marks: Path | None) -> dict[str, str]:
    section = {"images" if images.is_dir() else TABLE_OF_IMAGES[modality]: str(images.absolute())}
    if marks and modality == "mammography":
        section["masses"] = str(marks.absolute())
    elif marks:
        are_boxes = is_table(marks) and not has_column(marks, "mask")
        section["boxes" if are_boxes else "masks"] = str(marks.absolute())
    return section


def has_column(table: Path, column: str) -> bool:
    """Whoever reads the table says what else is wrong with it."""
    try:
        read_table(table, ["patient", column])
    except InputError:
        return False
    return True
