"""This module compares a study with the ready model, on the same patients and by the same rule."""

import shutil
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

import pandas as pd

from breastcad.cohort.paths import BranchPaths
from breastcad.evaluation.evaluation import Evaluation, Metrics
from breastcad.evaluation.operating_point import choose_thresholds
from breastcad.grouping import grouped
from breastcad.io.records import Record
from breastcad.io.result_tables import write_rows
from breastcad.settings.study.operating_point import OperatingPoint

BranchEvaluation = TypeVar("BranchEvaluation", bound=Evaluation)


class BaselineRow(NamedTuple):
    """A BaselineRow is a row of `baseline.csv`.

    `difference` is the study's `value` minus the `ready` model's. `low` and `high` bound its 95 %
    interval.
    """

    metric: str
    value: float
    ready: float
    difference: float
    low: float
    high: float


class BaselineConditions(Record, frozen=True):
    """This records on whom, and at what threshold, a study was compared with the ready model."""

    patients: int
    with_lesion: int
    seen: int
    """This many test patients are left out because the ready model was trained on them."""
    unread: int
    """This many are left out because the ready model, or the study, could not score them."""
    own_threshold: bool
    """This is true if the ready model kept its threshold, and false if the study's rule set it in
    each fold."""


def write_baseline(
    paths: BranchPaths,
    study: BranchEvaluation,
    ready: BranchEvaluation,
    seen: Collection[str],
    folds: Mapping[str, int],
    settings: OperatingPoint,
    metrics: Callable[[BranchEvaluation], Metrics],
    seed: int,
) -> None:
    """Write `baseline.csv`, with a row for each metric that both define, and its conditions.

    Args:
        paths: The branch's folder.
        study: The study's findings in its test patients.
        ready: The ready model's findings, at its own threshold, in all patients it could read.
        seen: The patients on whom the ready model was trained.
        folds: The fold that tested each patient.
        settings: The study's rule. If it is not the ready model's own, it sets that model's
            threshold for each fold, on the patients outside the fold.
        metrics: The function that computes the branch's metrics from an evaluation.
        seed: The seed of the bootstrap.
    """
    tested = set(study.cases["patient"])
    ready = ready.without(seen)
    own_threshold = settings.is_default or settings.rule.kind == "score"
    if not own_threshold:
        ready = _by_rule(ready, folds, settings)
    study, ready = study.on_cases_of(ready), ready.on_cases_of(study)
    rows = []
    if compared := study.cases["patient"].nunique():
        ours, theirs = metrics(study), metrics(ready)
        for name in (name for name in ours if name in theirs):
            if pd.notna(ours[name].value - theirs[name].value):
                difference = ours[name].minus(theirs[name], seed)[:3]
                rows.append(BaselineRow(name, ours[name].value, theirs[name].value, *difference))
    write_rows(paths.baseline, BaselineRow._fields, (row._asdict() for row in rows))
    left_out = len(tested.intersection(seen))
    BaselineConditions(
        patients=compared,
        with_lesion=int((study.patient_rows()["diseased"] > 0).sum()),
        seen=left_out,
        unread=len(tested) - left_out - compared,
        own_threshold=own_threshold,
    ).write(paths.baseline_terms)


def remove_other_findings(paths: BranchPaths, kept: Collection[Path]) -> None:
    """Remove the ready model's findings in cases that have left the study."""
    for folder in set(paths.ready_cases.glob("*/")).difference(kept):
        shutil.rmtree(folder)


def _by_rule(
    ready: BranchEvaluation, folds: Mapping[str, int], settings: OperatingPoint
) -> BranchEvaluation:
    """Return `ready` with each fold's findings counted by thresholds set outside that fold."""
    findings = ready.findings
    counts = pd.Series(False, findings.index)
    for test in grouped(folds, folds.__getitem__).values():
        thresholds = choose_thresholds(ready.without(test), settings)
        reached = findings[ready.SCORE] >= thresholds.score
        if thresholds.suspicion is not None:
            reached |= findings[ready.cancer_score] >= thresholds.suspicion
        counts |= reached & findings["patient"].isin(test)
    return ready.at_operating_point(counts)
