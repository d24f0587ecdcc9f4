"""This module compares experiments, and chooses a sweep's winner in each fold.

A sweep is a group of experiments that have the same splits. One fold's validation patients are
other folds' test patients, so a winner chosen over all folds would be tested on the patients who
chose it. Choosing within each fold avoids that leak.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from breastcad.cohort.folds import read_splits
from breastcad.cohort.paths import ExperimentPaths, MriPaths
from breastcad.evaluation.evaluation import FOUND
from breastcad.evaluation.intervals import compare
from breastcad.evaluation.patients import cohort_table, read_groups
from breastcad.grouping import grouped
from breastcad.io.result_tables import write_frame
from breastcad.mri.prepare.scan import ScanCohort, read_scans
from breastcad.mri.study.experiment import (
    ScoredFold,
    excluded,
    pooled,
    read_folds,
    tuned_on,
    write_tables,
)
from breastcad.mri.study.findings import ScanEvaluation
from breastcad.mri.study.paper.tables import holdout_tables

Experiments = Mapping[str, Sequence[ScoredFold]]

PAIRED = ["against", "paired_patients", "difference", "difference_low", "difference_high", "p"]


def compare_experiments(
    paths: MriPaths,
    funnelled: Mapping[str, bool],
    patient_table: Path | None,
    rate: float,
    seed: int,
    columns: Sequence[str] = (),
) -> None:
    """Write `comparison.csv`, and the tables of the cohort, the winners and any hold-outs.

    `funnelled` names the experiments in order, each with whether it trains on only the central
    slices of lesions. The winners that are written are those of the first sweep.
    """
    sweeps = _read_sweeps([paths.experiment(name) for name in funnelled])
    write_frame(paths.comparison, comparison(sweeps, rate, seed))
    tables = {
        "cohort": _cohort_table(paths, read_groups(patient_table, columns)),
        "winners": pd.DataFrame(winners(sweeps[0]).items(), columns=["fold", "experiment"]),
    }
    if holdouts := {
        name: folds[0].scores
        for sweep in sweeps
        for name, folds in sweep.items()
        if len(folds) == 1
    }:
        tables |= holdout_tables(holdouts, funnelled)
    write_tables(paths, tables)


def _read_sweeps(experiments: Sequence[ExperimentPaths]) -> list[Experiments]:
    """Read the experiments, and group those that have the same splits."""
    splits = [read_splits(experiment.splits) for experiment in experiments]
    sweeps = grouped(zip(experiments, splits, strict=True), lambda each: splits.index(each[1]))
    return [
        {experiment.folder.name: read_folds(experiment) for experiment, _ in sweep}
        for sweep in sweeps.values()
    ]


def winners(sweep: Experiments) -> dict[int, str]:
    """Return the experiment with the highest tuning sensitivity in each fold, by fold number.

    A tie goes to the first experiment.
    """
    chosen = {}
    for rivals in zip(*sweep.values(), strict=True):
        scores = [fold.scores.tuning_sensitivity or 0 for fold in rivals]
        chosen[rivals[0].scores.fold] = list(sweep)[scores.index(max(scores))]
    return chosen


def comparison(sweeps: Sequence[Experiments], rate: float, seed: int) -> pd.DataFrame:
    """Return a row for each experiment, and one for the winners of each sweep of several.

    Sensitivity is taken at `rate` false findings per scan. Each row has a paired comparison with
    the first experiment of its sweep, and that experiment has one with the first of all.
    """
    experiments = {name: pooled(folds) for sweep in sweeps for name, folds in sweep.items()}
    rows = []
    for sweep in sweeps:
        for name, folds, won in _contenders(sweep):
            first = next(iter(sweep))
            against = next(iter(experiments)) if name == first else first
            row = {"experiment": name, "folds_won": won} | _results(folds, rate, seed)
            if name == against:
                rows.append(row | dict.fromkeys(PAIRED))
            else:
                paired = against, *_paired(pooled(folds), experiments[against], rate, seed)
                rows.append(row | dict(zip(PAIRED, paired, strict=True)))
    return pd.DataFrame(rows).astype({"folds_won": "Int64", "paired_patients": "Int64"})


def _contenders(sweep: Experiments) -> Iterator[tuple[str, Sequence[ScoredFold], int | None]]:
    """Yield each experiment's name, folds and number of wins, and then the winning folds as one."""
    chosen = list(winners(sweep).values())
    for name, folds in sweep.items():
        yield name, folds, chosen.count(name) if len(sweep) > 1 else None
    if len(sweep) > 1:
        winning = [sweep[name][index] for index, name in enumerate(chosen)]
        yield f"winner of {', '.join(sweep)}", winning, None


def _results(folds: Sequence[ScoredFold], rate: float, seed: int) -> dict[str, Any]:
    evaluation = pooled(folds)
    tuning = pd.Series([fold.scores.tuning_sensitivity for fold in folds], dtype=float)
    value, low, high = evaluation.froc().metric(rate).estimate(seed)
    return {
        "folds": len(folds),
        "tuned_on": tuned_on(folds),
        "tuning_sensitivity": tuning.mean(),
        "patients": evaluation.cases["patient"].nunique(),
        "excluded": excluded(folds),
        "false_per_case": rate,
        "sensitivity": value,
        "low": low,
        "high": high,
        "sensitivity_at_threshold": evaluation.metrics()[FOUND].value,
        "false_per_case_at_threshold": evaluation.cases["false_findings"].mean(),
    }


def _paired(
    ours: ScanEvaluation, other: ScanEvaluation, rate: float, seed: int
) -> tuple[float, ...]:
    """Return the number of patients whom both tested, and the difference in sensitivity on them.

    The difference is followed by the limits of its interval and its p-value.
    """
    shared = set(ours.cases["patient"]) & set(other.cases["patient"])
    first, second = ours.among(shared).froc(), other.among(shared).froc()
    statistics = partial(first.sensitivity, rate), partial(second.sensitivity, rate)
    return len(shared), *compare(*statistics, (case.patient for case in first.cases), seed)


def _cohort_table(paths: MriPaths, groups: pd.DataFrame) -> pd.DataFrame:
    cohort = ScanCohort.read(paths.cohort)
    patients = list(cohort.by_patient)
    scanners = {scan.patient: scan.scanner for scan in read_scans(paths, patients)}
    lesions = {
        patient: str(sum(case.lesions for case in cases))
        for patient, cases in cohort.by_patient.items()
    }
    known = pd.DataFrame({"marked lesions": lesions, "scanner": scanners})
    table = cohort_table(pd.concat([known, groups], axis=1), patients)
    return table.assign(excluded=cohort.excluded)
