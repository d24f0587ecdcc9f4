"""This module tabulates exclusions and warnings, for both the input check and the report."""

from collections.abc import Mapping, Sequence

from breastcad.cohort.case import Note
from breastcad.report.page import Cells, Link, Table
from breastcad.report.views import Terms

EXCLUDED, WARNINGS = "Excluded", "Warnings"


def notes_table(
    title: str, notes: Sequence[Note], terms: Terms, links: Mapping[str, Link] | None = None
) -> Table:
    """Return a table with a row for each note. `links` maps patients to their pages, if any."""
    cases = [terms.case_of(note) for note in notes]
    heading = [terms.case.capitalize()] if any(cases) else []
    rows: list[Cells] = [
        {
            "Patient": (links or {}).get(note.patient, note.patient or "(The input)"),
            **dict.fromkeys(heading, case),
            "Reason": note.reason,
        }
        for note, case in zip(notes, cases, strict=True)
    ]
    return Table(title, rows)
