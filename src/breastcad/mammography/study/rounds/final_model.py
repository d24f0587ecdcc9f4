"""This module fits the final rounds, and saves them with the networks and the model card."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from breastcad.evaluation.operating_point import Thresholds, choose_thresholds
from breastcad.learning.lite import checksum
from breastcad.mammography.prepare.network.card import (
    CHANGE_WEIGHTS,
    NETWORK_CARD,
    NETWORK_WEIGHTS,
    change_network,
    network_folder,
)
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.model import SavedRound, SavedRounds
from breastcad.mammography.study.round_numbers import DETECTION, ROUNDS
from breastcad.mammography.study.rounds.fitting import RoundFitter
from breastcad.mammography.study.trials import main_folds, main_trial, patients_in
from breastcad.models.card import ModelCard
from breastcad.settings.mammography import Mammography

MIN_REFERENCE_WOMEN = 20
"""A study with fewer women without cancer keeps the percentiles of the model that it adapted."""


def write_model(
    folder: Path,
    study: RegionDataset,
    held_out: PairEvaluation,
    fitter: RoundFitter,
    network: Path | None = None,
) -> None:
    """Fit both rounds, and write them with all else that `predict` needs.

    Args:
        folder: The new folder to write the model in.
        study: All the women of the study.
        held_out: Their findings from the folds, which set the thresholds and the percentiles.
        fitter: The fitter of the women whom the model's network did not train on.
        network: The folder of that network, if the study trained it.
    """
    settings, classifier = fitter.settings, fitter.settings.classification.classifier
    patients = patients_in(main_folds(study.women(), settings, fitter.seed))
    mass, suspicious = (
        SavedRound(features=fitter.examples(t).names, fitted=fitter.fit(t, patients, rivals=False))
        for t in (main_trial(settings, round_) for round_ in ROUNDS)
    )
    anchor = fitter.anchor(main_trial(settings, DETECTION), classifier)
    thresholds = choose_thresholds(held_out, settings.classification, anchor)
    reference, seen = suspicions_without_cancer(held_out), fitter.start.seen if fitter.start else []
    if fitter.start and anchor and len(reference) < MIN_REFERENCE_WOMEN:
        reference = fitter.start.reference_suspicions
    study = study.among(patients)
    rounds = SavedRounds(mass=mass, suspicious=suspicious, seen=sorted(study.hashes().union(seen)))
    files = {}
    if network := network or network_folder(settings.subtraction):
        files[NETWORK_WEIGHTS] = network / NETWORK_WEIGHTS
    if settings.subtraction.change != "contrast":
        files[CHANGE_WEIGHTS] = change_network(settings.subtraction).path
    save_model(folder, study, settings, rounds, thresholds, reference, files)


def save_model(
    folder: Path,
    study: RegionDataset,
    settings: Mammography,
    rounds: SavedRounds,
    thresholds: Thresholds,
    reference: Collection[float],
    networks: Mapping[str, Path],
) -> None:
    """Write the rounds that were fitted on `study`, a copy of each network, and the model card.

    `reference` holds the suspicions of women without cancer, from which percentiles are computed.
    `networks` maps each file name in `folder` to the file to copy.
    """
    rounds.write(folder)
    for name, source in networks.items():
        shutil.copyfile(source, folder / name)
    if NETWORK_WEIGHTS in networks:
        shutil.copyfile(networks[NETWORK_WEIGHTS].with_name(NETWORK_CARD), folder / NETWORK_CARD)
    method = settings.plain("subtraction", "classification")
    method["subtraction"] |= {"methods": ["subtraction"], "network": None}
    ModelCard(
        modality="mammography",
        settings=method,
        threshold=thresholds.score,
        suspicion_threshold=thresholds.suspicion,
        reference_suspicions=sorted(reference),
        networks={name: checksum((folder / name).read_bytes()) for name in networks},
        training_patients=study.images["patient"].nunique(),
        phantoms=study.images["phantom"].any(),
        seen=sorted(study.fingerprints()),
    ).write(folder)


def suspicions_without_cancer(evaluation: PairEvaluation) -> list[float]:
    """Return the highest `suspicion` of each woman who has no suspicious lesion."""
    cases = evaluation.cases
    unlocated = cases["patient"][cases["breast_label"] == "suspicious"]
    women = set(cases["patient"]).difference(evaluation.cancers["patient"], unlocated)
    highest = evaluation.findings.groupby("patient")["suspicion"].max()
    return [float(value) for value in highest.reindex(sorted(women), fill_value=0.0).dropna()]
