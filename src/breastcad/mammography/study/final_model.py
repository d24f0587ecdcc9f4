"""Training the final model, on all patients of the study's folds."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd

from breastcad.mammography.prepare.network.card import NETWORK_CARD, NETWORK_WEIGHTS, network_folder
from breastcad.mammography.study.cross_validation import threshold_for, train_on
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.model import SavedRound, SavedRounds
from breastcad.mammography.study.trials import main_trial
from breastcad.models.card import ModelCard
from breastcad.settings.mammography import Mammography


def write_model(
    folder: Path, study: RegionDataset, held_out: pd.DataFrame, settings: Mammography, seed: int
) -> None:
    """`held_out` is the study's findings.csv, whose false findings set the threshold."""
    folds = main_trial(settings, 1).folds(study.women(), settings.split, seed).values()
    tested = int(study.images["patient"].isin([p for fold in folds for p in fold.test]).sum())
    study = study.among({patient for fold in folds for patients in fold for patient in patients})
    mass, suspicious = (_train(study, settings, round_, seed) for round_ in (1, 2))
    hashes = sorted({text for texts in study.images["hashes"] for text in texts})
    SavedRounds(mass=mass, suspicious=suspicious, seen=hashes).write(folder)
    unscored = held_out.loc[held_out["mass_score"].isna(), "pair"].nunique()
    false = held_out.loc[held_out["mark"].isna(), "mass_score"].dropna().to_numpy(float)
    rate = settings.classification.false_per_image and settings.classification.fallback_rate
    method = settings.plain("subtraction", "classification")
    method["subtraction"]["methods"] = ["subtraction"]
    if network := network_folder(settings.subtraction):
        for name in NETWORK_CARD, NETWORK_WEIGHTS:
            shutil.copyfile(network / name, folder / name)
    method["subtraction"]["network"] = None
    ModelCard(
        modality="mammography",
        settings=method,
        threshold=threshold_for(false, tested - unscored, rate),
        training_patients=study.images["patient"].nunique(),
        phantoms=study.images["phantom"].any(),
        seen=sorted(study.fingerprints()),
    ).write(folder)


def _train(study: RegionDataset, settings: Mammography, round_: int, seed: int) -> SavedRound:
    recipe = main_trial(settings, round_).recipe(settings.classification, seed)
    recipe = replace(recipe, classifiers=(settings.classification.classifier,))
    examples = study.examples("subtraction", round_, settings.classification)
    return SavedRound(
        features=examples.names, fitted=train_on(examples, set(examples.patients), recipe)
    )
