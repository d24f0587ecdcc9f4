"""Indexing a tree of mammograms, beside release 0.2.0."""

import io
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, measure
from breastcad.mammography.index.manifest import PairCohort, ViewKey
from breastcad.phantoms.mammography import DAYS, VIEWS
from breastcad.phantoms.mammography_files import VENDORS, mammogram
from harness.support import BIN, RELEASES, configure, released_command, unpack_release

FILES = 100_000
INDEX = "results/mammography/index/index.json"
STAND_IN_ID = "XXXXXXXX"


def rows(scratch: Path) -> Iterator[Row]:
    write_tree(scratch / "images", FILES)
    released = released_command(unpack_release(scratch / "release", RELEASES[2]))
    costs = []
    for number, command in enumerate([[BIN / "breastcad"], released]):
        folder = configure(scratch / str(number), mammography={"images": scratch / "images"})
        costs.append(measure([*command, "run", INDEX, "--directory", folder]))
        assert len(PairCohort.read(folder / INDEX).cases) == FILES // 2
    ours, then = costs
    share = ours.cpu_s / then.cpu_s
    work = f"Indexing {FILES:,} mammograms"
    yield Row(work, "phantom", f"{ours}: {share:.0%}", f"0.2.0: {then}", "a third", share <= 1 / 3)


def write_tree(root: Path, files: int) -> None:
    """Eight files a woman, with whole headers and next to no pixels, which no index reads."""
    templates = []
    for side, view, day in product(("L", "R"), VIEWS, DAYS.values()):
        header = mammogram(np.eye(4), 0.07, ViewKey(STAND_IN_ID, side, view), day, VENDORS[0])
        header.save_as(file := io.BytesIO(), enforce_file_format=True)
        templates.append(file.getvalue())
    for patient in (f"{number:08}" for number in range(files // len(templates))):
        (root / patient).mkdir(parents=True)
        for number, template in enumerate(templates):
            content = template.replace(STAND_IN_ID.encode(), patient.encode())
            (root / patient / f"{number}.dcm").write_bytes(content)
