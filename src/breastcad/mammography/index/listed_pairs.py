"""This module makes the pairs that the user lists.

The table of pairs lists images that need not be in the archive. The table of pairings overrules the
pairs that were found in any other way.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os.path import realpath
from pathlib import Path

from breastcad.mammography.index.headers import OTHER_MODALITIES
from breastcad.mammography.index.lost_marks import LostMark
from breastcad.mammography.index.manifest import ImageSource, Pair, ViewKey
from breastcad.mammography.index.pairing import pair_of, partial_view, same_date
from breastcad.mammography.index.survey import (
    Exclusion,
    Found,
    IndexedFile,
    InputWarning,
    UnusedImage,
    different_people,
)
from breastcad.mammography.index.user_tables import PairRow

KEPT_BY_A_PAIRING = ("was_read", "marks", "age", "density", "study")
"""These fields describe the recent image, so they stay true whatever it is paired with."""


def pair_as_listed(
    rows: Iterable[PairRow], files: Mapping[str, IndexedFile], *, trust_headers: bool
) -> Iterator[Found]:
    """Yield a pair or an exclusion for each row, and warnings where the headers disagree.

    `files` holds every file that the rows name, by its path. With `trust_headers`, a pair is
    excluded if its headers show another modality, two different people or the same date.
    """

    def indexed(source: ImageSource) -> IndexedFile:
        return files[source.file.path]._replace(source=source)

    for listed in rows:
        key = listed.key
        if (reason := _fault(listed)) or not listed.recent:
            yield Exclusion(patient=key.patient, case=key.name, reason=reason)
            continue
        recent, prior = indexed(listed.recent), indexed(listed.prior) if listed.prior else None
        if trust_headers and (exclusion := _contradiction(key, recent, prior)):
            yield exclusion
            continue
        yield pair_of(key, recent, prior)
        for reason in _disagreements(key, recent, prior):
            yield InputWarning(patient=key.patient, case=key.name, reason=reason)


def overrule(
    found: Sequence[Found], rows: Sequence[PairRow], files: Mapping[str, IndexedFile]
) -> Iterator[Found]:
    """Yield `found`, with each row of the pairings in place of what was found for its view."""
    names, women = {row.key.name for row in rows}, {row.key.patient for row in rows if row.recent}
    replaced = {}
    for item in found:
        if isinstance(item, Pair):
            if item.name not in names:
                yield item
                continue
            replaced[Path(realpath(item.recent.path))] = item
            for source in filter(None, (item.recent, item.prior)):
                yield UnusedImage(item.patient, source, "overruled by the table of pairings")
        elif isinstance(item, UnusedImage | LostMark) or not (
            item.case in names
            or (isinstance(item, Exclusion) and not item.case and item.patient in women)
        ):
            yield item
    for item in pair_as_listed(rows, files, trust_headers=False):
        if isinstance(item, Pair) and (old := replaced.pop(item.recent.path, None)):
            item = item.model_copy(update={key: getattr(old, key) for key in KEPT_BY_A_PAIRING})
        yield item
    yield from (LostMark(old.key, old.worst_label) for old in replaced.values() if old.worst_label)


def _fault(listed: PairRow) -> str:
    if not listed.recent:
        return f"{listed.row} names no recent image, so the pair is left out."
    for source in (listed.recent, listed.prior):
        if source and source.file.size < 0:
            return f"{listed.row}: {source.name} is not there. Paths start from the table's folder."
    if listed.prior and listed.prior.file == listed.recent.file:
        return f"{listed.row}: {listed.recent.name} is both recent and prior. Name another prior."
    return ""


def _contradiction(
    key: ViewKey, recent: IndexedFile, prior: IndexedFile | None
) -> Exclusion | None:
    for file in filter(None, (recent, prior)):
        if file.facts.modality in OTHER_MODALITIES:
            reason = f"{file.source.name} is {file.facts.modality}, not a mammogram. Fix its row."
            return Exclusion(key.patient, reason, key.name)
    if not prior:
        return None
    if "" != recent.patient == prior.patient and (reason := different_people([recent, prior])):
        return Exclusion(key.patient, reason, key.name)
    return same_date(key, recent, prior) if "" != recent.facts.day == prior.facts.day else None


def _disagreements(key: ViewKey, recent: IndexedFile, prior: IndexedFile | None) -> Iterator[str]:
    for file in filter(None, (recent, prior)):
        facts = file.facts
        said = (facts.laterality or key.laterality, facts.view or key.view)
        if said != (key.laterality, key.view):
            yield f"The header of {file.source.name} says {' '.join(said)}."
        if kind := facts.other_kind:
            yield f"The header of {file.source.name} says that it is {kind}."
    if recent.facts.is_partial:
        yield partial_view(recent)
    if prior and prior.patient and recent.patient and prior.patient != recent.patient:
        yield f"{recent.source.name} and {prior.source.name} have different patient IDs."
    if prior and prior.facts.implant_displaced != recent.facts.implant_displaced:
        yield f"An implant is displaced in only one of {recent.source.name} and its prior."
    if prior and recent.facts.day and prior.facts.day > recent.facts.day:
        yield f"The prior, {prior.source.name}, is dated later than {recent.source.name}."
