"""This module writes and reads a run's CSV files, and keeps text from acting as a formula."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, get_type_hints

from pydantic import TypeAdapter

from breastcad.io.files import replacing

if TYPE_CHECKING:
    import pandas as pd

FORMULA = re.compile(r"'*[=+\-@\t\r\n]")
TEXT_COLUMNS = ("patient", "study", "pair", "description", "reason", "experiment")
"""These columns are read as text even where they look like numbers, as the ID 007 does."""
EMPTY_CELLS = {str: "", float: nan}

TypedRow = TypeVar("TypedRow")


def guarded(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """Remove the apostrophe that `guarded` added, if it added one."""
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def write_rows(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]], guard: bool = True
) -> None:
    """Write the named columns of `rows`. None and NaN become empty cells.

    Without `guard`, text is written as it is. That is for cells copied from another result table.
    """
    as_cell = _cell if guard else lambda value: value
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(guarded, columns))
        writer.writerows([as_cell(row[column]) for column in columns] for row in rows)


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    """Write a data frame as `write_rows` would, without its index."""
    columns = [str(column) for column in frame.columns]
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    write_rows(path, columns, (dict(zip(columns, row, strict=True)) for row in cells))


def read_rows(path: Path, kind: type[TypedRow]) -> Iterator[TypedRow]:
    """Yield each row of a result table as a `kind`, a NamedTuple of the columns to read.

    A field without a default must have a column. An empty cell is "" in a `str` field, NaN in a
    `float` field, and None in any other.
    """
    empty = {name: EMPTY_CELLS.get(hint) for name, hint in get_type_hints(kind).items()}
    parse = TypeAdapter(kind).validate_python
    with path.open(encoding="utf-8", newline="") as file:
        for cells in csv.DictReader(file):
            yield parse({key: unguarded(cells[key]) or empty[key] for key in empty if key in cells})


def read_frame(path: Path, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Read a table that `write_rows` or `write_frame` wrote. An empty cell of text becomes "".

    `text_columns` are read as text, in addition to `TEXT_COLUMNS`.
    """
    import pandas as pd  # Most jobs only write, and need not wait for pandas to load.

    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys([*TEXT_COLUMNS, *text_columns], "str"),
        keep_default_na=False,
        na_values=[""],
    )
    for column in frame.columns[frame.dtypes == "str"]:
        frame[column] = frame[column].fillna("").map(unguarded).astype("str")
    return frame.rename(columns=unguarded)


def _cell(value: object) -> object:
    if isinstance(value, str):
        # The csv module leaves a lone carriage return unquoted, and it would start a new row.
        return guarded(value).replace("\r", "\n")
    return None if value != value else value
