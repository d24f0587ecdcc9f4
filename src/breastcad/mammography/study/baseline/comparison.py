"""This module applies the ready model to a study's women, and compares the study with it."""

from collections.abc import Sequence
from pathlib import Path

from breastcad.cohort.paths import MammographyPaths
from breastcad.evaluation.baseline import remove_other_findings, write_baseline
from breastcad.io.result_tables import read_frame
from breastcad.mammography.index.manifest import Pair, PairCohort
from breastcad.mammography.prepare.job import search_pair, without_its_prior
from breastcad.mammography.prepare.network.card import read_network_card
from breastcad.mammography.prepare.network.hashes import any_match
from breastcad.mammography.study.baseline.settings import ready_subtraction
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.model import SavedRounds
from breastcad.mammography.study.prediction import predict
from breastcad.mammography.study.summary import pair_metrics
from breastcad.models.model import Model
from breastcad.settings.classification import Classification


def search_with_ready(pair: Pair, model: Path, folder: Path) -> None:
    """Write the regions that the ready model finds in a pair's recent image."""
    search_pair(without_its_prior(pair), ready_subtraction(model), folder)


def compare_with_ready(
    model: Path,
    paths: MammographyPaths,
    searched: Sequence[Path],
    settings: Classification,
    seed: int,
) -> None:
    """Write `baseline.csv`, which compares the study with the ready model in the folder `model`.

    `searched` has a folder for each pair, with the regions that the ready model found. If it is
    empty, the ready model scores the study's own regions. Women whom it has seen are left out.
    """
    remove_other_findings(paths, searched)
    women = RegionDataset.read(paths, ["subtraction"])
    folds = read_frame(paths.table("thresholds")).set_index("patient")["fold"].to_dict()
    study = PairEvaluation(
        women.among(list(map(str, folds))).images.reset_index(),
        read_frame(paths.lesions, ["label", "call"]),
        read_frame(paths.findings, ["call"]),
    )
    if searched:
        women = women.with_regions_from({folder.name: folder for folder in searched})
    hashes = [*read_network_card(model).seen, *SavedRounds.read(model).seen]
    images = women.images
    seen = set(images["patient"][[any_match(each, hashes) for each in images["hashes"]]])
    seen |= Model.open(model).seen(PairCohort.read(paths.cohort).cases)
    unseen = women.among(set(images["patient"]) - seen)
    ready = predict(unseen, model) if len(unseen.images) else study.among([])
    tested_in = {str(patient): int(fold) for patient, fold in folds.items()}
    write_baseline(paths, study, ready, seen, tested_in, settings, pair_metrics, seed)
