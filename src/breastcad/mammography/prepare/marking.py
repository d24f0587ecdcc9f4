"""This module labels a searched pair's regions by a radiologist's marks. No region is changed."""

import csv
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from breastcad.cohort.paths import MammographyPaths
from breastcad.errors import UnusableError
from breastcad.io.result_tables import write_rows
from breastcad.mammography.index.manifest import Pair, PairsWithReadings
from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.loading.marks import Mark, mark_at, read_marks
from breastcad.mammography.prepare.outcome import FEATURE_FILES, MarkOutcome, Outcome
from breastcad.mammography.prepare.outputs import simplified

Contrasts = Callable[[Mark], tuple[float | None, float | None]]
"""Such a function returns a mark's contrast ratio before and after subtraction."""


def attach_marks(
    pair: Pair,
    outcome: Outcome,
    searched: Path,
    target: Path,
    contrasts: Contrasts = lambda _: (None, None),
) -> Outcome:
    """Label the regions in the folder `searched` by the pair's marks, and return its outcome.

    The labelled tables are written to `target`, which may be the same folder. If a mark does not
    fit the image, the regions stay unlabelled and the outcome says why.
    """
    try:
        marks, fault = read_marks(pair, outcome.shape), None
    except UnusableError as error:
        marks, fault = [], str(error)
    unmarked = "normal" if pair.is_located and not fault else ""
    for name in FEATURE_FILES.values():
        if (searched / name).exists():
            _label_regions(searched / name, target / name, marks, unmarked)
    measured = [_measured(mark, outcome, contrasts) for mark in marks]
    return outcome.model_copy(update={"marks": measured, "marks_fault": fault})


def mark_prediction(paths: MammographyPaths) -> None:
    """Write a marked copy of the record and the tables of each pair that has a reading."""
    shutil.rmtree(paths.marked_records, ignore_errors=True)
    for pair in PairsWithReadings.read(paths.read_pairs).pairs:
        record, copy = paths.record(pair.name), paths.marked_record(pair.name)
        if not (outcome := Outcome.read(record)).reason:
            attach_marks(pair, outcome, record.parent, copy.parent).write(copy)


def _label_regions(source: Path, target: Path, marks: Sequence[Mark], unmarked: str) -> None:
    """Fill in the columns `mark` and `label`, and copy the others without rounding."""
    with source.open(encoding="utf-8", newline="") as file:
        reader = csv.DictReader(file)
        rows: list[dict[str, object]] = []
        for cells in reader:
            hit = mark_at(marks, float(cells["x"]), float(cells["y"]))
            label = unmarked if hit is None else marks[hit].label
            rows.append(cells | {"mark": hit, "label": label})
    write_rows(target, reader.fieldnames or [], rows, guard=False)


def _measured(mark: Mark, outcome: Outcome, contrasts: Contrasts) -> MarkOutcome:
    corners = np.subtract(outcome.breast, mark.corner).round().astype(np.int32)
    before, after = contrasts(mark)
    return MarkOutcome(
        label=mark.label,
        x=mark.x,
        y=mark.y,
        diameter_mm=mark.diameter_px * outcome.pixel_mm,
        outline=simplified(mark.boundary),
        outside_breast=not (filters.fill([corners], mark.inside.shape) & mark.inside).any(),
        contrast_before=before,
        contrast_after=after,
    )
