"""This module makes mammograms and their marks into a reference standard.

For scoring, only masks are decoded, and no image is registered.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import PIL.Image

from breastcad.cohort.paths import MammographyPaths
from breastcad.errors import InputError, UnusableError
from breastcad.evaluation.evaluation import UNLOCATED, Metrics
from breastcad.evaluation.matching import NONE, HitRule, Matches
from breastcad.external.frames import PlacedFindings, on_mammograms
from breastcad.external.reference import EvaluationRow, Reference
from breastcad.io.user_tables import TableRow
from breastcad.mammography.index.build import find_pairs
from breastcad.mammography.index.manifest import BoxMark, CircleMark, Pair
from breastcad.mammography.index.user_tables import BOX_COLUMNS, KEY_COLUMNS, view_key
from breastcad.mammography.prepare.cohort import cohort_of
from breastcad.mammography.prepare.loading.images import read_pixels, read_shape
from breastcad.mammography.prepare.loading.marks import Mark, mark_at, read_marks
from breastcad.mammography.prepare.outcome import Outcome
from breastcad.mammography.report.views import CLOSE_UP_MM, TERMS, view_name
from breastcad.mammography.study.dataset import IMAGE_COLUMNS
from breastcad.mammography.study.findings import PairEvaluation, with_calls
from breastcad.mammography.study.summary import described, pair_metrics
from breastcad.report.pictures import Picture, Shape, ShapeKind, Window, cut, embedded, pointer
from breastcad.settings.mammography_input import MammographyInput

EXTENT = ["radius", *BOX_COLUMNS]
CANCER_SCORES = ["suspicious_score", "suspicion"]
PLACE = ["x", "y", *EXTENT, *CANCER_SCORES, "call"]
LESION_COLUMNS = ["patient", "pair", "mark", "label", "x", "y", "radius", "finding"]
POINT_MM = 5.0
"""A finding with no size is drawn with this radius."""
CIRCLE_POINTS = 48


class MammographyReference(Reference[PairEvaluation]):
    """A MammographyReference indexes mammograms in the folder `cache`, and reads their marks.

    The positions of findings are in pixels of the recent image, with x the column and y the row.
    """

    terms, score = TERMS, "mass_score"
    required = (*KEY_COLUMNS, "x", "y", "mass_score")
    optional = (*EXTENT, "diameter_mm", *CANCER_SCORES, "call")

    def __init__(self, settings: MammographyInput, cache: Path, progress: TextIO | None) -> None:
        pairs, index, _ = find_pairs(settings, MammographyPaths(cache), progress)
        self.pairs = {pair.name: pair for pair in pairs}
        self.marks: dict[str, list[Mark]] = {}
        self._sizes: dict[str, tuple[tuple[int, int], float]] = {}
        self._names: dict[tuple[str, ...], str] = {}
        outcomes = [self._read_marks(pair) if pair.marks else Outcome() for pair in pairs]
        self.cohort = cohort_of(index, list(zip(index.cases, outcomes, strict=True)))

    def case_of(self, row: TableRow) -> str:
        typed = row["patient"], row["laterality"], row["view"]
        if typed not in self._names:
            self._names[typed] = view_key(row).name
        return self._names[typed]

    def parse_finding(self, row: TableRow, rule: HitRule) -> dict[str, Any]:
        place: dict[str, Any] = {"x": row.number("x"), "y": row.number("y")}
        place |= {
            column: row.number(column) for column in EXTENT if column in row.cells and row[column]
        }
        pair = self.case_of(row)
        if row["diameter_mm"] and "radius" not in place:
            place["diameter_mm"] = row.number("diameter_mm")
        elif rule.min_iou and "radius" not in place and not place.keys() >= {*BOX_COLUMNS}:
            raise InputError(
                f"{row}: the IoU rule needs the size of the finding in {pair}. Give its "
                f"diameter_mm, its radius in pixels, or {', '.join(BOX_COLUMNS)}."
            )
        _refuse_impossible_size(row, place)
        return place | _cancer_scores(row)

    def match_findings(self, findings: pd.DataFrame, rule: HitRule) -> PairEvaluation:
        cases = pd.DataFrame([dict(case) for case in self.cohort.cases if case.was_read])
        cases = cases.rename(columns={"name": "pair"})[["pair", *IMAGE_COLUMNS, UNLOCATED]]
        cases[UNLOCATED] = cases[UNLOCATED].fillna("")
        findings = findings.rename(columns={"case": "pair"})
        findings = findings.reindex(columns=findings.columns.union([*PLACE, "diameter_mm"], False))
        findings["call"] = _calls(findings)
        hit, lesions, rows_of = np.full(len(findings), NONE), [], findings.groupby("pair").indices
        places = findings[["x", "y", *EXTENT, "diameter_mm"]]
        values = places.to_numpy(float)
        marked = cases[cases["pair"].isin(list(self.marks))]
        for patient, pair in marked[["patient", "pair"]].to_numpy():
            rows = np.asarray(rows_of.get(pair, ()), int)
            cells: list[EvaluationRow] = [
                dict(zip(places.columns, each, strict=True)) for each in values[rows]
            ]
            hit[rows], best = self._match_pair(pair, cells, rule)
            for number, (mark, finding) in enumerate(zip(self.marks[pair], best, strict=True)):
                row = NONE if finding == NONE else rows[finding]
                circle = mark.x, mark.y, mark.diameter_px / 2
                lesions.append((patient, pair, number, mark.label, *circle, row))
        findings["mark"] = pd.Series(hit, dtype="Int64").mask(hit == NONE)
        table = pd.DataFrame(lesions, columns=LESION_COLUMNS).astype({"finding": int})
        table = table.join(findings[["mass_score", "call"]], on="finding")
        table = with_calls(table.drop(columns="finding"), findings)
        return PairEvaluation(cases, table, findings, self.cohort.excluded)

    def placed_findings(self, evaluation: PairEvaluation) -> Iterator[PlacedFindings]:
        return on_mammograms(evaluation.findings, self._size, self.marks)

    def metrics(self, evaluation: PairEvaluation) -> Metrics:
        absent = [name for name in CANCER_SCORES if evaluation.findings[name].isna().all()]
        return pair_metrics(evaluation, absent)

    def metrics_table(
        self, evaluation: PairEvaluation, metrics: Metrics, seed: int
    ) -> pd.DataFrame:
        return described(evaluation, metrics, seed)

    def picture(self, evaluation: PairEvaluation, subject: EvaluationRow) -> Picture:
        pair = self.pairs[subject["pair"]]
        pixels, pixel_mm = read_pixels(pair.recent)[0], self._size(pair.name)[1]
        image = PIL.Image.fromarray((pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8))
        whole, findings = Window(0, 0, *image.size), evaluation.findings
        here = findings[findings["pair"] == pair.name]
        shown = here[here["above_threshold"] | here["mark"].notna()].to_dict("records")
        shapes = [
            *(self._shape("finding" if row["above_threshold"] else "weak", row) for row in shown),
            *(Shape("mark", mark.outline) for mark in self.marks.get(pair.name, ())),
        ]
        outline = self._shape("mark", subject)
        window = whole.around(outline, CLOSE_UP_MM / pixel_mm)
        shapes.append(pointer(outline, window))
        title = f"{pair.patient}, {view_name(pair.laterality, pair.view)}"
        return Picture(embedded(cut(image, whole, window)), window, shapes, title)

    def _read_marks(self, pair: Pair) -> Outcome:
        try:
            self.marks[pair.name] = read_marks(pair, self._size(pair.name)[0])
        except UnusableError as error:
            return Outcome(reason=str(error))
        return Outcome()

    def _size(self, pair: str) -> tuple[tuple[int, int], float]:
        if pair not in self._sizes:
            self._sizes[pair] = read_shape(self.pairs[pair].recent)
        return self._sizes[pair]

    def _match_pair(self, pair: str, findings: Sequence[EvaluationRow], rule: HitRule) -> Matches:
        marks = self.marks[pair]
        shape = len(findings), len(marks)
        if rule.min_iou is None:
            held = np.array([mark_at(marks, row["x"], row["y"]) for row in findings], float)
            return Matches.greedy(held[:, None] == np.arange(len(marks)))
        iou = [list(self._overlaps(pair, row)) for row in findings]
        return Matches.by_overlap(np.reshape(iou, shape), rule.min_iou)

    def _overlaps(self, pair: str, finding: EvaluationRow) -> Iterator[float]:
        drawn: BoxMark | CircleMark
        if math.isnan(sum(finding[column] for column in BOX_COLUMNS)):
            radius = max(1, self._radius(pair, finding))
            drawn = CircleMark(label="benign", x=finding["x"], y=finding["y"], radius=radius)
        else:
            drawn = BoxMark(label="benign", **{column: finding[column] for column in BOX_COLUMNS})
        try:
            (area,) = read_marks(
                self.pairs[pair].model_copy(update={"marks": [drawn]}), self._size(pair)[0]
            )
        except UnusableError:  # It lies off the image.
            return (0.0 for _ in self.marks[pair])
        return (mark.iou(area) for mark in self.marks[pair])

    def _radius(self, pair: str, row: EvaluationRow) -> float:
        if not math.isnan(row["radius"]):
            return float(row["radius"])
        radius_mm = POINT_MM if math.isnan(row["diameter_mm"]) else row["diameter_mm"] / 2
        return float(radius_mm / self._size(pair)[1])

    def _shape(self, kind: ShapeKind, row: EvaluationRow) -> Shape:
        left, top, right, bottom = (row.get(column, math.nan) for column in BOX_COLUMNS)
        if not math.isnan(left + top + right + bottom):
            right, bottom = right + 1, bottom + 1
            return Shape(kind, [(left, top), (right, top), (right, bottom), (left, bottom)])
        ring = self._radius(row["pair"], row) * np.exp(np.linspace(0, 2j * np.pi, CIRCLE_POINTS))
        ring += complex(row["x"] + 0.5, row["y"] + 0.5)
        return Shape(kind, [(round(at.real, 1), round(at.imag, 1)) for at in ring.tolist()])


def _refuse_impossible_size(row: TableRow, place: dict[str, Any]) -> None:
    for column in ("radius", "diameter_mm"):
        if place.get(column, 0) < 0:
            raise row.error(column, "but a size cannot be negative. Correct it, or leave it empty")
    for axis in "xy":
        if place.get(f"{axis}_max", math.inf) < place.get(f"{axis}_min", -math.inf):
            raise InputError(
                f"{row}: {axis}_max is less than {axis}_min. Give the box's two ends, the smaller "
                "first, and not its width and height."
            )


def _cancer_scores(row: TableRow) -> dict[str, Any]:
    """Read a finding's malignancy scores, and its `call` if it has a `suspicious_score`.

    If `suspicion` is not given, it is `mass_score` times `suspicious_score`.
    """
    scores: dict[str, Any] = {name: row.number(name) for name in CANCER_SCORES if row[name]}
    if "suspicious_score" not in scores:
        return scores
    if not 0 <= scores["suspicious_score"] <= 1:
        raise row.error("suspicious_score", "but must be a probability, from 0 to 1. Rescale it")
    if "suspicion" not in scores:
        if not 0 <= (mass := row.number("mass_score")) <= 1:
            raise row.error(
                "mass_score",
                "but must be from 0 to 1 to be multiplied by suspicious_score. Rescale it, or add "
                "a column suspicion, in any range, that ranks findings as cancers",
            )
        scores["suspicion"] = mass * scores["suspicious_score"]
    return scores | {"call": row["call"].casefold()}


def _calls(findings: pd.DataFrame) -> "pd.Series[str]":
    """Return each finding's call: "normal", "mass", "benign" or "suspicious".

    A finding below the threshold is "normal", and one with no `suspicious_score` is "mass". Any
    other keeps the call that its table states, or else is "suspicious" from a score of 0.5.
    """
    stated, suspicion = findings["call"], findings["suspicious_score"]
    called = pd.Series(np.where(suspicion >= 0.5, "suspicious", "benign"), dtype="str")
    called = called.mask(stated.isin(["benign", "suspicious"]), stated.astype("str"))
    return called.mask(suspicion.isna(), "mass").where(findings["above_threshold"], "normal")
