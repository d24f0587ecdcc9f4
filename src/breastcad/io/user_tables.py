"""This module reads users' tables as rows, with errors that name the file, row and column."""

import logging
import math
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain, count, islice
from pathlib import Path
from typing import TypeVar

from breastcad.errors import InputError
from breastcad.io.spreadsheets import (
    USUAL_LIMITS,
    Limits,
    QuoteError,
    Sheet,
    dialects,
    filled_lines,
    readable,
    sheets,
)

MAX_TITLE_ROWS = 50
TOTAL_TOLERANCE = 1e-3
"""A total in a table may differ from the exact one by this fraction, through rounding."""

MEANS_EMPTY = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")
"""R, spreadsheets and databases write these for an empty cell."""
ALIASES = {"patientid": "patient"}
FALLBACK_HEADINGS = {"study": ("studyinstanceuid", "studyuid"), "label": ("pathology",)}
"""If a table lacks one of these columns, a column with one of the other headings serves for it."""
DITTO_MARKS = frozenset(['"', "''", "”", "“", "„", "″", "〃", "-//-", "ditto"])
SUMMARY = re.compile(r"(grand |sub-?)?totals?|sum|mean|average|count|n ?= ?\d+", re.IGNORECASE)
SURNAMES = ("sum", "mean", "count")
"""These labels of a row of totals are also people's names, so they may be a patient's ID."""
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE](-\d{1,3}|\+?\d{1,2}))?")
GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")

Choice = TypeVar("Choice", bound=str)
Warn = Callable[[str], object]

log = logging.getLogger(__name__)


class MissingColumnError(InputError):
    """This error means that no header in a table names all the columns that are needed."""


@dataclass(frozen=True, slots=True)
class TableRow:
    """A TableRow is one row of a user's table. Its errors name the file, the row and the column."""

    path: Path
    line: int
    cells: Mapping[str, str]
    """The filled cells are keyed by the names asked for or, in other columns, by their headings."""
    decimal_mark: str
    """This is the decimal mark that the file's format implies. It is "" with semicolons."""
    headings: Mapping[str, str]
    """This maps every column's name, in order, to its heading as typed, which may be empty."""

    def __str__(self) -> str:
        return f"{self.path.name}, row {self.line}"

    def __getitem__(self, column: str) -> str:
        """Return the cell's text, or "" if the cell or its column is missing.

        A word such as NA also counts as missing, except as a patient's ID.
        """
        text = self.cells.get(column, "")
        return "" if text in MEANS_EMPTY and column != "patient" else text

    def error(self, column: str, complaint: str) -> InputError:
        """Return an error that quotes the cell and goes on with `complaint`."""
        return InputError(f"{self}: {column} is {self[column]!r}, {complaint}.")

    def text(self, column: str) -> str:
        """Return the cell's text, or raise `InputError` if it is empty."""
        if not self[column]:
            raise InputError(f"{self}: {column} is empty. Fill it in, or remove the row.")
        return self[column]

    def number(self, column: str) -> float:
        """Parse a number with a decimal point or comma. Refuse an ambiguous one, such as 1,234."""
        text = self.text(column).replace("−", "-")
        if not NUMBER.fullmatch(text):
            raise self.error(column, "which is not a plain number such as 1234.5")
        grouped = GROUPED_THOUSANDS.fullmatch(text)
        if grouped and grouped[1] != self.decimal_mark:
            raise self.error(column, "which may be thousands or a fraction. Write 1234 or 1.2340")
        return float(text.replace(",", "."))

    def integer(self, column: str) -> int:
        if not (number := self.number(column)).is_integer():
            raise self.error(column, "which is not a whole number")
        return int(number)

    def choice(self, column: str, choices: Sequence[Choice]) -> Choice:
        """Return the one of `choices` that the cell spells, in any letter case."""
        for choice in choices:
            if choice.casefold() == self.text(column).casefold():
                return choice
        raise self.error(column, f"but must be one of {', '.join(choices)}")


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    warn: Warn = log.info,
    limits: Limits = USUAL_LIMITS,
) -> list[TableRow]:
    """Return the rows below the first header that names every `required` column.

    Names match whatever their case, spacing and punctuation. Title rows, empty rows and repeats
    of the header are skipped. Every visible sheet of a workbook that has the header is read.
    `warn` is given a sentence for each hidden sheet and totals row that is skipped.
    """
    with readable(path):
        return _read_rows(path, required, optional, warn, limits)


def loose_id(patient: str) -> str:
    """Return an ID without case, punctuation, leading zeros or a final ".0", for loose matching."""
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", patient.casefold().removesuffix(".0"))


def refuse_altered_ids(rows: Sequence[TableRow], patients: Collection[str]) -> None:
    """Refuse an ID that differs from one of `patients` only by leading zeros or letter case.

    Only patients who have no row of their own are considered. Spreadsheets make both changes
    unasked, and matching the IDs anyway could give a patient another's marks.
    """
    written = {row["patient"] for row in rows}
    rowless = {patient.casefold().lstrip("0"): patient for patient in set(patients) - written}
    for row in rows:
        meant = rowless.get(row["patient"].casefold().lstrip("0"))
        if meant and row["patient"] not in patients:
            raise row.error(
                "patient",
                f"but the images have {meant!r}. Spell it so, in a column formatted as text: "
                "a spreadsheet may drop leading zeros or change letter case",
            )


def _read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str], warn: Warn, limits: Limits
) -> list[TableRow]:
    is_workbook = zipfile.is_zipfile(path)
    missing, wanted = list(required), [*required, *optional]
    tables, hints = [], []
    for sheet in (sheets if is_workbook else dialects)(path, limits):
        lines = filled_lines(path, sheet, limits)
        try:
            header, lacking = _find_header(lines, required)
        except QuoteError as error:  # Another delimiter may be the right one.
            hints.append(str(error))
            continue
        if lacking:
            missing = min(missing, lacking, key=len)
        elif sheet.hidden:
            hints.append(f"The sheet {sheet.name!r} of {path.name} is hidden, so it is not read.")
            warn(f"{hints[-1]} Unhide it if its rows should count.")
        else:
            rows = list(_body(path, sheet, lines, header, wanted))
            tables.append(_without_totals(rows, required[0], warn))
            if not is_workbook:
                break
    if not tables:
        needs = f"It needs a header row with {', '.join(required)}, in a CSV or xlsx file."
        raise MissingColumnError(
            " ".join([f"{path.name} has no column {', '.join(missing)}.", needs, *hints[:1]])
        )
    return [row for table in tables for row in table]


def _find_header(
    lines: Iterator[tuple[int, list[str]]], required: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return the header and [], or else [] and the columns that the closest row lacks."""
    missing = list(required)
    for _, cells in islice(lines, MAX_TITLE_ROWS):
        keys = {_key(name) for name in cells}
        keys |= {key for key, others in FALLBACK_HEADINGS.items() if not keys.isdisjoint(others)}
        missing = min(missing, [name for name in required if _key(name) not in keys], key=len)
        if not missing:
            return cells, []
    return [], missing


def _body(
    path: Path,
    sheet: Sheet,
    lines: Iterable[tuple[int, list[str]]],
    header: list[str],
    wanted: Sequence[str],
) -> Iterator[TableRow]:
    headings = dict(zip(_name_columns(path, header, wanted), header, strict=True))
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise InputError(
                f"{path.name}, row {line} has more cells than the header. "
                "Put quotes around a cell that holds a comma."
            )
        if cells == header:
            continue
        filled = {name: cell for name, cell in zip(headings, cells, strict=False) if cell}
        row = TableRow(path, line, filled, sheet.decimal_mark, headings)
        for column in () if DITTO_MARKS.isdisjoint(cells) else wanted:
            if filled.get(column) in DITTO_MARKS:
                raise row.error(column, "which is a ditto mark. Write the value out")
        yield row


def _without_totals(rows: Sequence[TableRow], id_column: str, warn: Warn) -> list[TableRow]:
    """Return the rows that are not totals, and `warn` of each other one. The first always stays."""
    kept = list(rows[:1])
    for row in rows[1:]:
        label = row[id_column] or next(iter(row.cells.values()))
        if row[id_column].casefold() in SURNAMES:
            is_totals = _summarises(row, kept, id_column)
        else:
            is_labelled = bool(SUMMARY.fullmatch(label.rstrip(": ")))
            is_totals = is_labelled or (row is rows[-1] and _sums(row, rows[:-1], id_column))
        if is_totals:
            message = f"{row} is a row of totals, so it is not read."
            if row[id_column].isalpha():
                message += f" If {label} is a patient's ID, move her row to the top."
            warn(message)
        else:
            kept.append(row)
    return kept


def _summarises(row: TableRow, above: Sequence[TableRow], id_column: str) -> bool:
    """Return whether a row has cells beside its ID, and each is a total of the column above it."""
    columns = [column for column in row.cells if column != id_column and row[column]]
    return (
        len(above) > 1
        and bool(columns)
        and all(_is_total(row[column], (each[column] for each in above)) for column in columns)
    )


def _is_total(cell: str, column: Iterable[str]) -> bool:
    """Return whether `cell` is the sum, mean or count of `column`, to the digits that it shows."""
    if not NUMBER.fullmatch(cell):
        return False
    filled = [each for each in column if each]
    total, decimals = sum(map(_value, filled)), len(cell.replace(",", ".").partition(".")[2])
    return any(
        math.isclose(_value(cell), expected, rel_tol=TOTAL_TOLERANCE, abs_tol=0.5 * 0.1**decimals)
        for expected in (total, total / max(len(filled), 1), len(filled))
    )


def _sums(row: TableRow, above: Sequence[TableRow], id_column: str) -> bool:
    """Return whether a row has no ID like the others', and holds the sums of the rows above."""
    numbered = [bool(re.search(r"\d", each[id_column])) for each in (row, *above)]
    if len(above) < 2 or (row[id_column] and (numbered[0] or not all(numbered[1:]))):
        return False
    totals = {column: _value(cell) for column, cell in row.cells.items() if _value(cell)}
    return bool(totals) and all(
        math.isclose(total, sum(_value(each[column]) for each in above), rel_tol=TOTAL_TOLERANCE)
        for column, total in totals.items()
    )


def _value(cell: str) -> float:
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else 0.0


def _name_columns(path: Path, header: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Return a distinct name for each column, which is the `wanted` name if it matches one."""
    known = {_key(name): name for name in wanted}
    columns = [known.get(_key(name), name) for name in header]
    others = {_key(name): name for name in columns if name not in wanted}
    for key, name in known.items():
        if columns.count(name) > 1:
            raise InputError(f"{path.name} has the column {name} twice. Remove one.")
        if name in columns:
            continue
        if fallbacks := [others[each] for each in FALLBACK_HEADINGS.get(key, ()) if each in others]:
            columns[columns.index(fallbacks[0])] = name
        elif near := get_close_matches(key, others, n=1, cutoff=0.85):
            raise InputError(f"{path.name} has a column {others[near[0]]!r}. Did you mean {name}?")
    distinct: dict[str, None] = {}
    for name in columns:
        names = chain([name], (f"{name} ({number})" for number in count(2)))
        distinct[next(each for each in names if each not in distinct)] = None
    return list(distinct)


def _key(name: str) -> str:
    key = re.sub(r"[\W_]", "", name.casefold())
    return ALIASES.get(key, key)
