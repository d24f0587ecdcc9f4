"""This module reads, writes and applies a saved model's two rounds, which are in `rounds.json`."""

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from breastcad.classification.fitted import Fitted
from breastcad.classification.scorers import EVEN_ODDS
from breastcad.errors import InputError
from breastcad.evaluation.operating_point import Thresholds
from breastcad.io.files import write_if_changed
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.held_out import PooledScores

ROUNDS_FILE = "rounds.json"


class SavedRound(BaseModel, frozen=True):
    """A SavedRound is one round's classifier, with the names of its features in order."""

    features: list[str]
    fitted: Fitted | None
    """This is None if the training cohort lacked one of the round's classes."""

    def score(self, regions: pd.DataFrame, threshold: float) -> PooledScores:
        """Score each region, and call those that reach `threshold`. An unfitted round gives NaN."""
        values = np.full(len(regions), np.nan)
        if self.fitted and len(regions):
            if lacking := [name for name in self.features if name not in regions]:
                raise InputError(
                    f"The model needs the feature {lacking[0]!r}, which was not measured. Use "
                    "the release and the settings that its model.json names, or train it again."
                )
            [classifier] = self.fitted.scorers
            values = self.fitted.score(regions[self.features].to_numpy(float), classifier)
        return PooledScores(values, values >= threshold)


class SavedRounds(BaseModel, frozen=True):
    """These are a model's two classifiers: `mass` is round 1, and `suspicious` is round 2."""

    mass: SavedRound
    suspicious: SavedRound
    seen: list[str] = []
    """These are the sorted perceptual hashes of the images that the rounds were fitted on."""

    def evaluated(
        self, study: RegionDataset, thresholds: Thresholds, merge_duplicates: bool = True
    ) -> PairEvaluation:
        """Score every region by both rounds. A finding counts if it reaches either threshold."""
        regions = study.regions["subtraction"]
        mass = self.mass.score(regions, thresholds.score)
        suspicious = self.suspicious.score(regions, EVEN_ODDS)
        product = mass.values * suspicious.values
        least = np.inf if thresholds.suspicion is None else thresholds.suspicion
        suspicion = PooledScores(product, product >= least)
        return PairEvaluation.of(
            study, "subtraction", mass, suspicious, merge_duplicates, suspicion
        )

    def write(self, folder: Path) -> None:
        write_if_changed(folder / ROUNDS_FILE, self.model_dump_json())

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read the rounds of the model in `folder`, or raise InputError."""
        try:
            return cls.model_validate_json((folder / ROUNDS_FILE).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(
                f"{folder / ROUNDS_FILE} is missing or damaged. Copy it again."
            ) from error
