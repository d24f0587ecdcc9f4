"""Default studies on a few mini-MIAS women, against the ready model on the other women."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Row
from breastcad.cohort.paths import MammographyPaths
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.prediction import predict
from breastcad.mammography.study.rounds.cross_validation import cross_validate
from breastcad.mammography.study.rounds.final_model import write_model
from breastcad.mammography.study.rounds.fitting import RoundFitter
from breastcad.mammography.study.rounds.start import starting_rounds
from breastcad.mammography.study.summary import pair_metrics
from breastcad.mammography.study.tables import StudyTables
from breastcad.models.ready import SHIPPED
from breastcad.settings.mammography import Mammography
from harness.support import DATA, configure, snakemake

READY = SHIPPED / "mammography"
DRAWS = 10
METRICS = {
    "sensitivity_at_0.5": "masses found at 0.5 false findings an image",
    "patient_auc_suspicious": "AUC of cancer",
    "findings_per_patient": "findings a woman",
}


def rows(scratch: Path) -> Iterator[Row]:
    inputs = {"pairs": DATA / "mias/pairs.csv", "masses": DATA / "mias/masses.csv"}
    snakemake(configure(scratch, mammography=inputs), "mammography_subtract")
    mias = RegionDataset.read(MammographyPaths(scratch / "results/mammography"), ["subtraction"])
    everyone = sorted(set(mias.images["patient"]))
    for count in 12, 40:
        draws = []
        for seed in range(DRAWS):
            drawn = set(np.random.default_rng(seed).choice(everyone, count, replace=False))
            others = mias.among(set(everyone) - drawn)
            model = _study(mias.among(drawn), scratch / f"model-{count}-{seed}")
            ours, theirs = (pair_metrics(predict(others, each)) for each in (model, READY))
            draws += [(name, ours[name].value, theirs[name].value) for name in METRICS]
        means = pd.DataFrame(draws).groupby(0).mean()
        for name, words in METRICS.items():
            ours, theirs = means.loc[name]
            work = f"A study of {count} women, on the others: {words}, mean of {DRAWS} draws"
            yield Row(work, "real", f"{ours:.3f}", f"The ready model: {theirs:.3f}")


def _study(women: RegionDataset, folder: Path) -> Path:
    settings, start = Mammography(), starting_rounds(READY, women)
    folds = cross_validate(women, settings, seed=0, start=start)
    held_out = StudyTables(women, folds, settings, seed=0).evaluations["subtraction"]
    write_model(folder, women, held_out, RoundFitter(women, settings, 0, start))
    return folder
