"""This module chooses the starting rounds that a study adapts.

Starting from a good model keeps a study of few women from making it worse.
"""

from dataclasses import dataclass, field
from pathlib import Path

from breastcad.classification.updating import LinearModel
from breastcad.evaluation.operating_point import Thresholds
from breastcad.mammography.prepare.network.hashes import any_match
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.model import ROUNDS_FILE, SavedRounds
from breastcad.models.card import ModelCard
from breastcad.settings.classification import Classification


@dataclass(frozen=True)
class StartingRounds:
    """These are the linear models of rounds 1 and 2 from which a study's own are adapted."""

    rounds: tuple[LinearModel, LinearModel]
    thresholds: Thresholds | None = None
    """These are the thresholds of the saved model that gave the rounds, if the default rule set
    them."""
    reference_suspicions: list[float] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    """These are the perceptual hashes of the images that the rounds were fitted on."""

    def fits(self, study: RegionDataset) -> bool:
        """Return whether the study measured every feature that the rounds read."""
        columns = set(study.regions["subtraction"])
        return all(columns.issuperset(each.weights) for each in self.rounds)


OF_MASSES = StartingRounds(
    (LinearModel({"network_mass": 1, "views_mass": 1}), LinearModel({"network_suspicious": 1}))
)
OF_CANCERS = StartingRounds(
    (
        LinearModel({"network_mass": 0.5, "network_cancer": 0.5, "views_mass": 1}),
        LinearModel({"network_suspicious": 0.5, "network_cancer": 0.5}),
    )
)
"""`OF_MASSES` and `OF_CANCERS` are not fitted: they take the network's own logits as log-odds. The
second needs a network that has a cancer map."""


def starting_rounds(model: Path | None, study: RegionDataset) -> StartingRounds | None:
    """Return a saved model's rounds if they are linear and saw none of the study's women.

    Otherwise the network's own logits serve, and without a network there is no start.
    """
    choices = [model and _of_model(model), OF_CANCERS, OF_MASSES]
    usable = (each for each in choices if each and each.fits(study))
    return next((each for each in usable if not any_match(study.hashes(), each.seen)), None)


def _of_model(folder: Path) -> StartingRounds | None:
    if not (folder / ROUNDS_FILE).exists():
        return None
    card, saved = ModelCard.read(folder), SavedRounds.read(folder)
    first, second = (LinearModel.of(r.fitted, r.features) for r in (saved.mass, saved.suspicious))
    if first is None or second is None:
        return None
    by_default_rule = Classification(**card.settings["classification"]).is_default
    thresholds = Thresholds(card.threshold, card.suspicion_threshold) if by_default_rule else None
    return StartingRounds((first, second), thresholds, card.reference_suspicions, saved.seen)
