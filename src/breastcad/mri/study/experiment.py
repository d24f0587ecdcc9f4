"""This module pools the test patients of an experiment's folds, and writes its results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from breastcad.cohort.folds import read_splits
from breastcad.cohort.paths import EvaluationPaths, ExperimentPaths, FoldPaths
from breastcad.evaluation.patients import read_groups
from breastcad.io.result_tables import write_frame
from breastcad.mri.measure.measurements import pool_measurements
from breastcad.mri.study.findings import ScanEvaluation
from breastcad.mri.study.fold_scores import FoldScores
from breastcad.mri.study.metrics import metrics, subgroups
from breastcad.mri.study.paper.tables import fold_tables


class ScoredFold(NamedTuple):
    scores: FoldScores
    evaluation: ScanEvaluation

    @classmethod
    def read(cls, fold: FoldPaths) -> "ScoredFold":
        return cls(FoldScores.read(fold.scores), ScanEvaluation.read(fold))


def read_folds(paths: ExperimentPaths) -> list[ScoredFold]:
    return [ScoredFold.read(paths.fold(number)) for number in read_splits(paths.splits)]


def pooled(folds: Sequence[ScoredFold]) -> ScanEvaluation:
    """Return one evaluation of all the folds' test patients."""
    return ScanEvaluation.pooled(fold.evaluation for fold in folds)


def excluded(folds: Sequence[ScoredFold]) -> int:
    """Return the largest number of patients whom any one fold left out."""
    return max(fold.scores.excluded for fold in folds)


def tuned_on(folds: Sequence[ScoredFold]) -> str:
    """Return the sets on which the thresholds were chosen, such as "training and validation"."""
    return " and ".join(sorted({fold.scores.tuned_on for fold in folds}))


def score_experiment(
    paths: ExperimentPaths, patient_table: Path | None, seed: int, columns: Sequence[str] = ()
) -> None:
    """Write an experiment's pooled findings, metrics, FROC curve and tables.

    The subgroups come from `patient_table`, and `columns` chooses among its columns.
    """
    folds = read_folds(paths)
    evaluation, left_out = pooled(folds), excluded(folds)
    evaluation.write(paths)
    pool_measurements(map(paths.fold, read_splits(paths.splits)), paths)
    results = metrics(evaluation, left_out, seed).assign(tuned_on=tuned_on(folds))
    write_frame(paths.metrics, results)
    write_frame(paths.froc, evaluation.froc().curve())

    scores = [fold.scores for fold in folds]
    tables = {
        "folds": pd.DataFrame(
            fold.model_dump(exclude={"test", "paper"}) | fold.test for fold in scores
        ),
        "subgroups": subgroups(evaluation, read_groups(patient_table, columns), seed).assign(
            excluded=left_out
        ),
    }
    write_tables(paths, tables | (fold_tables(scores) if len(scores) > 1 else {}))


def write_tables(paths: EvaluationPaths, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        write_frame(paths.table(name), table)
