"""This module indexes an archive: it writes each patient's manifest, and lists unused files."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, TextIO

from tqdm import tqdm

from breastcad.cohort.case import Case, Note
from breastcad.cohort.cohort import remove_other_manifests
from breastcad.cohort.paths import MriPaths
from breastcad.dicom.index import (
    Header,
    cached_headers,
    headers_by_patient,
    identity_conflict,
    patient_ids,
)
from breastcad.errors import InputError, UnusableError
from breastcad.grouping import grouped
from breastcad.io.files import File, list_files, valid_utf8
from breastcad.io.folder_names import folder_name, refuse_unsafe_ids
from breastcad.io.records import Record
from breastcad.io.result_tables import write_rows
from breastcad.io.user_tables import Warn
from breastcad.models.study_record import refuse_vanished
from breastcad.mri.index.headers import READER, frames_of
from breastcad.mri.index.manifest import (
    PatientIndex,
    SeriesRole,
    StudyManifest,
    UnusedFiles,
    study_fingerprints,
)
from breastcad.mri.index.mask_files import find_masks, with_studies
from breastcad.mri.index.roles import assign_roles
from breastcad.mri.index.run import whole_run
from breastcad.mri.index.series import dynamic_run
from breastcad.mri.index.studies import (
    EarlierVisits,
    FoundStudy,
    Instructions,
    dicom_studies,
    make_manifest,
)
from breastcad.mri.index.user_tables import (
    Mark,
    TableEntry,
    is_table,
    read_boxes,
    read_masks,
    read_roles,
    read_scan_table,
)
from breastcad.mri.index.volume_files import volume_name
from breastcad.mri.index.volume_studies import UNNAMED, listed_studies, named_studies
from breastcad.settings.mri_preparation import MriInput

EXAMPLES = 5

log = logging.getLogger(__name__)


class UnusedFileList:
    """An UnusedFileList collects the files that belong to no MR study, each with the reason."""

    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}
        self.damaged: dict[tuple[str, str], str] = {}

    def add(self, patient: str, header: Header) -> None:
        """List a file, with the reason that its header gives. `patient` is "" if it has no ID."""
        path = header.file.path
        if not header.facts:
            self.reasons[path] = header.problem or "not an image, or its header is cut short"
            if not Path(path).name.startswith("."):
                self.damaged.setdefault(_folder_and_suffix(path), path)
        else:
            self.reasons[path] = "not part of an MR study" if patient else "it has no PatientID"

    def damage_beside(self, files: Sequence[File]) -> str:
        """Return a sentence about an unreadable file with the folder and suffix of one of `files`.

        Return "" if there is none.
        """
        for file in files if self.damaged else ():
            if path := self.damaged.get(_folder_and_suffix(file.path)):
                return f" Also see {path}: {self.reasons[path]}."
        return ""

    def write(self, path: Path) -> None:
        rows = ({"file": valid_utf8(file), "reason": why} for file, why in self.reasons.items())
        write_rows(path, ["file", "reason"], rows)

    def summary(self) -> list[UnusedFiles]:
        """Return the number of files for each reason, with a few examples."""
        return [
            UnusedFiles(reason, len(files), [valid_utf8(file) for file in files[:EXAMPLES]])
            for reason, files in grouped(self.reasons, self.reasons.__getitem__).items()
        ]


class _Archive(NamedTuple):
    patients: Collection[str]
    studies: Iterable[tuple[str, list[FoundStudy]]]
    """Each patient comes with her studies. For a DICOM archive this can be iterated only once."""
    study_names: Collection[str] = ()
    """These are the names of the studies in NIfTI or NRRD files."""
    masks: Sequence[TableEntry[Mark]] = ()


def index_archive(
    settings: MriInput,
    paths: MriPaths,
    progress: TextIO | None = None,
    accept_departures: bool = False,
) -> None:
    """Index the archive, and write `index.json`, the manifests, `unused.csv` and a header cache.

    Progress bars go to `progress`, if it is given. Unless `accept_departures` is set, raise an
    InputError if patients on whom the study was trained are missing or unusable.
    """
    unused = UnusedFileList()
    warnings: list[str] = []
    archive = _open_archive(settings, paths, unused, warnings.append, progress)
    given = _instructions(settings, archive, paths, warnings.append)
    cases: list[Case] = []
    exclusions: list[Note] = []
    unmarked = set()
    count = len(archive.patients)
    for patient, studies in tqdm(
        archive.studies, "Sorting series", count, file=progress, disable=not progress, delay=2
    ):
        manifest = make_manifest(patient, studies, given, unused.damage_beside)
        manifest.write(paths.manifest(folder_name(patient)))
        if patient not in given.marks and given.if_unmarked(patient):
            unmarked.add(patient)
        for study in manifest.studies:
            if problem := _certain_problem(study, settings, paths.record(folder_name(patient))):
                exclusions.append(Note(patient, valid_utf8(problem)))
            else:
                cases.append(_case(patient, study))
    found = PatientIndex(cases=cases, exclusions=exclusions).found
    refuse_unsafe_ids(sorted(found))
    refuse_vanished(paths, {case.patient for case in cases} | unmarked, accept_departures)
    remove_other_manifests(paths, set(map(folder_name, found)))
    unused.write(paths.unused)
    given.visits.write(paths.marked_visits)
    absent = sorted({*given.marks, *given.roles} - found)
    unsettled = given.stray_lesions if found - given.marks.keys() else ""
    PatientIndex(
        cases=cases,
        exclusions=exclusions,
        warnings=[Note("", valid_utf8(warning)) for warning in warnings],
        unused=unused.summary(),
        without_images=absent,
        unsettled=unsettled,
    ).write(paths.index)
    counts = len(found), len(unused.reasons), len(absent)
    log.info("%d patients found, %d files not used, %d patients with rows but no images", *counts)


def _open_archive(
    settings: MriInput, paths: MriPaths, unused: UnusedFileList, warn: Warn, progress: TextIO | None
) -> _Archive:
    """Open the table `mri.scans` if it is set, and otherwise the folder `mri.images`.

    A folder with any DICOM MR image is read as DICOM, and any other as NIfTI or NRRD.
    """
    if settings.scans:
        rows = read_scan_table(settings.scans, warn)
        masks = [TableEntry[Mark](r.patient, r.study, r.mask, r.row) for r in rows if r.mask]
        return _volume_archive(listed_studies(rows))._replace(masks=masks)
    if settings.images is None:
        raise InputError("Neither mri.images nor mri.scans is set. Name one in config.yaml.")
    patients = headers_by_patient(list_files(settings.images), READER, paths.headers, progress)
    headers = (h for patient, same in cached_headers(paths.headers) if patient for h in same)
    if any(frame.modality == "MR" for header in headers for frame in frames_of(header)):
        return _Archive(patient_ids(paths.headers), _dicom_patients(patients, unused))
    others = [(patient, header) for patient, same in patients for header in same]
    studies = named_studies((header.file for _, header in others), settings.images)
    used = {file for found in studies.values() for study in found for file in study.files}
    for patient, header in others:
        if header.file in used:
            continue
        if volume_name(header.file.path):
            unused.reasons[header.file.path] = UNNAMED
        else:
            unused.add(patient, header)
    return _volume_archive(studies)


def _volume_archive(studies: dict[str, list[FoundStudy]]) -> _Archive:
    names = {study.visit.uid for found in studies.values() for study in found}
    return _Archive(studies.keys(), sorted(studies.items(), key=lambda item: item[0]), names)


def _dicom_patients(
    patients: Iterable[tuple[str, list[Header]]], unused: UnusedFileList
) -> Iterator[tuple[str, list[FoundStudy]]]:
    """Yield each patient with her MR studies, and add her other files to `unused`."""
    for patient, headers in patients:
        frames = [frame for header in headers for frame in frames_of(header)]
        studies = {frame.study for frame in frames if patient and frame.modality == "MR"}
        kept = [frame for frame in frames if frame.study in studies]
        used = {frame.file for frame in kept}
        for header in headers:
            if header.file not in used:
                unused.add(patient, header)
        if kept:
            images = {frame.file for frame in kept if frame.modality == "MR"}
            conflict = identity_conflict([header for header in headers if header.file in images])
            yield patient, dicom_studies(kept, conflict)


def _instructions(
    settings: MriInput, archive: _Archive, paths: MriPaths, warn: Warn
) -> Instructions:
    names, marks = archive.study_names, list(archive.masks)
    if settings.boxes:
        marks += read_boxes(settings.boxes, names, warn)
    if settings.masks and is_table(settings.masks):
        listed = read_masks(settings.masks, names, warn)
        marks += listed if names else with_studies(listed, paths.mask_headers)
    elif settings.masks:
        found = list(find_masks(settings.masks, archive.patients, paths.mask_headers, not names))
        if not found:
            raise InputError(
                f"{settings.masks} holds no mask. Set mri.masks to a folder of <patient>.nii.gz, "
                "<patient>.nrrd or DICOM SEG files, or to a table of them."
            )
        marks += found
    roles = read_roles(settings.roles, names, warn) if settings.roles else []
    visits = EarlierVisits()
    with suppress(FileNotFoundError, ValueError):
        visits = EarlierVisits.read(paths.marked_visits)
    return Instructions(
        settings=settings,
        marks=grouped(marks, attrgetter("patient")),
        roles=grouped(roles, attrgetter("patient")),
        with_images=archive.patients,
        visits=visits,
    )


def _certain_problem(study: StudyManifest, settings: MriInput, record: Path) -> str:
    """Return a reason to exclude the study that its pixels cannot change, or else ""."""
    if study.problem:
        return study.problem
    suppressed = settings.preparation.fat_suppression == "required"
    roles, problem = assign_roles(study.stacks, dict(study.overrides), suppressed)
    try:
        if not problem:
            whole_run(roles)
    except UnusableError as error:
        problem = str(error)
    has_choice = len(dynamic_run(study.stacks, suppressed)[0]) > 1
    return problem if problem and (not has_choice or _lost_phases(study, record)) else ""


class _EarlierRoles(Record, frozen=True):
    """This is the part of a prepared patient's record that indexing reads."""

    series: list[SeriesRole] = []


def _lost_phases(study: StudyManifest, record: Path) -> bool:
    """Return whether images are missing from the phases with which the study was last prepared."""
    earlier = _EarlierRoles.read(record).series if record.exists() else []
    used = (row for row in earlier if row.study == study.uid and row.role != "other")
    whole = Counter((stack.header.number, stack.slices) for stack in study.stacks if stack.grid)
    return bool(Counter((row.series_number, row.slices) for row in used) - whole)


def _folder_and_suffix(path: str) -> tuple[str, str]:
    return str(Path(path).parent), Path(path).suffix


def _case(patient: str, study: StudyManifest) -> Case:
    """Describe a study as a case. A mask is not read yet, so it counts as one lesion."""
    return Case(
        patient=patient,
        name=study.uid,
        was_read=study.marked,
        lesions=len({mark.box for mark in study.boxes}) + len(study.masks),
        fingerprints=study_fingerprints(study.uid),
    )
