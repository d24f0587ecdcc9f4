"""This module fits the ready model's rounds and thresholds, and measures its performance."""

from pathlib import Path

import pandas as pd

from breastcad.classification.scorers import EVEN_ODDS
from breastcad.classification.updating import Update
from breastcad.cohort.folds import deal, ids_of, stratified
from breastcad.evaluation.operating_point import Thresholds, choose_thresholds
from breastcad.io.files import replacing_folder
from breastcad.mammography.prepare.network.card import CHANGE_WEIGHTS, NETWORK_WEIGHTS
from breastcad.mammography.ready.sources import indexed
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.model import SavedRound, SavedRounds
from breastcad.mammography.study.rounds.final_model import save_model, suspicions_without_cancer
from breastcad.mammography.study.rounds.start import OF_CANCERS
from breastcad.mammography.study.summary import summarise
from breastcad.settings.mammography import Mammography
from breastcad.settings.study.ready_models import ReadyMammography

SEED = 0
FOLDS = 5
"""The women on whom the rounds are fitted are evaluated by cross-validation in this many folds."""
SCORES = ["network_mass", "network_suspicious", "network_cancer*", "views_*"]
"""The rounds use only these features, so they need no prior and no handcrafted feature."""
METHOD = {
    "subtraction": {"features": {"extra": False, "temporal": False}},
    "classification": {
        name: {"features": SCORES, "penalty": 10} for name in ("round_1", "round_2")
    },
}


def write_ready_model(
    settings: ReadyMammography, network: Path, change: Path, out: Path
) -> pd.DataFrame:
    """Write the model to the folder `out`, and return each source's metrics at its thresholds.

    `network` is the folder of the trained mass network, and `change` is the change network's file.
    """
    method, work = Mammography(**METHOD), network.with_name("rounds-work")
    subtraction = method.subtraction.model_copy(update={"network": network})
    regions = {
        name: source.held_out_regions(subtraction)
        for pooled in (settings.sources, settings.reference)
        for name, source in zip(pooled, indexed(pooled, work), strict=True)
    }
    fitting, reference = (
        _joined([regions[name] for name in names])
        for names in (settings.sources, settings.reference or settings.sources)
    )
    rounds = _fitted(fitting, method)
    uncalled = rounds.evaluated(reference, Thresholds(EVEN_ODDS))
    thresholds = choose_thresholds(uncalled, method.classification)
    with replacing_folder(out) as folder:
        files = {NETWORK_WEIGHTS: network / NETWORK_WEIGHTS, CHANGE_WEIGHTS: change}
        percentiles = suspicions_without_cancer(uncalled)
        save_model(folder, fitting, method, rounds, thresholds, percentiles, files)
    held_out = _cross_validated(fitting, method, thresholds)
    evaluations = {
        name: held_out.among(set(regions[name].images["patient"])) for name in settings.sources
    }
    evaluations |= {
        name: rounds.evaluated(regions[name], thresholds) for name in settings.reference
    }
    tables = {name: summarise(evaluation, SEED) for name, evaluation in evaluations.items()}
    return pd.concat(tables, names=["source"]).reset_index(0)


def _fitted(study: RegionDataset, method: Mammography) -> SavedRounds:
    """Fit both rounds without class weights, so that scores are probabilities in this cohort."""
    saved = []
    for number, start in enumerate(OF_CANCERS.rounds, start=1):
        examples = study.examples("subtraction", number, method.classification)
        features, labels = examples.features[examples.counted], examples.labels[examples.counted]
        penalty = method.classification.round(number).penalty
        linear = Update(start, examples.names, features, labels, penalty).fitted()
        saved.append(SavedRound(features=examples.names, fitted=linear.as_fitted(examples.names)))
    return SavedRounds(mass=saved[0], suspicious=saved[1], seen=sorted(study.hashes()))


def _cross_validated(
    study: RegionDataset, method: Mammography, thresholds: Thresholds
) -> PairEvaluation:
    everyone, folds = set(study.images["patient"]), []
    for tested in map(ids_of, deal(stratified(study.women(), SEED), FOLDS)):
        rounds = _fitted(study.among(everyone.difference(tested)), method)
        folds.append(rounds.evaluated(study.among(tested), thresholds))
    return PairEvaluation.pooled(folds)


def _joined(studies: list[RegionDataset]) -> RegionDataset:
    return RegionDataset(
        pd.concat([study.images for study in studies]),
        pd.concat([study.marks for study in studies], ignore_index=True),
        {"subtraction": pd.concat([s.regions["subtraction"] for s in studies], ignore_index=True)},
    )
