"""A page as plain values, and the one function that turns it into HTML."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from math import isnan
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from breastcad import __version__
from breastcad.io.files import replacing
from breastcad.report.pictures import MEANINGS, Picture, legend
from breastcad.report.words import Measure, number


class Link(NamedTuple):
    text: str
    href: str


Cell = str | float | Link | Measure | None
Cells = dict[str, Cell]


class Table(NamedTuple):
    """Each row maps a heading to its cell. A table without rows is left out."""

    title: str
    rows: Sequence[Mapping[str, Cell]]
    note: str = ""
    folded: bool = False
    anchor: str = ""


class Tile(NamedTuple):
    figure: Measure
    label: str


def count_tile(count: int, label: str) -> Tile:
    """Return a tile with a count. For a count of 1, the label's first plural becomes singular."""
    return Tile(Measure(number(count)), re.sub(r"s\b", "", label, count=1) if count == 1 else label)


class Tiles(NamedTuple):
    tiles: Sequence[Tile]


class Chart(NamedTuple):
    source: str
    title: str
    note: str = ""


class Charts(NamedTuple):
    charts: Sequence[Chart]


class Gallery(NamedTuple):
    """A gallery without pictures is left out."""

    title: str
    pictures: Sequence[Picture]
    note: str = ""
    wide: bool = False


class Lead(NamedTuple):
    """A paragraph that gives the answer."""

    text: str


class Caution(NamedTuple):
    text: str


class Linked(NamedTuple):
    """A paragraph that ends in a link."""

    text: str
    link: Link


class Heading(NamedTuple):
    text: str


class Listing(NamedTuple):
    title: str
    text: str


class WorklistEntry(NamedTuple):
    name: str
    """Of her page."""
    key: str
    """Under which the browser keeps the reader's work on her."""
    cases: Sequence[Mapping[str, object]]
    """For each of her cases, what names it in the table of marks and bounds its marks."""
    given: Sequence[Mapping[str, object]]
    """Her rows in the table of marks that the run was given."""
    cells: Cells
    tags: Sequence[str]
    """The filters that she passes."""

    @property
    def data(self) -> list[object]:
        """What the page's script makes her row from."""
        cells = list(map(_worklist_cell, self.cells.values()))
        return [self.name, self.key, self.cases, self.given, cells, self.tags]


def _worklist_cell(cell: Cell) -> list[object]:
    """Return the value to sort by, the text and any address."""
    match cell:
        case Link(text, href):
            return [text, text, href]
        case str(text) | Measure(text):
            return [text]
    return [None if cell is None or isnan(cell) else cell, number(cell)]


class Worklist(NamedTuple):
    anchor: str
    run: str
    """A fingerprint of its patients, under which the browser keeps its order."""
    marks_format: object
    entries: Sequence[WorklistEntry]
    others: Sequence[Mapping[str, object]] = ()
    """The given table's rows of patients who have no page. Saving keeps them."""
    note: str = ""
    store: str = ""
    """The address of the page through which Firefox shares the readings."""


Paragraph = str | Lead | Caution | Linked | Heading
Block = Paragraph | Table | Tiles | Charts | Gallery | Worklist | Listing
"""A string is a paragraph. Whatever a block holds is shown as text, never as markup."""


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


class Page(NamedTuple):
    title: str
    sections: Sequence[Section]
    phantoms: bool
    """Whether any of its images are generated."""

    def write(self, path: Path) -> None:
        write_page(path, "page.html", **self._asdict())


def write_page(path: Path, template: str, **values: Any) -> None:
    with replacing(path) as draft:
        # A file's name need not be UTF-8, and a reason may quote it.
        draft.write_text(render(template, **values), "utf-8", errors="backslashreplace")


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("breastcad.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"version": __version__, "meanings": MEANINGS}
    environment.filters |= {
        "flat": chain.from_iterable,
        "kind": lambda value: type(value).__name__,
        "legend": legend,
        "number": number,
    }
    environment.policies["json.dumps_kwargs"] = {"default": vars, "separators": (",", ":")}
    return environment
