"""This module writes `report.html`: each branch's summary, then the evidence, then the methods."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from breastcad.cohort.cohort import Cohort
from breastcad.report.page import Block, Heading, Page, Section
from breastcad.report.provenance import provenance


class Chapter(NamedTuple):
    """A Chapter is one branch's part of the report. Its `answer` goes into the summary."""

    title: str
    answer: Sequence[Block]
    sections: Sequence[Section]
    methods: Sequence[Block]
    cohort: Cohort[Any]
    verdict: Block | None = None
    """This says how a study compares with the ready model. It is shown at the top of the
    summary."""


def write_report(chapters: Sequence[Chapter], settings: Mapping[str, Any], path: Path) -> None:
    """Write the report at `path`. `settings` are those that `used_settings` returns."""
    title = "Findings on new patients" if settings.get("predict_with") else "Study report"
    answers: list[Block] = [chapter.verdict for chapter in chapters if chapter.verdict]
    methods: list[Block] = []
    for chapter in chapters:
        answers += [Heading(chapter.title), *chapter.answer]
        methods += [Heading(chapter.title), *chapter.methods]
    sections = [
        Section("Summary", answers),
        *(section for chapter in chapters for section in chapter.sections),
        Section("Methods", methods),
        provenance(settings, {chapter.title: chapter.cohort.digest for chapter in chapters}),
    ]
    Page(title, sections, any(chapter.cohort.phantoms for chapter in chapters)).write(path)
