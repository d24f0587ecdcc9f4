"""This module applies a saved model to new patients, and validates it if they have marks."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from breastcad.cohort.case import UNREAD, Note
from breastcad.cohort.paths import MammographyPaths
from breastcad.errors import InputError
from breastcad.evaluation.operating_point import Thresholds
from breastcad.io.result_tables import read_frame, write_frame
from breastcad.mammography.index.manifest import PairCohort, ViewKey
from breastcad.mammography.prepare.network.hashes import any_match
from breastcad.mammography.study.dataset import IMAGE_COLUMNS, NOBODY_TO_SCORE, RegionDataset
from breastcad.mammography.study.findings import FINDING_COLUMNS, PairEvaluation
from breastcad.mammography.study.model import SavedRounds
from breastcad.mammography.study.summary import summarise_by_prior
from breastcad.models.card import ModelCard
from breastcad.models.model import Model, refuse_scoring

SEARCHED_FOR = "masses, not calcifications"
EMPTY_TABLES = (
    FINDING_COLUMNS,
    [
        *("pair", *IMAGE_COLUMNS, "candidates", "findings", "suspicious_findings"),
        *("top_mass_score", "top_suspicion", "warnings"),
    ],
    [
        *("patient", "score", "suspicion", "left_score", "left_suspicion", "right_score"),
        *("right_suspicion", "masses", "percentile"),
    ],
)
"""The tables of findings, cases and patients have these columns if no image was searched."""


def predict(study: RegionDataset, model: Path, threshold: float | None = None) -> PairEvaluation:
    """Score every region with the model in the folder `model`, by default at its own thresholds.

    Raise an InputError if the rounds were fitted on an image that would be scored against marks.
    """
    card, rounds = ModelCard.read(model), SavedRounds.read(model)
    if rounds.mass.fitted is None:
        raise InputError(
            f"The model in {model} cannot find masses: its training regions were all of one "
            "class. Train on a cohort with both masses and normal tissue."
        )
    scored = study.images[study.images["was_read"]]
    is_seen = [any_match(each, rounds.seen) for each in scored["hashes"]]
    refuse_scoring(set(scored["patient"][is_seen]))
    # A threshold from the user replaces both of the model's, so that `mass_score` alone decides.
    saved = Thresholds(card.threshold, card.suspicion_threshold)
    thresholds = saved if threshold is None else Thresholds(threshold)
    return rounds.evaluated(study, thresholds, card.settings["classification"]["merge_duplicates"])


def open_model(folder: Path) -> Model:
    """Open a model, with its training patients' IDs if it is still in the run that made it.

    The IDs reveal another visit of a training patient, which no fingerprint would match.
    """
    model, run = Model.open(folder), MammographyPaths(folder.parent.parent / folder.name)
    if not run.pairs.exists():
        return model
    training = read_frame(run.pairs).query("status == 'read'")
    return Model(folder, model.card, set(training["patient"]))


def validate(evaluation: PairEvaluation, seed: int) -> dict[str, pd.DataFrame]:
    """Return the tables that score a prediction, by name, on the images that a radiologist read."""
    scored = evaluation.where(evaluation.cases["was_read"])
    if scored.cases.empty:
        raise InputError(NOBODY_TO_SCORE)
    metrics = summarise_by_prior(scored, seed)
    return {"metrics": metrics, "froc": scored.froc().curve(), "lesions": scored.lesions}


def write_prediction(
    paths: MammographyPaths, folder: Path, threshold: float | None, seed: int | None = None
) -> None:
    """Apply the model in `folder` to the prepared pairs, and write the prediction's tables.

    Given the `seed` of the intervals, it also scores the findings against the marks. If no image
    can be scored, the tables of scores are empty files.
    """
    model, cohort, tables = open_model(folder), PairCohort.read(paths.cohort), paths.predicted
    model.refuse_seen(cohort.cases)
    findings, cases, patients = (pd.DataFrame(columns=names) for names in EMPTY_TABLES)
    scored: dict[str, pd.DataFrame] = {}
    if cohort.cases:
        study = RegionDataset.read(paths, ["subtraction"], unread=True)
        evaluation = predict(study, folder, threshold)
        findings, cases = evaluation.findings, evaluation.by_image()
        patients = evaluation.patients(model.card.reference_suspicions)
        if seed is not None and cohort.can_be_scored:
            scored = validate(evaluation, seed)
    write_frame(tables.findings, findings)
    write_frame(tables.cases, _with_unsearched_images(cases, cohort.unsearched))
    write_frame(tables.patient_scores, _with_unsearched_women(patients, cohort.unsearched))
    for path in (tables.metrics, tables.froc, tables.lesions) if seed is not None else ():
        if scored:
            write_frame(path, scored[path.stem])
        else:
            path.write_text("")


def _with_unsearched_images(cases: pd.DataFrame, unsearched: Sequence[Note]) -> pd.DataFrame:
    """Add a row without any count for each image or file that could not be searched."""
    rows = [
        {"patient": note.patient, "pair": note.case, "warnings": f"{UNREAD}: {note.reason}"}
        | (key._asdict() if (key := ViewKey.named(note.patient, note.case)) else {})
        for note in unsearched
    ]
    cases = cases.assign(searched_for=SEARCHED_FOR).astype({"candidates": "Int64"})
    both = pd.concat([cases, pd.DataFrame(rows)], ignore_index=True) if rows else cases
    return both.sort_values(["patient", "pair"], kind="stable")


def _with_unsearched_women(patients: pd.DataFrame, unsearched: Sequence[Note]) -> pd.DataFrame:
    """Count each woman's unsearched images as `unread`. If all are, she has no scores."""
    missing = Counter(note.patient for note in unsearched if note.patient)
    everyone = pd.Index(sorted({*patients["patient"], *missing}), name="patient")
    table = patients.astype({"masses": "Int64"}).set_index("patient").reindex(everyone)
    return table.assign(unread=[missing[patient] for patient in everyone]).reset_index()
