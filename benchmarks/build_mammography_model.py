"""Assemble the ready mammography model around a trained network, and print its figures.

    python -m benchmarks.build_mammography_model NETWORK WORK

Both rounds are fitted by an ordinary study, on the CBIS-DDSM women that the network never saw.
The healthy women of mini-MIAS set the threshold, and nothing else. The model is WORK/model.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from breastcad.cohort.paths import MammographyPaths
from breastcad.mammography.index.build import write_index
from breastcad.mammography.index.manifest import Pair
from breastcad.mammography.prepare.cohort import write_cohort
from breastcad.mammography.prepare.job import subtract_pair
from breastcad.mammography.study.cross_validation import cross_validate
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.final_model import write_model
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.network.images import is_held_out
from breastcad.mammography.study.prediction import predict
from breastcad.mammography.study.summary import by_patient, summarise
from breastcad.mammography.study.tables import StudyTables
from breastcad.models.card import ModelCard
from breastcad.settings.mammography import Mammography
from tests.support import DATA

HOLD_OUT = 8
HEALTHY_CLEARED = 0.75
SEED = 0
SUBTRACTION = {
    "pixel_mm": 0.4,
    "segmentation": {"method": "network"},
    "features": {"temporal": False},
}
CLASSIFICATION = {
    # Nearly every film here has a mass, so no feature may rank a region within its image.
    "round_1": {"features": ["network_*", "views_mass", "mass_size"], "penalty": 10},
    "round_2": {"features": ["network_suspicious", "views_suspicious"], "penalty": 10},
}


def build(network: Path, work: Path) -> None:
    settings = Mammography(
        subtraction=SUBTRACTION | {"network": network}, classification=CLASSIFICATION
    )
    cbis, mias = (prepared(name, settings, work) for name in ("cbis", "mias"))
    folds = cross_validate(cbis, settings, SEED)
    held_out = StudyTables(cbis, folds, settings, SEED).evaluations["subtraction"]
    model = work / "model"
    write_model(model, cbis, held_out.findings, settings, SEED)
    healthy = by_patient(predict(mias, model)).query("masses == 0")["top_mass_score"]
    threshold = np.nextafter(np.quantile(healthy, HEALTHY_CLEARED, method="inverted_cdf"), 1)
    ModelCard.read(model).model_copy(update={"threshold": float(threshold)}).write(model)
    report("CBIS-DDSM, women set aside", held_out, threshold)
    report("mini-MIAS", predict(mias, model), threshold)


def prepared(name: str, settings: Mammography, work: Path) -> RegionDataset:
    """No score of this model depends on a prior, so each image is prepared alone, and once."""
    paths = MammographyPaths(work / name)
    tables = {table: DATA / name / f"{table}.csv" for table in ("pairs", "masses")}
    index = write_index(settings.model_copy(update=tables), paths)
    cases = [case for case in index.cases if name == "mias" or is_held_out(case.patient, HOLD_OUT)]
    index.model_copy(update={"cases": cases}).write(paths.index)
    for case in cases:
        if not paths.record(case.name).exists():
            pair = Pair.read(paths.manifest(case.name))
            alone = pair.model_copy(update={"prior": None, "prior_kind": "none"})
            subtract_pair(alone, settings.subtraction, paths.prepared / case.name)
    write_cohort(paths, settings.subtraction.plain())
    return RegionDataset.read(paths, ["subtraction"])


def report(title: str, evaluation: PairEvaluation, threshold: float) -> None:
    table = summarise(evaluation, SEED).set_index("metric")
    wanted = table.index.str.contains("sensitivity_at_[012]|patient_(?:auc|s.*ity)$")
    lesions, findings = evaluation.lesions, evaluation.findings
    scored = lesions.dropna(subset="suspicious_score")
    auc = roc_auc_score(scored["label"] == "suspicious", scored["suspicious_score"])
    false = pd.isna(findings["mark"]) & (findings["mass_score"] >= threshold)
    print(
        f"{title}: {table['patients'].iloc[0]} women, {len(evaluation.cases)} images, "
        f"{len(lesions)} masses\n{table.loc[wanted, ['value', 'low', 'high']].round(3)}\n"
        f"AUC of malignant against benign, {len(scored)} masses: {auc:.3f}\n"
        f"At {threshold:.3f}: {(lesions['mass_score'] >= threshold).mean():.1%} of masses, with "
        f"{false.sum() / len(evaluation.cases):.2f} false findings an image\n"
    )


if __name__ == "__main__":
    build(*(Path(argument).absolute() for argument in sys.argv[1:]))
