"""This module saves a study's model, which is the winning detector of each fold.

The saved model holds all that prediction needs, and no patient's ID.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path
from statistics import mode
from typing import Any

from breastcad.cohort.paths import MriPaths, fold_name
from breastcad.io.result_tables import read_frame
from breastcad.models.cache import MADE_FROM
from breastcad.models.card import ModelCard
from breastcad.mri.prepare.scan import ScanCohort
from breastcad.mri.study.fine_tune import mean_threshold, network_checksums
from breastcad.mri.study.fold_scores import FoldScores
from breastcad.mri.study.training_data import FoldPatients

NOT_EVALUATED = """\
Each fold's detector was evaluated alone, on that fold's test patients. Prediction merges them all,
and the merged detector is not evaluated: its threshold is only the mean of the folds'. To evaluate
it, run `breastcad predict` with --marks on patients whom no fold saw.

This is research software, not a medical device.
"""


def save_model(paths: MriPaths, methods: Mapping[str, dict[str, Any]], folder: Path) -> None:
    """Copy each fold's winning detector into `folder`, with a card for each and one for all.

    `methods` maps each experiment's name to the settings that the cards record. The top card has
    the mean of the folds' thresholds, and the settings of the experiment that won most folds.
    """
    chosen = read_frame(paths.table("winners"))
    phantoms = {case.patient for case in ScanCohort.read(paths.cohort).cases if case.phantom}
    cards, trained_on = [], set()
    for number, experiment in zip(chosen["fold"], chosen["experiment"], strict=True):
        target = folder / fold_name(number)
        source = paths.experiment(experiment).fold(number)
        patients = FoldPatients.read(source.patients)
        card = ModelCard(
            modality="mri",
            settings=methods[experiment],
            threshold=FoldScores.read(source.scores).threshold,
            training_patients=len(patients.train),
            phantoms=not phantoms.isdisjoint(patients.train),
            seen=patients.seen,
            networks=network_checksums(source.model),
        )
        shutil.copytree(source.model, target, ignore=shutil.ignore_patterns(".*", MADE_FROM))
        card.write(target)
        cards.append(card)
        trained_on.update(patients.train)
    ModelCard(
        modality="mri",
        settings=methods[mode(chosen["experiment"])],
        threshold=mean_threshold(folder),
        training_patients=len(trained_on),
        phantoms=any(card.phantoms for card in cards),
        seen=sorted({study for card in cards for study in card.seen}),
    ).write(folder)
    (folder / "README.txt").write_text(NOT_EVALUATED)
