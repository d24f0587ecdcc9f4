"""A saved model on new patients. With their marks, this is an external validation."""

from pathlib import Path

import pandas as pd

from breastcad.cohort.paths import MammographyPaths
from breastcad.errors import InputError
from breastcad.evaluation.operating_point import Thresholds
from breastcad.io.result_tables import read_frame
from breastcad.mammography.prepare.network.hashes import any_match
from breastcad.mammography.study.dataset import NOBODY_READ, RegionDataset
from breastcad.mammography.study.findings import PairEvaluation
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
    # A threshold that the user gives is the only one, so that it means what it says.
    own = Thresholds(card.threshold, card.suspicion_threshold)
    thresholds = own if threshold is None else Thresholds(threshold)
    return rounds.evaluated(study, thresholds, card.settings["classification"]["merge_duplicates"])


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
