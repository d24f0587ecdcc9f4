"""This module adds marks to scans that were prepared without them.

A prediction can thus be scored against new marks without preparing the scans again.
"""

import shutil
from collections.abc import Iterator

from breastcad.cohort.case import Note
from breastcad.cohort.paths import MriPaths
from breastcad.errors import UnusableError
from breastcad.io.folder_names import folder_name
from breastcad.mri.index.build import index_archive
from breastcad.mri.index.manifest import Manifest, PatientIndex
from breastcad.mri.prepare.marks.lesions import with_marks
from breastcad.mri.prepare.scan import LABELS_FILE, Prepared, PreparedScan, ScanCohort
from breastcad.settings.mri_preparation import MriInput


def apply_marks(paths: MriPaths, settings: MriInput) -> ScanCohort:
    """Write a marked copy of each patient's record, and return the cohort that these make.

    A scan whose marks are absent or faulty keeps its findings, and is left out of scoring.
    """
    marked, cohort = MriPaths(paths.marked), ScanCohort.read(paths.cohort)
    shutil.rmtree(paths.marked_records, ignore_errors=True)
    paths.marked_records.mkdir(parents=True)
    if paths.headers.exists():
        marked.headers.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(paths.headers, marked.headers)
    index_archive(settings, marked)
    index, cases, unscored = PatientIndex.read(marked.index), [], []
    warnings = [*index.warnings, *cohort.warnings]
    for patient in cohort.by_patient:
        name = folder_name(patient)
        prepared = Prepared.read(paths.record(name))
        outcomes = list(_marked_scans(paths, prepared, index.unsettled))
        scans = [scan for scan, _ in outcomes]
        prepared.model_copy(update={"scans": scans}).write(paths.marked_record(name))
        cases += [scan.case for scan in scans]
        warnings += [note for scan in scans for note in scan.warnings]
        unscored += [
            Note(patient, f"not scored: {why}", scan.study) for scan, why in outcomes if why
        ]
    return ScanCohort(
        cases=cases,
        exclusions=[*cohort.exclusions, *unscored],
        warnings=list(dict.fromkeys(warnings)),
        digest=cohort.digest,
        has_marks=True,
    )


def _marked_scans(
    paths: MriPaths, prepared: Prepared, unsettled: str
) -> Iterator[tuple[PreparedScan, str]]:
    """Yield each scan with its marks and "", or unmarked with the reason for that."""
    name = folder_name(prepared.patient)
    studies = {s.uid: s for s in Manifest.read(MriPaths(paths.marked).manifest(name)).studies}
    folder = paths.marked_record(name).parent
    folder.mkdir(parents=True)
    for number, scan in enumerate(prepared.scans):
        study, labels = studies[scan.study], folder / LABELS_FILE.format(number)
        try:
            if problem := study.problem or ("" if study.boxes or study.masks else unsettled):
                raise UnusableError(problem)
            yield with_marks(scan, study, paths.patient(scan.patient), number, labels), ""
        except UnusableError as error:
            yield scan.model_copy(update={"marked": False}), str(error)
