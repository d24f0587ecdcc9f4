"""This module attaches the table of masses to the pairs, and reports rows that match no pair."""

from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path

from breastcad.grouping import grouped
from breastcad.io.records import Record
from breastcad.io.user_tables import loose_id, refuse_altered_ids
from breastcad.mammography.index.lost_marks import LostMark
from breastcad.mammography.index.manifest import Pair, worst
from breastcad.mammography.index.survey import Exclusion, Found, MarkWarning
from breastcad.mammography.index.user_tables import MassRow


class MarkedVisits(Record, frozen=True):
    """This record holds the date of the visit that each woman's marks were last placed on."""

    days: dict[str, str] = {}


def mark_pairs(found: Sequence[Found], masses: Sequence[MassRow], visits_file: Path) -> list[Found]:
    """Return `found` with marks on its pairs, and with notes on the rows that cannot be used.

    `visits_file` keeps the dates of the marked visits, so that a later run notices if one of
    those visits has gone.
    """
    refuse_altered_ids([mass.row for mass in masses], {item.patient for item in found})
    women = grouped((item for item in found if isinstance(item, Pair)), attrgetter("patient"))
    rows = grouped(masses, attrgetter("patient"))
    days = dict(MarkedVisits.read(visits_file).days) if visits_file.exists() else {}
    marked: list[Found] = [item for item in found if not isinstance(item, Pair)]
    marked += _stray_rows([mass for mass in masses if mass.patient not in women], women)
    for patient, pairs in women.items():
        marked += _mark_woman(pairs, rows.get(patient, ()), days.get(patient, ""))
    days |= {p.patient: p.day for p in marked if isinstance(p, Pair) and p.was_read and p.day}
    MarkedVisits(days=days).write(visits_file)
    return marked


def _stray_rows(rows: Sequence[MassRow], women: Mapping[str, object]) -> Iterator[Found]:
    """Warn of each row whose patient has no pair.

    If its ID is another spelling of a woman's, its lesion may be hers, and counts as a lost mark.
    """
    spellings = grouped(women if rows else (), loose_id)
    for row in rows:
        meant = spellings.get(loose_id(row.patient), [])
        hint = f". If it means {meant[0]}, spell it so" if meant else ""
        yield _not_used(row, f"the patient {row.patient} has no pair of images{hint}")
        if row.key and row.mark:
            yield from (LostMark(row.key._replace(patient=each), row.mark.label) for each in meant)
        elif row.breast and (label := row.breast.label):
            yield from (LostMark.of_breast(each, row.breast.laterality, label) for each in meant)


def _mark_woman(pairs: Sequence[Pair], rows: Sequence[MassRow], marked_day: str) -> Iterator[Found]:
    patient, studies = pairs[0].patient, {pair.study for pair in pairs}
    if reason := _several_visits(pairs, rows) or _other_visit_meant(pairs, rows, marked_day):
        yield from pairs
        yield from (Exclusion(patient, reason, pair.name) for pair in pairs)
        return
    placed, by_key, both_breasts_read = [], {pair.key: pair for pair in pairs}, False
    for row in rows:
        pair = by_key.get(row.key) if row.key else None
        if row.study and row.study not in studies and studies != {""}:
            yield _not_used(row, f"its study, {row.study}, is not that of her recent images")
            continue
        # A breast's label says nothing of the other breast. Any other row means both were read.
        both_breasts_read |= not row.breast
        if row.key and row.mark and not (pair and _is_of(row, pair)):
            yield _not_used(row, f"she has no {row.key.laterality} {row.key.view} pair")
            yield LostMark(row.key, row.mark.label)
        elif row.breast and not any(_labels_breast(row, each) for each in pairs):
            if label := row.breast.label:
                yield _not_used(row, f"she has no pair of the {row.breast.laterality} breast")
                yield LostMark.of_breast(patient, row.breast.laterality, label)
        else:
            placed.append(row)
    yield from (_marked(pair, placed, both_breasts_read) for pair in pairs)


def _marked(pair: Pair, rows: Sequence[MassRow], both_breasts_read: bool) -> Pair:
    """Give a pair its marks, and the label of any lesion that no mark in its breast locates."""
    stated = {row.breast.label for row in rows if row.breast and _labels_breast(row, pair)}
    located = {
        row.mark.label
        for row in rows
        if row.mark and row.key and row.key.laterality == pair.laterality
    }
    reading = {
        "was_read": both_breasts_read or bool(stated),
        "marks": tuple(dict.fromkeys(row.mark for row in rows if row.key == pair.key)),
        "breast_label": worst(stated - located),
    }
    return pair.model_copy(update=reading)


def _labels_breast(row: MassRow, pair: Pair) -> bool:
    return row.breast is not None and row.breast.laterality == pair.laterality and _is_of(row, pair)


def _is_of(row: MassRow, pair: Pair) -> bool:
    return not (row.study and pair.study) or row.study == pair.study


def _several_visits(pairs: Sequence[Pair], rows: Sequence[MassRow]) -> str:
    """Return a reason if her rows name several studies and her images name none, or ""."""
    if any(pair.study for pair in pairs) or len({row.study for row in rows} - {""}) < 2:
        return ""
    return (
        f"{rows[0].row.path.name} marks several of her studies, and her images name none. "
        "Keep the recent one's rows."
    )


def _other_visit_meant(pairs: Sequence[Pair], rows: Sequence[MassRow], marked_day: str) -> str:
    """Return why her rows describe another visit than that of her recent images, or ""."""
    studies = {pair.study for pair in pairs} - {""}
    named = [row for row in rows if row.study]
    if not rows or any(row.study in studies for row in named):
        return ""
    if named and studies:
        return (
            f"{named[0].row} marks the study {named[0].study}, which has no usable image. "
            "Add that visit's images, or fix the row."
        )
    if "" < (day := max(pair.day for pair in pairs)) < marked_day:
        return (
            f"An earlier run placed her marks on the visit of {marked_day}, whose images have "
            f"gone. Restore them. If the marks are of {day}, give its UID in a column named study."
        )
    return ""


def _not_used(mass: MassRow, cause: str) -> MarkWarning:
    return MarkWarning(mass.patient, f"{mass.row} is not used: {cause}.")
