"""This module gathers the given marks, from which a reader starts and which a saved table keeps."""

from collections.abc import Iterator, Sequence
from typing import Any

from breastcad.report.views import CaseView, MarkCells, MarksFormat

NORMAL = "normal"


def given_rows(
    views: Sequence[CaseView[Any]], rows: Sequence[MarkCells], marks: MarksFormat
) -> Iterator[MarkCells]:
    """Yield a patient's rows of marks, given the `rows` that the user's table has for her.

    The marks on her cases come from the prepared cases, which also hold marks from masks and
    overlays. Her other rows come from the table: labels of whole breasts, and marks on images that
    were left out. A study that was read, but has no mark and no row, gets a `normal` row.
    """
    read = [view for view in views if view.case.was_read]
    for view in read:
        own = [row for row in rows if view.layout.is_named_by(row)]
        for mark in view.marks:
            place = [mark.at[name] for name in marks.place]
            same = (row for row in own if [row.get(name) for name in marks.place] == place)
            label = next((row["label"] for row in same), mark.label)
            yield {**view.layout.cells, **mark.at, "label": label}
    for row in rows:
        is_placed = row["label"] != NORMAL and (marks.shape == "box" or "view" in row)
        if not (is_placed and any(view.layout.is_named_by(row) for view in read)):
            yield row
    answered = {
        view.layout.cells["study"]
        for view in read
        if view.marks or any(map(view.layout.is_named_by, rows))
    }
    for study in sorted({view.layout.cells["study"] for view in read} - answered, key=str):
        yield {"patient": read[0].case.patient, "study": study, "label": NORMAL}
