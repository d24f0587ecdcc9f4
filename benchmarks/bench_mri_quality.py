"""What small.yaml's detector finds in patients whom it never saw, through the whole workflow."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, measure
from breastcad.io.result_tables import read_frame
from breastcad.phantoms.mri import write_cohort
from harness.support import DATA, configure, snakemake, snakemake_command, unpack_duke

SEEDS = (0, 1, 2)
PHANTOMS = 20
RATES = (0.25, 1, 4)
EXPERIMENTS = Path("results/mri/experiments")


def rows(scratch: Path) -> Iterator[Row]:
    yield _real_pair(scratch)
    yield from _phantoms(scratch)


def _real_pair(scratch: Path) -> Row:
    study = {"images": unpack_duke(scratch / "duke"), "boxes": DATA / "duke/Annotation_Boxes.csv"}
    table, first, scores = EXPERIMENTS / "default/findings.csv", [], []
    for seed in SEEDS:
        folder = configure(scratch / "real", seed=seed, mri=study | {"folds": 2})
        snakemake(folder, table, presets=["small"])
        for _, own in read_frame(folder / table).groupby("patient"):
            hits = own["lesion"].notna()
            first.append(hits[own["rank"] == 1].item())
            scores.append(f"{own['score'][hits].max():.2f}/{own['score'][~hits].max():.2f}")
    return Row(
        f"Two Duke patients, each searched by the other's model, {len(SEEDS)} seeds",
        "real",
        f"the lesion is the first finding {sum(first)} times of {len(first)}",
        f"its score/the best other's: {', '.join(scores)}",
        "every time",
        all(first),
    )


def _phantoms(scratch: Path) -> Iterator[Row]:
    write_cohort(scratch, PHANTOMS, seed=2)
    study = {"images": scratch / "images", "boxes": scratch / "boxes.csv", "folds": 2}
    study["unmarked"] = "lesion-free"
    folder = configure(scratch / "default", mri=study)
    snakemake(folder, EXPERIMENTS / "default/fold-01/records", presets=["small"])
    model = EXPERIMENTS / "default/fold-01/model"
    cost = measure(snakemake_command(folder, model, presets=["small"]))
    yield Row("Training a fold with small.yaml, start-up included", "phantom", str(cost))
    ours = _sensitivities(folder, "default", ["small"])
    paper = _sensitivities(configure(scratch / "paper", mri=study), "ten-fold", ["paper", "small"])
    yield Row(
        f"MRI lesions found at {' / '.join(map(str, RATES))} false findings a scan, "
        f"{PHANTOMS} patients in two folds, small.yaml",
        "phantom",
        " / ".join(f"{share:.0%}" for share in ours),
        "paper.yaml: " + " / ".join(f"{share:.0%}" for share in paper),
        "90 % at 1; above the paper's",
        ours[RATES.index(1)] >= 0.9 and sum(ours) > sum(paper),
    )


def _sensitivities(folder: Path, experiment: str, presets: list[str]) -> list[float]:
    table = EXPERIMENTS / experiment / "metrics.csv"
    snakemake(folder, table, presets=presets)
    values = read_frame(folder / table).set_index("metric")["value"]
    return [values[f"sensitivity_at_{rate:g}"] for rate in RATES]
