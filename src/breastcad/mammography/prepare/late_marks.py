"""Marks given to pairs that were processed without them, so that a prediction can take others."""

import shutil

import numpy as np
import PIL.Image

from breastcad.cohort.paths import MammographyPaths
from breastcad.errors import UnusableError
from breastcad.io.result_tables import read_frame, write_frame
from breastcad.mammography.index.manifest import Pair, ReadPairs
from breastcad.mammography.prepare.breast import ANATOMY_MM, Breast, find_breast
from breastcad.mammography.prepare.loading.images import Mammogram
from breastcad.mammography.prepare.loading.marks import Mark, mark_at, read_marks
from breastcad.mammography.prepare.outcome import MarkOutcome, Outcome


def apply_marks(paths: MammographyPaths) -> None:
    """Write a marked copy of the record and the features of each pair that was read."""
    shutil.rmtree(paths.marked_records, ignore_errors=True)
    for pair in ReadPairs.read(paths.read_pairs).pairs:
        outcome, copy = Outcome.read(paths.record(pair.name)), paths.marked_record(pair.name)
        if outcome.reason:
            continue
        try:
            marks = read_marks(pair, outcome.shape)
        except UnusableError as error:
            Outcome(reason=str(error)).write(copy)
            continue
        features = paths.features(pair.name)
        regions = read_frame(features, ["change"])
        hits = [mark_at(marks, x, y) for x, y in zip(regions["x"], regions["y"], strict=True)]
        unmarked = "normal" if pair.is_located else ""
        regions["mark"] = np.array(hits, object)
        regions["label"] = [unmarked if hit is None else marks[hit].label for hit in hits]
        write_frame(copy.with_name(features.name), regions)
        breast = _breast(paths, pair, outcome) if marks else None
        measured = [_measured(mark, breast, outcome) for mark in marks if breast]
        outcome.model_copy(update={"marks": measured}).write(copy)


def _breast(paths: MammographyPaths, pair: Pair, outcome: Outcome) -> Breast:
    with PIL.Image.open(paths.preview(pair.name, "recent")) as preview:
        pixel_mm = outcome.pixel_mm * outcome.shape[0] / preview.height
        return find_breast(Mammogram(np.asarray(preview), pixel_mm), ANATOMY_MM, oblique=False)


def _measured(mark: Mark, breast: Breast, outcome: Outcome) -> MarkOutcome:
    covered = breast.on_grid(mark.mask(outcome.shape))
    return MarkOutcome(
        label=mark.label,
        x=mark.x,
        y=mark.y,
        diameter_mm=mark.diameter_px * outcome.pixel_mm,
        outline=[(x - 0.5, y - 0.5) for x, y in mark.outline],
        outside_breast=not ((covered > covered.max() / 2) & breast.mask).any(),
        contrast_before=None,
        contrast_after=None,
    )
