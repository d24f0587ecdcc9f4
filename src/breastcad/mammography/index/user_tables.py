"""This module reads the user's tables of pairs and of masses, and lists all the input files."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from breastcad.errors import InputError
from breastcad.io.files import File, list_files
from breastcad.io.user_tables import TableRow, Warn, read_table
from breastcad.mammography.index.manifest import (
    LARGEST_PIXEL_MM,
    SMALLEST_PIXEL_MM,
    BoxMark,
    CircleMark,
    ImageSource,
    Label,
    Laterality,
    MaskMark,
    ViewKey,
)
from breastcad.settings.mammography_input import MammographyInput

KEY_COLUMNS = ("patient", "laterality", "view")
CIRCLE_COLUMNS = ("x", "y", "radius")
BOX_COLUMNS = ("x_min", "y_min", "x_max", "y_max")
PLACE_COLUMNS = (*CIRCLE_COLUMNS, *BOX_COLUMNS, "mask")
LABELS: dict[str, Label | None] = {
    "benign": "benign",
    "suspicious": "suspicious",
    "malignant": "suspicious",
    "normal": None,
}
IMAGE_SUFFIX = re.compile(r"\.(dcm|dicom|png|jpe?g|tiff?|pgm)$", re.IGNORECASE)
NOT_A_PRIOR = re.compile(r"mask|roi|seg|overlay|crop|annot|label|thumb", re.IGNORECASE)
"""These headings belong to columns of other images that a table of pairs may list."""

log = logging.getLogger(__name__)


class PairRow(NamedTuple):
    """A PairRow is one row of the table of pairs or of pairings."""

    row: TableRow
    key: ViewKey
    recent: ImageSource | None
    """A row with no recent image leaves its pair out."""
    prior: ImageSource | None


class BreastLabel(NamedTuple):
    """A BreastLabel is the diagnosis of a whole breast, from a row with no view and no mark."""

    laterality: Laterality
    label: Label | None
    """The label is None if the breast is normal."""


class MassRow(NamedTuple):
    """A MassRow is one row of the table of masses."""

    row: TableRow
    key: ViewKey | None
    mark: CircleMark | BoxMark | MaskMark | None
    """Both `key` and `mark` are None if the row is labelled normal, or labels a whole breast."""
    study: str
    breast: BreastLabel | None = None

    @property
    def patient(self) -> str:
        return self.row["patient"]


def list_inputs(settings: MammographyInput) -> Iterator[File]:
    """Yield the files in the image tree and those that the tables name, to detect any change."""
    if settings.images:
        yield from list_files(settings.images)
    for pair in [*read_pair_table(settings.pairs), *read_pair_table(settings.pairings)]:
        yield from (source.file for source in (pair.recent, pair.prior) if source)
    for mass in read_mass_table(settings.masses):
        if isinstance(mass.mark, MaskMark):
            yield mass.mark.source.file


def read_pair_table(path: Path | None, warn: Warn = log.info) -> list[PairRow]:
    """Read a table of pairs or of pairings. Drop repeated rows, and refuse conflicting ones."""
    required, optional = (*KEY_COLUMNS, "recent"), ("prior", "pixel_mm", "prior_pixel_mm")
    pairs: dict[ViewKey, PairRow] = {}
    rows = read_table(path, required, optional, warn) if path else []
    _refuse_misnamed_priors(rows, [*required, *optional])
    for row in rows:
        pixel_mm = _pixel_size(row, "pixel_mm")
        prior = _source(row, "prior", _pixel_size(row, "prior_pixel_mm") or pixel_mm)
        pair = PairRow(row, view_key(row), _source(row, "recent", pixel_mm), prior)
        first = pairs.setdefault(pair.key, pair)
        if (first.recent, first.prior) != (pair.recent, pair.prior):
            raise InputError(
                f"{row} is for {' '.join(pair.key)}, as row {first.row.line} is. Keep one."
            )
    return list(pairs.values())


def _refuse_misnamed_priors(rows: Sequence[TableRow], known: Sequence[str]) -> None:
    """Refuse a table that has no column `prior`, but another that seems to hold the priors."""
    for row in (row for row in rows if "prior" not in row.headings):
        for column, cell in row.cells.items():
            if column in known or NOT_A_PRIOR.search(column):
                continue
            is_image = IMAGE_SUFFIX.search(cell) or os.path.isfile(row.path.parent / cell)  # noqa: PTH113
            if is_image and not row["recent"].endswith(cell):
                raise InputError(
                    f"{row.path.name} has images in the column {column!r}, and no column prior. "
                    "Rename it to prior if they are the priors. If not, add an empty column prior."
                )


def read_mass_table(path: Path | None, warn: Warn = log.info) -> list[MassRow]:
    """Read the table of masses, whose rows are marks, labels of whole breasts, or normal women.

    A `normal` row applies to the whole woman, unless the table gives any whole breast a benign or
    suspicious label. In that case a `normal` row with a side and no view applies to that breast.
    """
    optional = ("view", *PLACE_COLUMNS, "segment", "study")
    rows = read_table(path, ("patient", "laterality", "label"), optional, warn) if path else []
    masses = [_mass(row) for row in rows]
    if any(mass.breast for mass in masses):
        masses = [_with_normal_breast(mass) for mass in masses]
        _refuse_contradictions(masses)
    return masses


def _mass(row: TableRow) -> MassRow:
    row.text("patient")
    label = LABELS[row.choice("label", list(LABELS))]
    has_place = any(row[column] for column in PLACE_COLUMNS)
    if not label:
        if has_place:
            raise row.error("label", "but the row has a mark. Label it benign or suspicious")
        return MassRow(row, None, None, row["study"])
    if not has_place and not row["view"]:
        return MassRow(row, None, None, row["study"], BreastLabel(_laterality(row), label))
    if "view" not in row.headings:
        raise InputError(f"{row.path.name} has no column view, which the mark in {row} needs.")
    return MassRow(row, view_key(row), _mark(row, label), row["study"])


def _with_normal_breast(mass: MassRow) -> MassRow:
    if mass.mark or mass.breast or mass.row["view"] or not mass.row["laterality"]:
        return mass
    return mass._replace(breast=BreastLabel(_laterality(mass.row), None))


def _refuse_contradictions(masses: Sequence[MassRow]) -> None:
    normal = {
        (mass.patient, mass.study, mass.breast.laterality): mass.row
        for mass in masses
        if mass.breast and not mass.breast.label
    }
    for mass in (mass for mass in masses if mass.mark or (mass.breast and mass.breast.label)):
        if other := normal.get((mass.patient, mass.study, _laterality(mass.row))):
            raise InputError(
                f"{mass.row} gives a lesion to a breast of {mass.patient} that row {other.line} "
                "calls normal. Remove the wrong row."
            )


def _mark(row: TableRow, label: Label) -> CircleMark | BoxMark | MaskMark:
    if mask := _source(row, "mask"):
        return MaskMark(label=label, source=mask, segment=row["segment"])
    if not row["radius"] and any(row[column] for column in BOX_COLUMNS):
        box = {column: row.number(column) for column in BOX_COLUMNS}
        for axis in "xy":
            if box[f"{axis}_max"] < box[f"{axis}_min"]:
                raise row.error(f"{axis}_max", f"which is less than {axis}_min. Swap them")
        return BoxMark(label=label, **box)
    if not any(row[column] for column in CIRCLE_COLUMNS):
        raise InputError(
            f"{row} has a {label} mass, but neither x, y and radius nor a mask, nor a box of "
            f"{', '.join(BOX_COLUMNS)}. To label the whole breast, leave its view empty."
        )
    x, y, radius = (row.number(column) for column in CIRCLE_COLUMNS)
    if radius < 1:
        raise row.error("radius", "but must be at least 1 pixel")
    return CircleMark(label=label, x=x, y=y, radius=radius)


def view_key(row: TableRow) -> ViewKey:
    """Return the view that a row names. Raise InputError if a cell is empty or not valid."""
    laterality = _laterality(row)
    return ViewKey(row.text("patient"), laterality, row.choice("view", ("CC", "MLO")))


def _laterality(row: TableRow) -> Laterality:
    return "L" if row.choice("laterality", ("L", "R", "left", "right")) in ("L", "left") else "R"


def _pixel_size(row: TableRow, column: str) -> float | None:
    if not row[column]:
        return None
    if not SMALLEST_PIXEL_MM <= (size := row.number(column)) <= LARGEST_PIXEL_MM:
        raise row.error(column, f"but must be from {SMALLEST_PIXEL_MM} to {LARGEST_PIXEL_MM:g} mm")
    return size


def _source(row: TableRow, column: str, pixel_mm: float | None = None) -> ImageSource | None:
    if not (name := row[column].replace("\\", "/")):
        return None
    file = File.at(os.path.realpath(row.path.parent / name))
    return ImageSource(file=file, name=name, pixel_mm=pixel_mm)
