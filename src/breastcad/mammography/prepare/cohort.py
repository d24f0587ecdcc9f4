"""This module gathers the processed pairs into the cohort, and writes the cohort's tables."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any

from breastcad.cohort.case import Note
from breastcad.cohort.cohort import remove_departed, write_notes
from breastcad.cohort.paths import MammographyPaths
from breastcad.io.result_tables import write_rows
from breastcad.mammography.index.lost_marks import LostMark, unscorable
from breastcad.mammography.index.manifest import IndexedPair, PairCohort
from breastcad.mammography.prepare.outcome import Outcome

PAIR_COLUMNS = (
    "pair patient laterality view status study recent prior prior_kind months_apart age density "
    "pixel_mm quality regions marks"
).split()
MARK_COLUMNS = (
    "pair patient laterality view mark label x y diameter_mm outside_breast contrast_before "
    "contrast_after"
).split()
NO_READING = (
    "has no reading, so it is left out of training and scoring. Mark her masses, or mark her as "
    "normal."
)
TRAINED_ON = (
    "The mass network was trained on images of this woman, so she is left out of fitting and "
    "scoring. To include her, train a network without her, or set segmentation.method to blobs."
)

Processed = list[tuple[IndexedPair, Outcome]]


def gather(paths: MammographyPaths) -> PairCohort:
    """Read the index and each pair's outcome, and return the cohort of usable pairs."""
    return _cohort(*_processed(paths))


def cohort_of(index: PairCohort, processed: Processed) -> PairCohort:
    """Return the cohort of these outcomes. Unlike `gather`, ignore `Outcome.trained_on`."""
    return _cohort(*_without_unscorable(index, processed))


def write_tables(paths: MammographyPaths) -> None:
    """Write `excluded.csv`, `warnings.csv`, `pairs.csv` and `marks.csv`."""
    index, processed = _processed(paths)
    cohort = _cohort(index, processed)
    write_notes(paths.excluded, cohort.exclusions, "pair")
    write_notes(paths.warnings, cohort.warnings, "pair")
    write_rows(paths.pairs, PAIR_COLUMNS, (_pair_row(*each) for each in processed))
    marks = [
        {**dict(pair), "pair": pair.name, "mark": number, **dict(mark)}
        for pair, outcome in processed
        for number, mark in enumerate(outcome.marks)
        if pair.was_read
    ]
    write_rows(paths.marks, MARK_COLUMNS, marks)


def write_cohort(
    paths: MammographyPaths, subtraction: Mapping[str, Any], predicting: bool = False
) -> None:
    """Write `cohort.json`, whose digest covers the manifests and the `subtraction` settings.

    A cohort with no usable pair is refused, unless a prediction has exclusions to report.
    """
    cohort = gather(paths)
    if not (predicting and cohort.exclusions):
        cohort.refuse_empty(paths, "mammogram")
    remove_departed(paths)
    digest = hashlib.sha256(json.dumps([cohort.digest, subtraction], sort_keys=True).encode())
    cohort.model_copy(update={"digest": digest.hexdigest()}).write(paths.cohort)


def _processed(paths: MammographyPaths) -> tuple[PairCohort, Processed]:
    """Return the index, and each pair with its outcome.

    Each pair gains its pixels' fingerprints, and loses any prior that its job could not use.
    """
    index, processed = PairCohort.read(paths.index), []
    for pair in index.cases:
        outcome = Outcome.read(paths.record_with_marks(pair.name))
        updates: dict[str, Any] = {"fingerprints": [*outcome.fingerprints, *pair.fingerprints]}
        if outcome.prior_kind == "none" and not outcome.reason:
            updates |= {"prior": "", "prior_kind": "none"}
        processed.append((pair.model_copy(update=updates), outcome))
    return _without_trained_on(*_without_unscorable(index, processed))


def _without_unscorable(index: PairCohort, processed: Processed) -> tuple[PairCohort, Processed]:
    """Count as unread each pair whose marks are faulty, and each view that this leaves in doubt."""
    marked = [(pair, outcome) for pair, outcome in processed if pair.was_read]
    faults = [_about(pair, outcome.marks_fault) for pair, outcome in marked if outcome.marks_fault]
    kept = {pair.key: pair.worst_label for pair, outcome in marked if outcome.is_scorable}
    lost = [
        LostMark(pair.key, pair.worst_label)
        for pair, outcome in processed
        if not outcome.is_scorable and pair.worst_label
    ]
    return _without_readings(index, processed, [*faults, *unscorable(kept, lost)])


def _without_trained_on(index: PairCohort, processed: Processed) -> tuple[PairCohort, Processed]:
    """Count all of a woman's views as unread if the mass network was trained on any of them."""
    women = {pair.patient for pair, outcome in processed if outcome.trained_on}
    seen = [
        p for p, outcome in processed if p.patient in women and p.was_read and not outcome.reason
    ]
    return _without_readings(index, processed, [_about(pair, TRAINED_ON) for pair in seen])


def _without_readings(
    index: PairCohort, processed: Processed, reasons: Iterable[Note]
) -> tuple[PairCohort, Processed]:
    """Add the exclusions to the index, and count the pairs that they name as unread."""
    notes = {note.case: note for note in reasons}
    return index.model_copy(update={"exclusions": [*index.exclusions, *notes.values()]}), [
        (pair.model_copy(update={"was_read": False}) if pair.name in notes else pair, outcome)
        for pair, outcome in processed
    ]


def _cohort(index: PairCohort, processed: Processed) -> PairCohort:
    order = attrgetter("patient", "case")
    outside = list(_marks_outside(processed))
    return PairCohort(
        cases=[pair for pair, outcome in processed if not outcome.reason],
        exclusions=sorted([*index.exclusions, *_exclusions(index, processed)], key=order),
        warnings=sorted([*index.warnings, *_warnings(processed), *outside], key=order),
        mark_warnings=[*index.mark_warnings, *outside],
        has_marks=index.has_marks,
        digest=index.digest,
    )


def _about(pair: IndexedPair, reason: str) -> Note:
    return Note(pair.patient, reason, pair.name)


def _exclusions(index: PairCohort, processed: Processed) -> Iterator[Note]:
    explained = {note.case for note in index.exclusions}
    for pair, outcome in processed:
        if outcome.reason:
            yield _about(pair, outcome.reason)
        elif index.has_marks and not pair.was_read and pair.name not in explained:
            yield _about(pair, f"{pair.recent} {NO_READING}")


def _warnings(processed: Processed) -> Iterator[Note]:
    first_with: dict[str, IndexedPair] = {}
    for pair, outcome in processed:
        yield from (_about(pair, flag) for flag in outcome.flags)
        first = (
            first_with.setdefault(outcome.fingerprints[0], pair) if outcome.fingerprints else pair
        )
        if first is not pair:
            copy = f"{pair.recent} has the same pixels as {first.name}'s recent image."
            yield _about(pair, f"{copy} Remove one, or give it its true patient and view.")


def _marks_outside(processed: Processed) -> Iterator[Note]:
    for pair, outcome in processed:
        for mark in outcome.marks:
            if mark.outside_breast:
                place = f"x {mark.x:.0f}, y {mark.y:.0f}"
                fault = f"The {mark.label} mark at {place} lies outside the breast."
                yield _about(pair, f"{fault} Check that it counts this image's pixels, x across.")


def _pair_row(pair: IndexedPair, outcome: Outcome) -> dict[str, object]:
    row = {**dict(pair), "pair": pair.name, "marks": len(outcome.marks)}
    if outcome.reason:
        return dict.fromkeys(PAIR_COLUMNS) | row | {"status": "excluded", "marks": None}
    measured = outcome.model_dump(include={"pixel_mm", "quality", "regions"})
    return row | measured | {"status": "read" if pair.was_read else "unread"}
