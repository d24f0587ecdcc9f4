"""This module builds the cards that list the findings and marks beside a patient's images."""

from collections.abc import Iterator, Sequence
from math import inf, isnan
from typing import Any, NamedTuple

from breastcad.grouping import grouped
from breastcad.report.views import Annotation, CaseView, FindingRow, LesionRow
from breastcad.report.words import number


class Card(NamedTuple):
    """A Card describes one finding, or one given mark, on a patient's page."""

    anchor: str
    title: str
    case: int
    """This is the index of its case among the patient's views."""
    where: str
    annotation: Annotation
    score: float
    outcome: str
    """This says which mark a finding hits, or whether a mark was found. It is empty if unknown."""
    mark: int | None
    """This is the index of the given mark that the card describes, or that its finding hits."""

    @property
    def item(self) -> dict[str, Any]:
        """Return the values that the page's script needs."""
        drawn = {name: getattr(self.annotation, name) for name in DRAWN}
        return {"id": self.anchor, "case": self.case, "mark": self.mark, **drawn}


DRAWN = ("kind", "tag", "contours", "slice", "at", "label", "mass")


def cards_of(
    views: Sequence[CaseView[Any]], findings: Sequence[FindingRow], lesions: Sequence[LesionRow]
) -> list[Card]:
    """Return a patient's cards: the findings from the highest score down, and then the marks.

    The findings of one mass in several views are kept together.
    """
    found = sorted(_finding_cards(views, findings), key=_by_score)
    masses = grouped(found, _group).values()
    return [*(card for mass in masses for card in mass), *_mark_cards(views, lesions)]


def _where(view: CaseView[Any]) -> str:
    """Name the view. A scan needs no name here, since each has a list of its own."""
    return "" if view.layout.slice_numbers else view.layout.title


def _by_score(card: Card) -> float:
    return inf if isnan(card.score) else -card.score


def _group(card: Card) -> object:
    return card.anchor if card.annotation.mass is None else card.annotation.mass


def _finding_cards(views: Sequence[CaseView[Any]], rows: Sequence[FindingRow]) -> Iterator[Card]:
    for place, view in enumerate(views):
        for row in (row for row in rows if row.case == view.case.name):
            outcome = "In no mark" if row.mark_index is None else f"In mark {row.mark_index + 1}"
            yield Card(
                view.anchor("finding", row.rank),
                f"{'Finding' if row.above_threshold else 'Candidate'} {row.rank}",
                place,
                _where(view),
                view.annotate(row),
                row.score,
                outcome if view.case.was_read else "",
                row.mark_index,
            )


def _mark_cards(views: Sequence[CaseView[Any]], rows: Sequence[LesionRow]) -> Iterator[Card]:
    fates = {(row.case, row.mark_index): _fate(row) for row in rows}
    for place, view in enumerate(views):
        for index, mark in enumerate(view.marks):
            yield Card(
                view.anchor("mark", mark.number),
                f"Mark {mark.number}",
                place,
                _where(view),
                mark,
                float("nan"),
                fates.get((view.case.name, index), ""),
                index,
            )


def _fate(lesion: LesionRow) -> str:
    if lesion.found:
        return "Found"
    if isnan(lesion.score):
        return "Missed: no candidate reached it"
    return f"Missed: its best candidate scored {number(lesion.score)}"
