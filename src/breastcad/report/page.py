"""This module describes a page as plain values, and renders those as HTML."""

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
    """A Table's rows each map a column heading to a cell. A table without rows is left out."""

    title: str
    rows: Sequence[Mapping[str, Cell]]
    note: str = ""
    folded: bool = False
    anchor: str = ""


class Tile(NamedTuple):
    """A Tile shows one headline figure with its label."""

    figure: Measure
    label: str


def count_tile(count: int, label: str) -> Tile:
    """Return a tile with a count. For a count of 1, the label's first plural becomes singular."""
    return Tile(Measure(number(count)), re.sub(r"s\b", "", label, count=1) if count == 1 else label)


class Tiles(NamedTuple):
    tiles: Sequence[Tile]


class Chart(NamedTuple):
    """A Chart is a titled figure, whose `source` is the URL of its image."""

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
    """A Lead is a paragraph that states the main result."""

    text: str


class Caution(NamedTuple):
    """A Caution is a paragraph that is shown as a warning."""

    text: str


class Linked(NamedTuple):
    """A Linked is a paragraph that ends in a link."""

    text: str
    link: Link


class Heading(NamedTuple):
    text: str


class Listing(NamedTuple):
    """A Listing is a titled block of preformatted text."""

    title: str
    text: str


class WorklistEntry(NamedTuple):
    """A WorklistEntry is one patient's row in the worklist."""

    name: str
    """This is the name of the patient's page, without its suffix."""
    key: str
    """The browser stores the reader's work on the patient under this key."""
    cases: Sequence[Mapping[str, object]]
    """These hold, for each case, its identity in the table of marks and the shape of its image."""
    given: Sequence[Mapping[str, object]]
    """These are the patient's rows in the table of marks that the run was given."""
    cells: Cells
    tags: Sequence[str]
    """These name the worklist's filters that the patient passes."""

    @property
    def data(self) -> list[object]:
        """Return the values from which the page's script builds the row."""
        cells = list(map(_worklist_cell, self.cells.values()))
        return [self.name, self.key, self.cases, self.given, cells, self.tags]


def _worklist_cell(cell: Cell) -> list[object]:
    """Return a cell's sort value, then its text if that differs, and then any URL."""
    match cell:
        case Link(text, href):
            return [text, text, href]
        case str(text) | Measure(text):
            return [text]
    return [None if cell is None or isnan(cell) else cell, number(cell)]


class Worklist(NamedTuple):
    """A Worklist is the interactive table of one branch's patients, with links to their pages."""

    anchor: str
    run: str
    """The browser stores the list's order under this fingerprint of its patients."""
    marks_format: object
    entries: Sequence[WorklistEntry]
    others: Sequence[Mapping[str, object]] = ()
    """These are the given table's rows for patients who have no page. A saved table keeps them."""
    note: str = ""
    store: str = ""
    """This is the URL of the page through which, in Firefox, the pages share the reader's work."""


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
    """This is true if any of the page's images are synthetic."""

    def write(self, path: Path) -> None:
        write_page(path, "page.html", **self._asdict())


def write_page(path: Path, template: str, **values: Any) -> None:
    """Render a Jinja template with `values`, and replace the file at `path` with the result."""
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
