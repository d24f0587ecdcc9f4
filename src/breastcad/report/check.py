"""This module writes `check.html`, which shows how an archive was read, before any training."""

from collections.abc import Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from breastcad.cohort.cohort import Cohort
from breastcad.cohort.paths import BranchPaths
from breastcad.grouping import grouped
from breastcad.io.result_tables import read_rows
from breastcad.report.notes import EXCLUDED, WARNINGS, notes_table
from breastcad.report.page import (
    Block,
    Caution,
    Cells,
    Gallery,
    Lead,
    Page,
    Section,
    Table,
    Tiles,
    count_tile,
)
from breastcad.report.pictures import Album, Picture
from breastcad.report.views import CaseView, Terms
from breastcad.report.words import counted

FILES_SHOWN = 3


class UnusedRow(NamedTuple):
    file: str
    reason: str


def write_check(
    paths: BranchPaths,
    terms: Terms,
    cohort: Cohort[Any],
    views: Iterable[CaseView[Any]],
    legend: str,
    further: Sequence[Section] = (),
) -> None:
    """Write a branch's `check.html` and its pictures.

    `legend` is the text that explains the overview pictures. `further` holds any sections that the
    branch adds.
    """
    paths.check_pictures.mkdir(exist_ok=True)
    album = Album(paths.check_pictures)
    flagged = {(note.patient, note.case) for note in cohort.warnings}
    marks: list[Picture] = []
    overviews: list[Picture] = []
    doubted: list[Picture] = []
    rows: list[Cells] = []
    for place, view in enumerate(views):
        close_ups = [
            view.close_up(mark, [], partial(album.add, f"{place}-{mark.tag}"))
            for mark in view.marks
        ]
        marks += close_ups
        overviews.append(view.overview(partial(album.add, str(place))))
        if (view.case.patient, view.case.name) in flagged:
            doubted.append(overviews[-1])
        rows.append(
            {"Patient": view.case.patient, terms.case.capitalize(): view.layout.title}
            | view.facts()
            | view.details()
            | {"Marks": len(view.marks) if view.case.was_read else None}
        )
    cases: list[Block] = [
        Table(f"Each {terms.case}", rows),
        Gallery("Overview", overviews, legend, wide=True),
        _unused(paths),
    ]
    first = _first_look(terms, cohort, Gallery("With a warning", doubted, legend, wide=True))
    sections = [
        Section("What to look at first", first),
        Section(
            "Marks", [Gallery("Each mark on its image", marks) if marks else "There are none."]
        ),
        *further,
        Section(f"{terms.case.capitalize()}s", cases),
    ]
    Page(f"{terms.title} input check", sections, cohort.phantoms).write(paths.check_page)


def _first_look(terms: Terms, cohort: Cohort[Any], flagged: Gallery) -> list[Block]:
    total = len(cohort.exclusions) + len(cohort.warnings)
    verdict: Block = Lead(
        f"{counted(total, 'thing')} to look at before training."
        if total
        else "The automatic checks found nothing wrong. Look through the pictures all the same."
    )
    if not cohort.used:
        verdict = Caution("No patient can be used. The tables on this page say why.")
    counts = {
        "patients found": len(cohort.found),
        "patients used": len(cohort.used),
        "patients excluded": cohort.excluded,
        **({"patients partly excluded": len(cohort.partly_used)} if cohort.partly_used else {}),
        f"{terms.case}s used": len(cohort.used_cases),
        f"{terms.lesion}s": sum(case.lesions for case in cohort.used_cases),
    }
    return [
        verdict,
        Tiles([count_tile(count, label) for label, count in counts.items()]),
        notes_table(EXCLUDED, cohort.exclusions, terms),
        notes_table(WARNINGS, cohort.warnings, terms),
        flagged,
    ]


def _unused(paths: BranchPaths) -> Table:
    rows: list[Cells] = [
        {
            "Reason": reason,
            "Files": len(files),
            "Such as": ", ".join(row.file for row in files[:FILES_SHOWN]),
        }
        for reason, files in grouped(
            read_rows(paths.unused, UnusedRow), attrgetter("reason")
        ).items()
    ]
    return Table("Files not used", rows, "index/unused.csv lists them all.")
