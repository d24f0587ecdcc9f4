"""This module reads the cells of an xlsx workbook, or of a CSV file in any common dialect."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

from breastcad.errors import InputError
from breastcad.io.result_tables import unguarded

MAX_COLUMNS = 1_000

ENCODINGS = ["utf-8", "windows-1252"]
"""These encodings are tried in this order, unless the file starts with a byte order mark."""
PADDING = " \t\r\n\v\f\u00a0\u2009\u200b\u202f\u3000\ufeff"
"""These invisible characters, which pasting and exporting leave, are stripped from each cell."""


class Limits(NamedTuple):
    """Limits caps a table's size (uncompressed, for a workbook), filled rows and filled cells."""

    megabytes: int = 20
    rows: int = 200_000
    cells: int = 2_000_000


USUAL_LIMITS = Limits()


class Sheet(NamedTuple):
    """A Sheet is one sheet of a workbook, or the text of a file split at one possible delimiter."""

    name: str
    lines: Iterator[Sequence[str]]
    decimal_mark: str
    hidden: bool = False


class QuoteError(InputError):
    """This error means that a stray quotation mark would join several rows into one cell."""


def read_sheets(path: Path) -> list[tuple[str, list[list[str]]]]:
    """Return each visible sheet's name and filled rows, for a workbook with unknown headings."""
    with readable(path):
        return [
            (sheet.name, [cells for _, cells in filled_lines(path, sheet)])
            for sheet in sheets(path)
            if not sheet.hidden
        ]


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn errors in reading the table `path` into `InputError`, and silence library warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (OSError, KeyError, csv.Error, zipfile.BadZipFile, zlib.error, ParseError) as error:
        raise InputError(f"{path} cannot be read as a table: {error}.") from error


def filled_lines(
    path: Path, grid: Sheet, limits: Limits = USUAL_LIMITS
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number (from 1) and the stripped cells of each row that is not empty.

    Raise `InputError` as soon as the sheet passes one of the limits.
    """
    cells_left = limits.cells
    filled = ((line, cells) for line, cells in enumerate(grid.lines, start=1) if any(cells))
    for count, (line, cells) in enumerate(filled):
        cells_left -= len(cells) - cells.count("")
        if count > limits.rows or cells_left < 0 or any(cells[MAX_COLUMNS:]):
            raise InputError(
                f"{path.name} passes the limit of {limits.rows:,} rows, {MAX_COLUMNS:,} columns "
                f"or {limits.cells:,} filled cells, at row {line}."
            )
        if any(tidy := _tidy(cells[:MAX_COLUMNS])):
            yield line, tidy


def _tidy(cells: Sequence[str]) -> list[str]:
    if (line := "".join(cells)).isascii() and "'" not in line:
        return [cell.strip(PADDING) for cell in cells]
    return [unguarded(unicodedata.normalize("NFC", cell).strip(PADDING)) for cell in cells]


def _refuse_oversize(path: Path, size: int, limits: Limits) -> None:
    if size > limits.megabytes * 10**6:
        raise InputError(f"{path.name} holds more than the limit of {limits.megabytes} MB.")


def dialects(path: Path, limits: Limits) -> Iterator[Sheet]:
    """Yield a text file as one Sheet for each delimiter: comma, semicolon, tab and vertical bar."""
    from bs4 import UnicodeDammit

    _refuse_oversize(path, path.stat().st_size, limits)
    text = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS).unicode_markup or ""
    lines = list(io.StringIO(text.replace("\0", "") + "\n", newline=""))
    for delimiter, decimal_mark in {",": ".", ";": "", "\t": ".", "|": "."}.items():
        yield Sheet(path.name, _records(path, lines, delimiter), decimal_mark)


def _records(path: Path, lines: Sequence[str], delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start, row = 0, 1
    try:
        for cells in reader:
            if reader.line_num > start + 1:
                _check_quotes(lines[start : reader.line_num], cells, delimiter, lines[start - 1])
            yield cells
            start, row = reader.line_num, row + 1
    except csv.Error as error:
        raise QuoteError(
            f'{path.name}, row {row} has a quotation mark (") that is not closed in its cell, so '
            "later rows would be lost. Remove it, or write out what a ditto mark stands for."
        ) from error


def _check_quotes(record: Sequence[str], cells: Sequence[str], delimiter: str, above: str) -> None:
    """Raise `csv.Error` unless a record of several lines is a row with line breaks in its cells.

    Two stray quotes make valid CSV, in which one cell holds the delimiters of the rows between. So
    a cell with a line break is refused if it has as many delimiters as the rest of a row needs. A
    delimiter before a space is taken for prose, unless the line `above` is padded in that way too.
    """
    next(csv.reader(record, delimiter=delimiter, skipinitialspace=True, strict=True))
    spaced = f"{delimiter} "
    is_padded = 2 * above.count(spaced) > above.count(delimiter)
    for column, cell in enumerate(cells):
        in_prose = 0 if is_padded else cell.count(spaced)
        in_a_row = max(column, len(cells) - 1 - column, 1)
        if re.search("[\r\n]", cell) and cell.count(delimiter) - in_prose >= in_a_row:
            raise csv.Error


def sheets(path: Path, limits: Limits = USUAL_LIMITS) -> Iterator[Sheet]:
    """Yield each sheet of an xlsx workbook, hidden ones included, with its cells as text."""
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        _refuse_oversize(path, sum(part.file_size for part in archive.infolist()), limits)
        if not {"[Content_Types].xml", "xl/workbook.xml"} <= set(archive.namelist()):
            raise InputError(f"{path.name} is not an xlsx workbook. Save it as xlsx or CSV.")
    for sheet in load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True):
        # A stray format can stretch a sheet's stated size to a billion cells.
        sheet.reset_dimensions()
        lines = ([_cell_text(cell) for cell in row] for row in sheet.iter_rows())
        yield Sheet(sheet.title, lines, ".", hidden=sheet.sheet_state != "visible")


def _cell_text(cell: Any) -> str:
    """Return a cell's text with its leading zeros: the ID 007 may be a 7 formatted as 000."""
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)
