"""Leave-one-patient-out at the paper's size, on random features, for a few of its folds."""

import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, measure_call
from breastcad.classification.training import NETWORK_ENVIRONMENT, balance
from breastcad.mammography.study.rounds.cross_validation import cross_validate
from breastcad.mammography.study.trials import main_trial
from harness import plain
from harness.synthetic import random_study, study_settings

TARGET = 2
FOLDS = 2
NETWORK_WORK = {1: (1, 4), 2: (2, 100)}
"""For each round, the folds that are timed and their epochs."""


def paper_sized():
    return random_study(patients=80, regions=163, masses=2, features=96, signal=1.5)


def paper_settings(**changes):
    return study_settings("paper", folds="leave-one-patient-out", **changes)


def nine_together(out):
    settings = paper_settings(classifier="lda")
    folds = islice(cross_validate(paper_sized(), settings, seed=0), FOLDS)
    np.savez(
        out, **{f"{name} {own.number}": own.scores[name] for own in folds for name in own.scores}
    )


def nine_plainly(out):
    examples = paper_sized().examples("subtraction", 1, paper_settings().classification)
    scores = {}
    for number, patient in enumerate(examples.patients.unique()[:FOLDS], start=1):
        tested = (examples.patients == patient).to_numpy()
        for name, classifier in plain.classifiers(seed=0).items():
            model = plain.pipeline(classifier, seed=0)
            model.fit(examples.features[~tested], examples.labels[~tested])
            scores[f"{name} {number}"] = plain.scores(model, examples.features[tested])
    np.savez(out, **scores)


def network(out, round_, way):
    """Save the CPU seconds of training alone, and the AUC on the regions left out."""
    os.environ.update(NETWORK_ENVIRONMENT if way == "ours" else {}, TF_NUM_INTRAOP_THREADS="1")
    from sklearn.metrics import roc_auc_score

    from breastcad.classification.network import fit_network

    round_ = int(round_)
    folds, epochs = NETWORK_WORK[round_]
    settings = paper_settings(network={"epochs": epochs})
    recipe = main_trial(settings, round_).recipe(settings.classification, seed=0)
    examples = paper_sized().examples("subtraction", round_, settings.classification)
    rows = examples.features[examples.counted, : recipe.round.selected]
    labels = examples.labels[examples.counted]
    tested = np.arange(len(rows)) < len(rows) / 10
    training, start = balance(rows[~tested], labels[~tested], recipe), time.process_time()
    for _ in range(folds):
        model = (fit_network if way == "ours" else plain_fit)(*training, recipe)
    seconds = time.process_time() - start
    np.save(out, [seconds, roc_auc_score(labels[tested], model.score(rows[tested]))])


def plain_fit(rows, labels, recipe):
    import keras

    from breastcad.classification.network import as_layers, build_network

    own = recipe.settings.network
    model = build_network(rows.shape[1], recipe.round.batch_normalisation, own, recipe.seed)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(recipe.round.learning_rate), loss)
    model.fit(rows, labels.astype(int), batch_size=own.batch, epochs=own.epochs, verbose=0)
    return as_layers(model)


def rows(scratch: Path) -> Iterator[Row]:
    files = scratch / "ours.npz", scratch / "plain.npz"
    ours, theirs = map(measure_call, (nine_together, nine_plainly), files)
    first, second = map(np.load, files)
    apart, gain = max(np.abs(first[n] - second[n]).max() for n in second), theirs.cpu_s / ours.cpu_s
    yield Row(
        f"Round 1, nine classifiers in all, {FOLDS} of 80 folds, 13,040 rows of random features",
        "phantom",
        f"{ours}; {gain:.2f} times as fast; scores within {apart:.0e}",
        f"An imbalanced-learn pipeline for each: {theirs}",
        "Twice as fast, with the same results",
        bool(gain >= TARGET and apart < 1e-6),
    )
    for round_, (folds, epochs) in NETWORK_WORK.items():
        for way in ("ours", "plain"):
            measure_call(network, scratch / way, round_, way)
        (ours, auc), (theirs, their_auc) = (
            np.load(scratch / f"{w}.npy") for w in ("ours", "plain")
        )
        yield Row(
            f"Round {round_}, the network, {folds} × {epochs} epochs on one core, imports apart",
            "phantom",
            f"{ours:.1f} CPU s; {theirs / ours:.1f} times as fast; AUC {auc:.2f}",
            f"Keras `fit`: {theirs:.1f} CPU s; AUC {their_auc:.2f}",
            "Twice as fast",
            bool(theirs / ours >= TARGET),
        )
