"""This module builds the index: a manifest for each pair, and a list of what was left out."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from os.path import realpath
from pathlib import Path
from typing import TextIO

from breastcad.cohort.case import Note
from breastcad.cohort.cohort import remove_other_manifests
from breastcad.cohort.paths import MammographyPaths
from breastcad.dicom.index import Reader, headers_by_patient
from breastcad.grouping import grouped
from breastcad.io.files import File, list_files
from breastcad.io.folder_names import refuse_unsafe_ids
from breastcad.io.result_tables import write_rows
from breastcad.mammography.index import zenodo
from breastcad.mammography.index.headers import KEYWORDS, MammogramHeader, describe
from breastcad.mammography.index.listed_pairs import overrule, pair_as_listed
from breastcad.mammography.index.lost_marks import LostMark, unscorable
from breastcad.mammography.index.manifest import (
    ImageSource,
    IndexedPair,
    MaskMark,
    Pair,
    PairCohort,
    PairsWithReadings,
    ViewKey,
)
from breastcad.mammography.index.marks import mark_pairs
from breastcad.mammography.index.pairing import pair_by_headers
from breastcad.mammography.index.survey import (
    Exclusion,
    Found,
    IndexedFile,
    InputWarning,
    MarkWarning,
    UnusedImage,
)
from breastcad.mammography.index.user_tables import MassRow, read_mass_table, read_pair_table
from breastcad.models.study_record import refuse_vanished
from breastcad.report.words import counted
from breastcad.settings.mammography_input import MammographyInput

READER = Reader(version=4, keywords=KEYWORDS, describe=describe)
NOTES_SHOWN = 5

log = logging.getLogger(__name__)


def write_index(
    settings: MammographyInput,
    paths: MammographyPaths,
    progress: TextIO | None = None,
    accept_departures: bool = False,
    marks_apart: bool = False,
) -> PairCohort:
    """Write `index.json`, `manifests/<pair>.json` and `unused.csv`, and return the index.

    With `marks_apart` the marks are kept out of the manifests, so that a change to the marks does
    not make any pair's job run again.
    """
    pairs, index, unused = find_pairs(settings, paths, progress)
    refuse_vanished(paths, {pair.patient for pair in pairs}, accept_departures)
    _write_unused(paths.unused, unused, pairs)
    index = index.model_copy(update={"digest": _write_manifests(paths, pairs, marks_apart)})
    index.write(paths.index)
    for note in [*index.exclusions, *index.warnings]:
        log.info(_line(note))
    return index


def find_pairs(
    settings: MammographyInput, paths: MammographyPaths, progress: TextIO | None
) -> tuple[list[Pair], PairCohort, list[UnusedImage]]:
    """Return the pairs with their marks, their index, and the files that are not used."""
    found = _survey(settings, paths, progress)
    refuse_unsafe_ids(item.patient for item in found if isinstance(item, Pair | Exclusion))
    by_key = {item.key: item for item in found if isinstance(item, Pair)}
    pairs = [_with_stand_in(by_key[key], by_key) for key in sorted(by_key)]
    index = PairCohort(
        cases=[IndexedPair.of(pair) for pair in pairs],
        exclusions=[Note(*item) for item in found if isinstance(item, Exclusion)],
        warnings=[Note(*item) for item in found if isinstance(item, InputWarning)],
        mark_warnings=[Note(*item) for item in found if isinstance(item, MarkWarning)],
        has_marks=bool(settings.masses) or any(pair.was_read for pair in pairs),
    )
    return pairs, index, [item for item in found if isinstance(item, UnusedImage)]


def summary(index: PairCohort) -> str:
    """Return the counts and the first few notes, so that exclusions are seen in the terminal."""
    women, notes = {entry.patient for entry in index.cases}, [*index.exclusions, *index.warnings]
    counts = (
        f"Mammography: {counted(len(index.cases), 'pair')} of "
        f"{counted(len(women), 'woman', 'women')}, {counted(len(index.exclusions), 'exclusion')} "
        f"and {counted(len(index.warnings), 'warning')}."
    )
    distinct = [same[0] for same in grouped(notes, attrgetter("reason")).values()]
    return "\n  ".join([counts, *map(_line, distinct[:NOTES_SHOWN])])


def _line(note: Note) -> str:
    return f"{note.case or note.patient or 'The archive'}: {note.reason}"


def _survey(
    settings: MammographyInput, paths: MammographyPaths, progress: TextIO | None
) -> list[Found]:
    skipped: list[str] = []
    listed, pairings = (
        read_pair_table(t, skipped.append) for t in (settings.pairs, settings.pairings)
    )
    masses = read_mass_table(settings.masses, skipped.append)
    tree = list(list_files(settings.images)) if settings.images else []
    named = [each.file for row in listed + pairings for each in (row.recent, row.prior) if each]
    masks = [mass.mark.source.file for mass in masses if isinstance(mass.mark, MaskMark)]
    indexed = _read_headers([*tree, *named, *masks], settings.images, paths.headers, progress)
    masses = [_with_segmented_study(mass, indexed) for mass in masses]
    cases, others = zenodo.find_cases(indexed[file.path] for file in tree)
    colours = None if settings.masses else settings.overlay_colours
    found = [
        *(InputWarning("", reason) for reason in skipped),
        *pair_as_listed(listed, indexed, trust_headers=True),
        *zenodo.pair_cases(cases, colours, progress),
        *pair_by_headers(others, _marked_studies(masses)),
    ]
    found = list(overrule(found, pairings, indexed))
    if settings.masses:
        found = mark_pairs(found, masses, paths.marked_visits)
    return _without_unscorable(found)


def _with_segmented_study(mass: MassRow, indexed: Mapping[str, IndexedFile]) -> MassRow:
    """Give a row that names no study the study of its DICOM segmentation, if it has one."""
    if mass.study or not isinstance(mass.mark, MaskMark):
        return mass
    facts = indexed[mass.mark.source.file.path].facts
    return mass._replace(study=facts.study) if facts.modality == "SEG" else mass


def _without_unscorable(found: Sequence[Found]) -> list[Found]:
    kept = {
        item.key: item.worst_label for item in found if isinstance(item, Pair) and item.was_read
    }
    lost = [item for item in found if isinstance(item, LostMark)]
    notes = {note.case: Exclusion(*note) for note in unscorable(kept, lost)}
    return [
        item.model_copy(update={"was_read": False})
        if isinstance(item, Pair) and item.name in notes
        else item
        for item in [*found, *notes.values()]
    ]


def _read_headers(
    files: Iterable[File], root: Path | None, cache: Path, progress: TextIO | None
) -> dict[str, IndexedFile]:
    indexed = {}
    for patient, headers in headers_by_patient(files, READER, cache, progress):
        for file, facts, problem, identity in headers:
            name = os.fsencode(file.path.removeprefix(f"{root}/")).decode(errors="replace")
            indexed[file.path] = IndexedFile(
                ImageSource(file=file, name=name),
                patient,
                MammogramHeader(**facts),
                problem,
                identity,
            )
    return indexed


def _marked_studies(masses: Iterable[MassRow]) -> dict[str, set[str]]:
    rows = grouped((mass for mass in masses if mass.study), attrgetter("patient"))
    return {patient: {mass.study for mass in hers} for patient, hers in rows.items()}


def _with_stand_in(pair: Pair, pairs: Mapping[ViewKey, Pair]) -> Pair:
    """Use the other breast's recent image as the prior of a pair that has none."""
    other = pairs.get(pair.key.other_breast)
    if not other or (pair.prior and pair.prior.file != other.recent.file):
        return pair
    if not pair.prior and other.implant_displaced != pair.implant_displaced:
        return pair
    return pair.model_copy(update={"prior": other.recent, "prior_kind": "other_breast"})


def _write_manifests(paths: MammographyPaths, pairs: Sequence[Pair], marks_apart: bool) -> str:
    """Write these pairs' manifests, remove all others, and return their digest."""
    remove_other_manifests(paths, {pair.name for pair in pairs})
    digest = hashlib.sha256()
    for pair in pairs:
        manifest = pair.without_reading() if marks_apart else pair
        manifest.write(paths.manifest(pair.name))
        digest.update(pair.as_json().encode())
    if marks_apart:
        PairsWithReadings(pairs=[pair for pair in pairs if pair.was_read]).write(paths.read_pairs)
    return digest.hexdigest()


def _write_unused(path: Path, unused: Sequence[UnusedImage], pairs: Sequence[Pair]) -> None:
    """Write `unused.csv`, leaving out any skipped file that a pair uses after all."""
    sources = (each for pair in pairs for each in (pair.recent, pair.prior) if each)
    used = {realpath(each.file.path) for each in sources} if unused else set()

    def rows() -> Iterator[dict[str, str]]:
        for patient, source, reason in sorted(unused, key=lambda each: each.source.name):
            if realpath(source.path) not in used:
                yield {"patient": patient, "file": source.name, "reason": reason}

    write_rows(path, ("patient", "file", "reason"), rows())
