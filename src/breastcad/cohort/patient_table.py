"""This module reads the optional table of patient facts, such as Duke's clinical workbook."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import Path

from breastcad.errors import InputError
from breastcad.io.user_tables import TableRow, Warn, read_table, refuse_altered_ids

PatientFacts = Mapping[str, str]

IDENTIFYING = re.compile(
    r"birth|\bborn\b|\bd ?o ?b\b|\b(mrn|ssn|nhs|initials)\b|address|phone|mail|accession"
    r"|dob\b|(record|hospital) ?(number|no\b)|(patient|first|last|given|family|maiden|sur) ?name"
    r"|^(patient|pt|pat|subject|first|last|given|family|full|maiden|sur|fore)? ?s? ?name"
)
"""A column is left out of the facts if its heading, as lower-case words, matches this."""
DUKE_AGE = "Date of Birth (Days)"
"""Despite its name, this column holds no date, but the days from diagnosis back to birth."""
DAYS_A_YEAR = 365.25

LABEL_THEN_CODE = re.compile(r"([^=,]+)=\s*(\d+)\s*(?:,|$)")
CODE_THEN_LABEL = re.compile(r"(-?\w+)\s*=\s*([^=}]+?)(?=[\s,;]+-?\w+\s*=|\s*}|\s*$)")

log = logging.getLogger(__name__)


class PatientTable:
    """A PatientTable holds each patient's facts, less the columns that `IDENTIFYING` matches.

    The first row with no patient is a legend, which may give sub-headings and the meaning of codes.
    """

    def __init__(self, path: Path, warn: Warn = log.info) -> None:
        self._name, self._rows = path.name, read_table(path, ["patient"], warn=warn)
        legend = next((row for row in self._rows if not row["patient"]), None)
        labels = {
            column: _labels(text) for column, text in (legend.cells if legend else {}).items()
        }
        self.facts = _facts(self._rows, _subheadings(legend) if legend else {}, labels)
        """This maps each patient to her filled cells by heading, with codes replaced by labels."""
        self.legend_labels = {label for codes in labels.values() for label in codes.values()}

    def refuse_other_ids(self, patients: Collection[str]) -> None:
        """Refuse a table whose IDs are not those of the images: it would be silently ignored."""
        refuse_altered_ids(self._rows, patients)
        if patients and self.facts.keys().isdisjoint(patients):
            raise InputError(
                f"{self._name} names none of the patients who have images, such as "
                f"{min(patients)}. Give it their IDs."
            )


def _facts(
    rows: Sequence[TableRow],
    subheadings: Mapping[str, str],
    labels: Mapping[str, Mapping[str, str]],
) -> dict[str, PatientFacts]:
    facts: dict[str, PatientFacts] = {}
    for row in rows:
        # Duke's sheet of explanations repeats the header's name where an ID would be.
        if (patient := row["patient"]) in ("", "Patient ID"):
            continue
        if patient in facts:
            raise InputError(f"{row}: {patient} has a row already. Keep one row a patient.")
        cells = {
            subheadings.get(column, column): labels.get(column, {}).get(cell, cell)
            for column, cell in row.cells.items()
            if column != "patient" and (row.headings[column] or column in subheadings)
        }
        if re.fullmatch(r"-\d+", days := row[DUKE_AGE]):
            cells["Age (years)"] = str(int(-int(days) / DAYS_A_YEAR))
        facts[patient] = {name: cell for column, cell in cells.items() if (name := _shown(column))}
    return facts


@cache
def _shown(heading: str) -> str:
    """Return the heading on one line, or "" if it suggests names or other identifiers."""
    words = " ".join(re.findall(r"[^\W_]+", heading.casefold()))
    return "" if IDENTIFYING.search(words) else " ".join(heading.split())


def _subheadings(legend: TableRow) -> dict[str, str]:
    """Return the full name of each column that lies under a heading which spans several."""
    spans: list[list[str]] = []
    for column, heading in legend.headings.items():
        if heading:
            spans.append([column])
        elif spans and legend[column]:
            spans[-1].append(column)
    names = {}
    for span in (span for span in spans if len(span) > 1):
        heading = legend.headings[span[0]]
        for column in span:
            subheading = legend[column].partition("{")[0].strip()
            names[column] = (
                subheading if subheading.startswith(heading) else f"{heading}: {subheading}"
            )
    return names


def _labels(legend: str) -> dict[str, str]:
    """Return each code's label from a legend such as `GE=0, SIEMENS=1` or `{0 = no, 1 = yes}`."""
    labels = {code: label for label, code in LABEL_THEN_CODE.findall(legend)}
    labels = labels or dict(CODE_THEN_LABEL.findall(legend))
    return {code: " ".join(label.split()) for code, label in labels.items()}
