"""The default mammography study on mini-MIAS, in ten folds by patient."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.measure import Row, measure
from harness.support import DATA, configure, snakemake_command


def rows(scratch: Path) -> Iterator[Row]:
    inputs = {"pairs": DATA / "mias/pairs.csv", "masses": DATA / "mias/masses.csv"}
    configure(scratch, mammography={**inputs, "folds": 10})
    cost = measure(snakemake_command(scratch, "mammography"))
    results = scratch / "results/mammography"
    summary = pd.read_csv(results / "tables/summary.csv").set_index("metric")
    regions = pd.read_csv(results / "pairs.csv").regions
    reached = summary.loc["masses_segmented"]
    yield Row(f"`mammography` on mini-MIAS, {len(regions)} films", "real", str(cost))
    yield Row(
        f"Masses that a candidate reaches, of {reached.lesions}",
        "real",
        f"{_interval(reached)}, with at most {regions.max()} an image",
        target="92 % with at most 40",
        met=reached.value >= 0.92 and regions.max() <= 40,
    )
    found = summary.loc["sensitivity_at_1"]
    work = "Masses found at one false mark an image"
    yield Row(work, "real", _interval(found), "", "75 %, aiming at 90 %", found.value >= 0.75)
    others = (f"{summary.value[f'sensitivity_at_{rate}']:.0%}" for rate in (0.25, 0.5, 2, 4))
    yield Row("The same at 0.25, 0.5, 2 and 4 false marks", "real", ", ".join(others))
    second = pd.read_csv(results / "metrics.csv").query("round == 2").iloc[0]
    yield Row(
        f"Suspicious against benign, {second.positives} and {second.negatives} masses",
        "real",
        f"AUC {second.auc:.2f} ({second.auc_low:.2f} to {second.auc_high:.2f})",
    )


def _interval(estimate: pd.Series) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.0%} to {estimate.high:.0%})"
