"""This module draws the patient-flow diagram.

Its layout is that of STARD 2015 (Bossuyt et al., BMJ 2015;351:h5527).
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from breastcad.cohort.cohort import Cohort
from breastcad.report.page import Chart, render
from breastcad.report.pictures import data_address
from breastcad.report.review.patient import PatientRows
from breastcad.report.words import counted, number


class FlowStage(NamedTuple):
    text: str
    lost: Sequence[str]
    """Each of these lines says how many patients leave the flow after this stage, and why."""


def patient_flow(
    index: Cohort[Any], cohort: Cohort[Any], patients: Collection[PatientRows[Any]]
) -> Chart:
    """Return the diagram of the patients who were found, included and tested, and their results.

    `index` is the cohort as the headers and tables gave it, and `cohort` is the same after the
    pixels were read.
    """
    indexed, prepared, used = set(index.by_patient), set(cohort.by_patient), cohort.used
    tested = [rows for rows in patients if rows.threshold is not None and rows.patient in used]
    excluded = {
        "excluded by their headers or marks": len(cohort.found - indexed),
        "excluded by their pixels": len(indexed - prepared),
        "had no reading": len(prepared - used),
    }
    stages = [
        FlowStage(f"{counted(len(cohort.found), 'patient')} with images", _lines(excluded)),
        FlowStage(
            f"{number(len(used))} included", _lines({"in no test set": len(used) - len(tested)})
        ),
        FlowStage(f"{number(len(tested))} tested", []),
    ]
    ends = {}
    unmarked = any(rows.has_lesion and not rows.lesions for rows in tested)
    diseased = "with a lesion" if unmarked else "with a marked lesion"
    for ill, words in ((True, diseased), (False, "without a lesion")):
        group = [rows for rows in tested if rows.has_lesion == ill]
        flagged = sum(bool(rows.counted) for rows in group)
        ends[f"{number(len(group))} {words}"] = [
            f"{number(flagged)} with a finding",
            f"{number(len(group) - flagged)} with none",
        ]
    svg = render("flow.svg", stages=stages, ends=ends)
    note = "Findings are those that reach the threshold, wherever they lie."
    return Chart(data_address(svg.encode(), "image/svg+xml"), "Patient flow", note)


def _lines(counts: dict[str, int]) -> list[str]:
    return [f"{number(count)} {words}" for words, count in counts.items() if count]
