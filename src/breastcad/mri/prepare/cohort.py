"""This module gathers the prepared patients' records into the cohort."""

import hashlib

from breastcad.cohort.case import Note
from breastcad.cohort.cohort import remove_departed, write_notes
from breastcad.cohort.paths import MriPaths
from breastcad.mri.index.manifest import PatientIndex
from breastcad.mri.prepare.scan import ScanCohort, read_prepared


def gather(paths: MriPaths) -> ScanCohort:
    """Return the cohort of all indexed patients, with their cases, exclusions and warnings."""
    index = PatientIndex.read(paths.index)
    cases, exclusions, warnings, digest = [], [], list(index.warnings), hashlib.sha256()
    for patient in sorted(index.found):
        prepared = read_prepared(paths, patient)
        exclusions += [Note(patient, reason) for reason in prepared.exclusions]
        for scan in prepared.scans:
            cases.append(scan.case)
            warnings += scan.warnings
            digest.update(prepared.digest.encode())
    return ScanCohort(
        cases=cases, exclusions=exclusions, warnings=warnings, digest=digest.hexdigest()
    )


def write_tables(paths: MriPaths) -> None:
    """Write `excluded.csv` and `warnings.csv`."""
    cohort = gather(paths)
    write_notes(paths.excluded, cohort.exclusions, None)
    write_notes(paths.warnings, cohort.warnings, "study")


def write_cohort(paths: MriPaths, predicting: bool = False) -> None:
    """Write `cohort.json`, and refuse a cohort with no usable scan.

    When `predicting`, a cohort whose scans are all excluded is accepted, so that the report can
    give the reasons.
    """
    cohort = gather(paths)
    if not (predicting and cohort.exclusions):
        cohort.refuse_empty(paths, "MRI patient")
    remove_departed(paths)
    cohort.write(paths.cohort)
