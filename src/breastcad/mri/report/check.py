"""This module writes `results/mri/check.html`, on which a user checks the prepared scans."""

from collections import Counter
from pathlib import Path

from breastcad.cohort.case import Note
from breastcad.cohort.paths import MriPaths
from breastcad.mri.index.manifest import PatientIndex
from breastcad.mri.index.user_tables import read_boxes
from breastcad.mri.prepare.cohort import gather
from breastcad.mri.prepare.scan import read_prepared, read_scans
from breastcad.mri.report.views import TERMS, scan_views
from breastcad.report.check import write_check
from breastcad.report.page import Cells, Section, Table
from breastcad.report.words import counted, listed

IDS_SHOWN = 5
LEGEND = "A post-contrast slice through the first mark, beside the subtraction's projection."


def write_page(paths: MriPaths, boxes: Path | None) -> None:
    """Write the page. `boxes` is the user's table of boxes, whose rows the warnings cite."""
    cohort = gather(paths)
    rows = _rows_in_doubt(paths, {note.patient for note in cohort.warnings if note.case}, boxes)
    warnings = [note._replace(reason=rows.get(note, "") + note.reason) for note in cohort.warnings]
    if absent := PatientIndex.read(paths.index).without_images:
        reason = (
            f"The tables name {counted(len(absent), 'patient')} with no images, such as "
            f"{listed(absent[:IDS_SHOWN])}. Check that the IDs are spelt as in the images."
        )
        warnings.insert(0, Note("", reason))
    cohort = cohort.model_copy(update={"warnings": warnings})
    views = (view for patient in cohort.by_patient for view in scan_views(paths, patient))
    write_check(paths, TERMS, cohort, views, LEGEND, [_series(paths, sorted(cohort.found))])


def _rows_in_doubt(paths: MriPaths, patients: set[str], boxes: Path | None) -> dict[Note, str]:
    """Map each warning about a box to a prefix that names the box's row in the user's table.

    The prepared records hold no row numbers, because an edit of the table would shift them.
    """
    rows = {(row.patient, row.value): row.row for row in read_boxes(boxes, None)} if boxes else {}
    return {
        Note(scan.patient, flag.message, scan.study): f"{row}: "
        for scan in read_scans(paths, patients)
        for flag in scan.flags
        if flag.lesion is not None
        and (row := rows.get((scan.patient, scan.to_duke(scan.lesions[flag.lesion]))))
    }


def _series(paths: MriPaths, patients: list[str]) -> Section:
    every = [
        (patient, series) for patient in patients for series in read_prepared(paths, patient).series
    ]
    kinds = Counter((series.role, series.description) for _, series in every)
    summary: list[Cells] = [
        {"Role": role, "Description": description, "Series": count}
        for (role, description), count in sorted(kinds.items())
    ]
    rows: list[Cells] = [
        {
            "Patient": patient,
            "Series": str(series.series_number),
            "Description": series.description,
            "Slices": series.slices,
            "Role": series.role,
            "Reason": series.reason,
        }
        for patient, series in every
    ]
    note = "A row in the table mri.roles overrules a role that is wrong."
    return Section(
        "Series", [Table("Roles by description", summary, note), Table("Each series", rows)]
    )
