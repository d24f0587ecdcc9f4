"""This module reads age and breast density from the `Description.xlsx` of a Zenodo data set."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from breastcad.errors import InputError
from breastcad.io.spreadsheets import read_sheets

DENSITIES = dict(zip("abcd1234", "abcdabcd", strict=True))
"""Before its fifth edition, BI-RADS numbered the density categories a to d from 1 to 4."""
HEADINGS = {
    "number": r"folder|case|patient|\b(id|no|number)\b|#",
    "age": r"\bage\b",
    "density": "dens",
}


class Described(NamedTuple):
    """This holds a woman's age in years and her BI-RADS density, where they are known."""

    age: int | None = None
    density: str = ""


def read_description(folder: Path) -> dict[str, Described]:
    """Return the age and density of each patient in the spreadsheets in `folder`.

    The normal and the suspicious cases each have a sheet, whose name or title says which it is.
    """
    women: dict[str, Described] = {}
    for path in sorted(folder.glob("[Dd]escription*.xlsx")):
        for name, lines in read_sheets(path):
            women |= dict(_women(name, lines))
        if not women:
            raise InputError(
                f"{path.name} has no sheet of normal or suspicious cases with their numbers, "
                "and a column of age or density."
            )
    return women


def _women(title: str, lines: Iterable[Sequence[str]]) -> Iterator[tuple[str, Described]]:
    columns: dict[str, int] = {}
    for cells in lines:
        if not columns:
            columns = _columns(cells)
            title += " " + " ".join(cells)
            continue
        group = re.search("normal|suspicious", title.lower())
        row = {name: "".join(cells[column : column + 1]) for name, column in columns.items()}
        age = re.fullmatch(r"(\d{2,3})(\.\d+)?", row.get("age", ""))
        density = re.search(r"\b[a-d1-4]\b", row.get("density", "").lower())
        if group and row["number"]:
            woman = Described(
                int(age[1]) if age else None, DENSITIES[density[0]] if density else ""
            )
            yield f"{group[0]}-{row['number']}", woman


def _columns(cells: Sequence[str]) -> dict[str, int]:
    """Return the column of each heading, however it is worded, or {} if the row is a title."""
    columns: dict[str, int] = {}
    for column, cell in enumerate(cells):
        words = cell.lower().replace("_", " ")
        if named := [name for name, pattern in HEADINGS.items() if re.search(pattern, words)]:
            columns.setdefault(named[-1], column)
    is_header = columns.keys() - {"number"} and sum(map(bool, cells)) > 1
    return {"number": 0} | columns if is_header else {}
