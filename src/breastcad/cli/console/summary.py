"""This module writes a run's closing summary: results, exclusions, warnings and report paths."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from breastcad.cli.console.results import baseline_lines, prediction_lines, study_lines
from breastcad.cohort.case import Case, Note
from breastcad.cohort.cohort import Cohort, by_commonest_reason
from breastcad.cohort.paths import BRANCHES, MAMMOGRAPHY, MRI, RESULTS, Modality, ReportPaths
from breastcad.mammography.prepare.cohort import gather as gather_pairs
from breastcad.mri.prepare.cohort import gather as gather_scans
from breastcad.report.words import counted
from breastcad.settings.run import Settings

NOTES_SHOWN = 3
NOTES_SHOWN_BY_A_CHECK = 10
PATIENTS_SHOWN = 3
CLUSTER_CHECK_SUMMARY = Path("logs/cluster_check/summary.txt")
TITLES: dict[Modality, str] = {"mri": "MRI", "mammography": "Mammography"}
CASES: dict[Modality, str] = {"mri": "scan", "mammography": "image"}
SCORING_RULES: dict[Modality, str] = {"mri": "mri_compare", "mammography": "mammography_score"}


class RunSummary(NamedTuple):
    lines: list[str]
    usable: bool
    """This is false if a branch has no usable case, or a prediction with marks scored none."""


def summarise(rules: Collection[str], settings: Settings) -> RunSummary:
    """Summarise the run in the current folder, whose targets depend on `rules`."""
    pages, usable = [], True
    lines = CLUSTER_CHECK_SUMMARY.read_text().splitlines() if "cluster_check" in rules else []
    for modality, paths in BRANCHES.items():
        if f"{modality}_excluded" not in rules:
            continue
        cohort: Cohort[Any] = gather_scans(MRI) if modality == "mri" else gather_pairs(MAMMOGRAPHY)
        is_check = f"{modality}_check_page" in rules
        details: list[str] = []
        if settings.predict_with and "report" in rules:
            cohort = Cohort[Case].read(paths.cohort_with_marks)
            details += prediction_lines(paths, cohort, settings.predict_with, CASES[modality])
            if _has_marks(settings) and not cohort.can_be_scored:
                details.append(f"No {CASES[modality]} could be scored against the marks.")
                usable = False
        elif SCORING_RULES[modality] in rules:
            details += study_lines(modality, settings, CASES[modality])
            if f"{modality}_baseline" in rules:
                details += baseline_lines(modality)
        if not (cohort.cases or cohort.exclusions):
            details.append(f"No image was recognised. {paths.unused.absolute()} says why.")
        shown = NOTES_SHOWN_BY_A_CHECK if is_check else NOTES_SHOWN
        details += _notes("Exclusions", cohort.exclusions, paths.excluded, shown)
        details += _notes("Warnings", cohort.warnings, paths.warnings, shown)
        lines += [f"{TITLES[modality]}: {_size(cohort, CASES[modality])}"]
        lines += [f"  {line}" for line in details]
        usable = usable and bool(cohort.cases)
        if is_check:
            pages.append(f"Check page: {paths.check_page.absolute()}")
    if "report" in rules:
        report = ReportPaths(Path() if settings.predict_with else RESULTS)
        pages.append(f"Report: {report.page.absolute()}")
    return RunSummary([*lines, *pages], usable)


def _has_marks(settings: Settings) -> bool:
    return bool(settings.mri.has_marks or settings.mammography.masses)


def _size(cohort: Cohort[Any], case: str) -> str:
    if not cohort.cases:
        return f"{counted(len(cohort.found), 'patient')}, with no usable {case}"
    parts = [counted(len(cohort.by_patient), "patient"), counted(len(cohort.cases), case)]
    if cohort.phantoms:
        parts.append("with phantoms, whose figures do not hold for real images")
    return ", ".join(parts)


def _notes(heading: str, notes: Sequence[Note], table: Path, shown: int) -> Iterator[str]:
    """Yield the `shown` commonest reasons, each with the first few patients whom it concerns."""
    if not notes:
        yield f"{heading}: none"
        return
    yield f"{heading}: {len(notes)}, in {table.absolute()}"
    commonest = by_commonest_reason(notes)
    for same in commonest[:shown]:
        patients = list(dict.fromkeys(note.patient for note in same if note.patient))
        who = ", ".join(patients[:PATIENTS_SHOWN])
        if len(patients) > PATIENTS_SHOWN:
            who += f" and {len(patients) - PATIENTS_SHOWN} more"
        yield f"  {who}: {same[0].reason}" if who else f"  {same[0].reason}"
    if rest := sum(map(len, commonest[shown:])):
        yield f"  and {rest} more"
