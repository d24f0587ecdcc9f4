"""Whether the check of polarity and plausibility lets every real mammogram through."""

import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.measure import Row
from breastcad.mammography.prepare.loading.appearance import Appearance
from tests.support import DATA


def rows(scratch: Path) -> Iterator[Row]:
    sets = ("cbis", "mias", "temporal", "cdd", "mcbd")
    paths = [path for name in sets for path in (DATA / name / "images").iterdir()]
    altered, negatives, highest, seconds = 0, 0, 0.0, 0.0
    for path in paths:
        pixels, started = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), time.process_time()
        assert pixels is not None, path
        appearance = Appearance.of(pixels)
        altered += appearance.is_negative or appearance.other_subject is not None
        seconds += time.process_time() - started
        negatives += appearance.inverted.is_negative
        highest = max(highest, *appearance.signs.values())
    yield Row(
        f"Of {len(paths):,} mammograms, those excluded or inverted",
        "real",
        f"{altered}, in {1000 * seconds / len(paths):.1f} ms each",
        f"The strongest sign of another subject is {highest:.2f} of its limit. "
        f"Their negatives recognised: {negatives:,}",
    )
