"""A saved model on new patients. With their marks, this is an external validation."""

from pathlib import Path

import numpy as np
import pandas as pd

from breastcad.classification.scorers import EVEN_ODDS
from breastcad.cohort.paths import MammographyPaths
from breastcad.errors import InputError
from breastcad.io.result_tables import read_frame
from breastcad.mammography.prepare.network.hashes import any_match
from breastcad.mammography.study.dataset import NOBODY_READ, RegionDataset
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.held_out import PooledScores
from breastcad.mammography.study.model import SavedRounds
from breastcad.mammography.study.summary import summarise_by_prior
from breastcad.models.card import ModelCard
from breastcad.models.model import Model, refuse_scoring


def predict(study: RegionDataset, model: Path, threshold: float | None = None) -> PairEvaluation:
    """Both rounds on every region, by default at the model's threshold. Marks must be unseen."""
    card, rounds = ModelCard.read(model), SavedRounds.read(model)
    if rounds.mass.fitted is None:
        raise InputError(
            f"The model in {model} cannot find masses: its training regions were all of one "
            "class. Train on a cohort with both masses and normal tissue."
        )
    read = study.images[study.images["was_read"]]
    refuse_scoring(set(read["patient"][[any_match(each, rounds.seen) for each in read["hashes"]]]))
    regions = study.regions["subtraction"]
    mass = rounds.mass.score(regions, card.threshold if threshold is None else threshold)
    suspicious = rounds.suspicious.score(regions, EVEN_ODDS)
    merge = card.settings["classification"]["merge_duplicates"]
    # A threshold that the user gives is the only one, so that it means what it says.
    by_suspicion = card.suspicion_threshold if threshold is None else None
    product = mass.values * suspicious.values
    suspicion = PooledScores(product, product >= (np.inf if by_suspicion is None else by_suspicion))
    return PairEvaluation.of(study, "subtraction", mass, suspicious, merge, suspicion)


def open_model(folder: Path) -> Model:
    """With the IDs that it saw, if the run that made it is around it: they catch another visit."""
    model, run = Model.open(folder), MammographyPaths(folder.parents[1] / folder.name)
    if not run.pairs.exists():
        return model
    read = read_frame(run.pairs).query("status == 'read'")
    return Model(folder, model.card, set(read["patient"]))


def validate(evaluation: PairEvaluation, seed: int) -> dict[str, pd.DataFrame]:
    """The tables that judge a prediction, by name, on the images that a radiologist read."""
    read = evaluation.where(evaluation.cases["was_read"])
    if read.cases.empty:
        raise InputError(NOBODY_READ)
    metrics = summarise_by_prior(read, seed)
    return {"metrics": metrics, "froc": read.froc().curve(), "lesions": read.lesions}
