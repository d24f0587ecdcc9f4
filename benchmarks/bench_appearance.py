"""Whether the checks of an image let every real mammogram through, and stop MRI slices."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row
from breastcad.errors import UnusableError
from breastcad.mammography.prepare.loading.checks import examine
from breastcad.mammography.prepare.loading.orientation import Orientation
from harness import sources

IMAGE_MM = 250
"""The length that every image is given, since most of the sources' pixel sizes are nominal."""


def rows(scratch: Path) -> Iterator[Row]:
    strengths: dict[str, list[float]] = {name: [] for name in sources.SOURCES}
    altered, warned, seconds = 0, 0, 0.0
    for name, values in strengths.items():
        for path, pixels in sources.mammograms(name):
            values.append(sources.strength(pixels))
            started = time.process_time()
            try:
                verdict = examine(pixels, IMAGE_MM / max(pixels.shape), Orientation(), path.name)
            except UnusableError:
                altered += 1
            else:
                altered += verdict.pixels is not pixels or verdict.orientation != Orientation()
                warned += bool(verdict.warnings)
            seconds += time.process_time() - started
    count = sum(map(len, strengths.values()))
    others = [sources.strength(pixels) for pixels in sources.mri_slices()]
    left_out = sum(sources.refused_when_left_out(strengths, others).values())
    yield Row(
        f"Of {count:,} mammograms, those excluded, inverted or turned",
        "real",
        f"{altered}, in {1000 * seconds / count:.1f} ms each",
        f"{warned} get a warning. With the limit set without each source in turn, {left_out} are "
        f"excluded. So are {sum(each > 1 for each in others)} of {len(others)} MRI slices",
    )
