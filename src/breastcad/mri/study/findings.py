"""This module matches findings to the marked lesions.

The result is three tables, of scans, lesions and findings, from which the whole-scan metrics are
derived.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from breastcad.cohort.paths import EvaluationPaths
from breastcad.evaluation.evaluation import Evaluation
from breastcad.evaluation.matching import NONE, HitRule, Matches
from breastcad.geometry.grids import Box, point
from breastcad.geometry.linking import Finding, link
from breastcad.io.result_tables import read_frame, write_frame
from breastcad.mri.measure.measurements import COLUMNS as MEASURES
from breastcad.mri.measure.places import CENTRE, PLACE, delivered_box, place_columns
from breastcad.mri.prepare.scan import PreparedScan, UnreadStudy
from breastcad.settings.detector import Linking

SCAN = ["patient", "study"]
ROUNDING_MM = 0.0051
"""This is just over the largest rounding error of a centre's coordinate in a table."""
SEARCHED_FOR = "enhancing lesions, not calcifications"
COUNTS = ["findings", "lesions", "found", "false_findings"]
COLUMNS = {
    "cases": [*SCAN, "scanner", "findings", "top_score", *COUNTS[1:], "warnings"],
    "lesions": [*SCAN, "lesion", "best_score", "best_rank", "found", *PLACE],
    "findings": [
        *("patient", "rank", "score", "series_number", "slice", *PLACE),
        *("study", "image", "above_threshold", "hit", "lesion", *MEASURES),
    ],
}
SOMETIMES_EMPTY = {
    "lesion": "Int64",
    "best_rank": "Int64",
    "best_score": "float",
    "hit": "boolean",
    "clock": "Int64",
} | dict.fromkeys(MEASURES, "float")

ResultRow = dict[str, Any]


class ScanEvaluation(Evaluation):
    """A ScanEvaluation holds the tables of scans (`cases`), marked lesions and findings."""

    CASE = SCAN
    SCORE, LESION, BEST_SCORE = "score", "lesion", "best_score"

    @classmethod
    def read(cls, paths: EvaluationPaths) -> Self:
        """Read the three tables, leaving out the studies whose images could not be read."""
        cases, *others = (_typed(read_frame(path, ["scanner", "warnings"])) for path in paths.rows)
        cases = cases.dropna(subset="findings", ignore_index=True)
        return cls(
            cases.astype({name: int for name in COUNTS if cases[name].notna().all()}), *others
        )

    def write(self, paths: EvaluationPaths, unread: Iterable[tuple[str, UnreadStudy]] = ()) -> None:
        """Write the three tables. Each `unread` study gets a row in `cases` with empty counts."""
        rows = [(patient, each.study, each.scanner, each.warning) for patient, each in unread]
        cases = self.cases.astype(dict.fromkeys(COUNTS, "Int64")).assign(searched_for=SEARCHED_FOR)
        if rows:
            absent = pd.DataFrame(rows, columns=[*SCAN, "scanner", "warnings"])
            cases = pd.concat([cases, absent]).sort_values("patient", kind="stable")
        for path, table in zip(paths.rows, (cases, self.lesions, self.findings), strict=True):
            write_frame(path, table)

    def marked(self) -> Self:
        """Return the evaluation of the scans whose lesions are known, which alone can be scored."""
        return self.where(self.cases["lesions"].notna())

    def patients(self, unread: Iterable[str] = ()) -> pd.DataFrame:
        """Return a row for each patient, with her highest score overall and on each side.

        `unread` names a patient once for each of her studies that could not be read. If none of her
        studies was read, her scores are empty. If the side of one of her findings is not known,
        both sides' scores are empty.
        """
        read = pd.Index(self.cases["patient"].unique(), name="patient")
        parts = {"score": self.findings} | {
            f"{side}_score": self.findings[self.findings["side"] == side]
            for side in ("left", "right")
        }
        best = {name: rows.groupby("patient")["score"].max() for name, rows in parts.items()}
        table = pd.DataFrame(best, dtype=float).reindex(read).fillna(0)
        sideless = self.findings.loc[~self.findings["side"].isin(["left", "right"]), "patient"]
        table.loc[sideless.unique(), ["left_score", "right_score"]] = np.nan
        missing = Counter(unread)
        table = table.reindex(pd.Index(sorted({*read, *missing}), name="patient"))
        return table.assign(unread=[missing[patient] for patient in table.index]).reset_index()

    def matched_again(self, scans: Iterable[PreparedScan]) -> "ScanEvaluation":
        """Match the findings to the marks again, by their current centres.

        Columns of `cases` that matching does not produce are kept.
        """
        cases, lesions, findings = match(scans, self.findings, HitRule()).tables
        kept = self.cases[[name for name in self.cases if name in SCAN or name not in cases]]
        if "fold" in kept:
            lesions = lesions.merge(kept[[*SCAN, "fold"]], "left", SCAN)
        return ScanEvaluation(cases.merge(kept, "left", SCAN), lesions, findings)

    def in_fold(self, number: int) -> "ScanEvaluation":
        """Return a copy with the column `fold` set to `number` in all three tables."""
        return ScanEvaluation(*(table.assign(fold=number) for table in self.tables))


def link_and_match(
    scans: Iterable[PreparedScan],
    detections: Sequence[pd.DataFrame],
    threshold: float,
    linking: Linking,
) -> ScanEvaluation:
    """Link each scan's 2D boxes into 3D findings, and match those to the scan's marks.

    `detections` has one table from `detect_scans` for each detector. A finding counts if its score
    reaches `threshold`.
    """
    boxes = pd.concat(table.assign(detector=number) for number, table in enumerate(detections))
    by_scan = dict(iter(boxes.groupby(SCAN)))
    scans = list(scans)
    rows: list[ResultRow] = []
    for scan in scans:
        detected = by_scan.get((scan.patient, scan.study), boxes[:0])
        found = link(detected, scan.voxel_mm, linking, len(detections))
        rows += _finding_rows(scan, found, threshold)
    return match(scans, pd.DataFrame(rows, columns=COLUMNS["findings"]), HitRule())


def match(scans: Iterable[PreparedScan], findings: pd.DataFrame, rule: HitRule) -> ScanEvaluation:
    """Match a table of findings to the scans' marks, and return the three tables.

    Each scan's rows must run from the highest score down. They need the columns `rank`, `score`,
    `above_threshold` and the centre, and also the box if `rule` is an IoU rule.
    """
    rows_of = findings.groupby(SCAN).indices
    hit, lesion = np.full(len(findings), None), np.full(len(findings), None)
    records: list[Any] = findings.to_dict("records")
    cases, lesions = [], []
    for scan in scans:
        indices = np.asarray(rows_of.get((scan.patient, scan.study), ()), int)
        rows = [records[index] for index in indices]
        matches = _matches(scan, rows, rule)
        for index, row, number in zip(indices, rows, matches.lesion_of, strict=True):
            hit[index] = row["hit"] = bool(number != NONE) if scan.marked else None
            lesion[index] = None if number == NONE else number + 1
        marked = [
            _lesion_row(scan, number, None if best == NONE else rows[best])
            for number, best in enumerate(matches.finding_of)
        ]
        cases.append(_case_row(scan, marked, rows))
        lesions += marked
    return ScanEvaluation(
        _typed(pd.DataFrame(cases, columns=COLUMNS["cases"])),
        _typed(pd.DataFrame(lesions, columns=COLUMNS["lesions"])),
        _typed(findings.assign(hit=hit, lesion=lesion)),
    )


def _matches(scan: PreparedScan, findings: Sequence[ResultRow], rule: HitRule) -> Matches:
    shape = len(findings), len(scan.lesions)
    if rule.min_iou is None:
        # A centre on a lesion's edge must fall on the same side as before it was rounded.
        nudge = ROUNDING_MM / np.array(scan.voxel_mm)
        centres = [scan.grid.from_mm(point(row[axis] for axis in CENTRE)) for row in findings]
        hits = [[box.contains(point(at + nudge)) for box in scan.lesions] for at in centres]
        return Matches.greedy(np.array(hits, bool).reshape(shape))
    boxes = map(delivered_box, findings)
    iou = [[_iou(box, scan.to_duke(lesion).box()) for lesion in scan.lesions] for box in boxes]
    return Matches.by_overlap(np.reshape(iou, shape), rule.min_iou)


def _iou(first: Box, second: Box) -> float:
    overlap = np.minimum(first.stop, second.stop) - np.maximum(first.start, second.start)
    shared = overlap.clip(0).prod()
    return float(shared / (np.prod(first.size) + np.prod(second.size) - shared))


def _lesion_row(scan: PreparedScan, index: int, best: ResultRow | None) -> ResultRow:
    return place_columns(scan, scan.lesions[index]) | {
        "lesion": index + 1,
        "best_score": best and best["score"],
        "best_rank": best and best["rank"],
        "found": bool(best and best["above_threshold"]),
    }


def _finding_rows(
    scan: PreparedScan, findings: Sequence[Finding], threshold: float
) -> Iterator[ResultRow]:
    images = {image.name: image for image in scan.images}
    for rank, (box, score, image) in enumerate(findings, start=1):
        yield place_columns(scan, box) | {
            "rank": rank,
            "score": score,
            "series_number": images[image].series_number,
            "slice": scan.slice_at(images[image].slice, box),
            "image": image,
            "above_threshold": score >= threshold,
        }


def _case_row(
    scan: PreparedScan, lesions: Sequence[ResultRow], findings: Sequence[ResultRow]
) -> ResultRow:
    counted = [finding for finding in findings if finding["above_threshold"]]
    against_marks = {
        "lesions": len(lesions),
        "found": sum(lesion["found"] for lesion in lesions),
        "false_findings": sum(not finding["hit"] for finding in counted),
    }
    return (against_marks if scan.marked else {}) | {
        "patient": scan.patient,
        "study": scan.study,
        "scanner": scan.scanner,
        "findings": len(counted),
        "top_score": findings[0]["score"] if findings else 0.0,
        "warnings": " ".join(flag.message for flag in scan.flags),
    }


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype({name: kind for name, kind in SOMETIMES_EMPTY.items() if name in table})
