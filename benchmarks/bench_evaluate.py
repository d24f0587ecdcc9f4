"""`breastcad evaluate` on a screening cohort of reused films, with made-up marks and findings."""

from collections.abc import Iterator
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Row, measure
from harness.support import BIN, DATA

WOMEN = 5_000
FALSE_PER_IMAGE = 5


def rows(scratch: Path) -> Iterator[Row]:
    rng, films = np.random.default_rng(0), cycle(sorted((DATA / "mias/images").iterdir()))
    pairs, masses, findings = [], [], []
    for number, laterality, view in product(range(WOMEN), "LR", ("CC", "MLO")):
        key = {"patient": f"w{number}", "laterality": laterality, "view": view}
        (image := scratch / f"{number}{laterality}{view}.png").symlink_to(next(films))
        pairs.append(key | {"recent": image.name, "pixel_mm": 0.2})
        if number % 5 == 0 and laterality == "L":
            masses.append(key | {"label": "suspicious", "x": 500, "y": 600, "radius": 50})
            findings.append(key | {"x": 510, "y": 590, "mass_score": rng.beta(4, 2)})
        elif (laterality, view) == ("L", "CC"):
            masses.append({"patient": key["patient"], "label": "normal"})
        for x, y in rng.integers(1000, size=(FALSE_PER_IMAGE, 2)):
            findings.append(key | {"x": x, "y": y, "mass_score": rng.beta(1, 4)})
    for name, table in {"pairs": pairs, "masses": masses, "findings": findings}.items():
        pd.DataFrame(table).to_csv(scratch / f"{name}.csv", index=False)
    inputs = ["--images", scratch / "pairs.csv", "--marks", scratch / "masses.csv"]
    command = [BIN / "breastcad", "evaluate", scratch / "findings.csv", *inputs, "--threshold", 0.5]
    cost = measure([*command, "--out", scratch / "out"])
    work = f"`evaluate`, {len(findings):,} findings in {WOMEN:,} women"
    yield Row(work, "phantom", str(cost), target="20 s", met=cost.wall_s <= 20)
