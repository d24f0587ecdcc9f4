"""This module builds the MRI chapter of a study's report."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from breastcad.cohort.folds import read_splits
from breastcad.cohort.paths import ExperimentPaths, MriPaths, ReportPaths
from breastcad.io.result_tables import read_frame, read_rows
from breastcad.mri.report import methods
from breastcad.mri.report.results import read_results
from breastcad.mri.report.views import TERMS
from breastcad.mri.study.paper.tables import LINES
from breastcad.report import charts
from breastcad.report.document import Chapter
from breastcad.report.page import Block, Caution, Cells, Chart, Charts, Table
from breastcad.report.scores import (
    INTERVALS,
    MetricRow,
    ReportedMetrics,
    cohort_table,
    patient_roc,
    scores_table,
    study_chapter,
)
from breastcad.report.words import counted, heading, listed, percent, probability
from breastcad.settings.run import Settings

HOLDOUT_TABLES = {
    6: "Table 6: images in the hold-out experiments",
    8: "Table 8: results of the hold-out experiments",
}
FOLD_TABLES = {7: "Table 7: training images in each fold", 9: "Table 9: results in each fold"}
HEADINGS = {"1": "Fold 1", "sd": "SD", "published sd": "Published SD"}
PAPER_PROTOCOL = (
    "These follow the paper's protocol: only slices with a lesion are tested, any overlap counts, "
    "and false findings are not counted. The published values are for all 922 patients of "
    "Duke-Breast-Cancer-MRI, so they compare only with a run on those."
)
OPEN_SUBGROUPS = ("lesion size", "scanner")


class FoldRow(NamedTuple):
    """A FoldRow is a row of an experiment's `folds.csv`."""

    fold: int
    threshold: float
    tuned_on: str
    tuning_patients: int
    training_patients: int
    test_patients: int
    sensitivity_at_threshold: float
    false_per_case_at_threshold: float
    threshold_note: str = ""


class TestedRow(NamedTuple):
    """A TestedRow is the part of a row of `cases.csv` that says which fold tested a patient."""

    patient: str
    fold: int


class ExperimentRow(NamedTuple):
    """An ExperimentRow is a row of `comparison.csv`."""

    experiment: str
    folds_won: int | None
    patients: int
    false_per_case: float
    sensitivity: float
    low: float
    high: float
    against: str
    difference: float
    difference_low: float
    difference_high: float
    p: float


class SubgroupRow(NamedTuple):
    """A SubgroupRow is a row of an experiment's `subgroups.csv`."""

    characteristic: str
    group: str
    patients: int
    lesions: int
    sensitivity: float
    low: float
    high: float
    false_per_case: float


FoldRows = Mapping[str, Sequence[FoldRow]]
"""FoldRows maps each experiment's name to its folds."""


def chapter(paths: MriPaths, run: Settings, report: ReportPaths) -> Chapter:
    """Build the chapter. Its summary and the patients' pages describe the first experiment."""
    experiments = {name: paths.experiment(name) for name in run.mri.experiment_names}
    folds = {name: list(read_rows(at.table("folds"), FoldRow)) for name, at in experiments.items()}
    scores = {
        name: ReportedMetrics.of(read_rows(at.metrics, MetricRow), TERMS)
        for name, at in experiments.items()
    }
    name, first = next(iter(experiments.items()))
    by_fold = {row.fold: row.threshold for row in folds[name]}
    thresholds = {row.patient: by_fold[row.fold] for row in read_rows(first.cases, TestedRow)}
    results = read_results(paths, first, thresholds, report, run.mri.boxes)
    froc = scores[name].froc_chart({name: at.froc for name, at in experiments.items()})
    evidence: list[Block] = [
        Charts([results.flow(), froc, *patient_roc(results), _losses(paths, folds)]),
        scores_table("On whole scans", scores),
        *([_comparison(paths)] if len(experiments) > 1 else []),
        *_subgroups(first),
        _folds(folds),
        cohort_table(paths.table("cohort")),
    ]
    return study_chapter(
        results,
        [*scores[name].answer(results, "whom the detector never saw"), *_remarks(folds)],
        evidence,
        [PAPER_PROTOCOL, *_paper_tables(paths, folds)],
        methods.study(run.mri, {name: _sizes(at) for name, at in experiments.items()}),
        run.seed,
    )


def _sizes(experiment: ExperimentPaths) -> list[methods.FoldSizes]:
    folds = read_splits(experiment.splits).values()
    return [methods.FoldSizes(*map(len, (f.train, f.validation, f.test))) for f in folds]


def _remarks(folds: FoldRows) -> Iterator[Block]:
    first, *others = folds
    if others:
        yield (
            f"These figures, the examples and the patients' pages are of {first}, the first of the "
            f"{len(folds)} experiments in the settings."
        )
    yield from map(Caution, {row.threshold_note: 1 for row in folds[first] if row.threshold_note})
    if on_training := [n for n in folds if any(row.tuned_on == "training" for row in folds[n])]:
        where = f" in {listed(on_training)}" if others else ""
        yield Caution(
            f"The threshold came from training patients{where}, as no validation patients were set "
            "aside, and may suit new patients less well. The figures at stated rates do not "
            "depend on it."
        )
    else:
        yield "Each fold's threshold was chosen on validation patients, set aside from training."


def _losses(paths: MriPaths, folds: FoldRows) -> Chart:
    histories = {
        name: [read_frame(paths.experiment(name).fold(row.fold).history) for row in rows]
        for name, rows in folds.items()
    }
    return Chart(charts.losses(histories), "Training", "One line for each fold.")


def _comparison(paths: MriPaths) -> Table:
    compared = list(read_rows(paths.comparison, ExperimentRow))
    rows: list[Cells] = [
        {
            "Experiment": row.experiment,
            "Folds won": row.folds_won,
            "Patients": row.patients,
            "Sensitivity": percent(row.sensitivity, row.low, row.high),
            "Against": row.against,
            "Difference": percent(row.difference, row.difference_low, row.difference_high),
            "p": probability(row.p),
        }
        for row in compared
    ]
    note = (
        f"At {counted(compared[0].false_per_case, 'false finding')} per scan. Differences are "
        "in percentage points, on the patients whom both tested. Each fold's winner is chosen "
        f"without its test patients. {INTERVALS}"
    )
    return Table("The experiments compared", rows, note)


def _subgroups(experiment: ExperimentPaths) -> Iterator[Table]:
    rows: list[Cells] = [
        {
            "By": row.characteristic,
            "Group": row.group,
            "Patients": row.patients,
            "Lesions": row.lesions,
            "Sensitivity": percent(row.sensitivity, row.low, row.high),
            "False findings per scan": row.false_per_case,
        }
        for row in read_rows(experiment.table("subgroups"), SubgroupRow)
    ]
    yield Table("Subgroups, at the threshold", [row for row in rows if row["By"] in OPEN_SUBGROUPS])
    others = [row for row in rows if row["By"] not in OPEN_SUBGROUPS]
    note = "Among so many groups, some differ by chance alone."
    yield Table("Subgroups of the patient table", others, note, folded=True)


def _folds(folds: FoldRows) -> Table:
    rows: list[Cells] = [
        {
            "Experiment": name,
            "Fold": row.fold,
            "Training patients": row.training_patients,
            "Test patients": row.test_patients,
            "Threshold": row.threshold,
            "Chosen on": counted(row.tuning_patients, f"{row.tuned_on} patient"),
            "Sensitivity": percent(row.sensitivity_at_threshold),
            "False findings per scan": row.false_per_case_at_threshold,
        }
        for name in folds
        for row in folds[name]
    ]
    return Table("Each fold", rows, folded=True)


def _paper_tables(paths: MriPaths, folds: FoldRows) -> Iterator[Table]:
    """Yield the paper's Tables 7 and 9 for cross-validations, and 6 and 8 for hold-outs."""
    for number in sorted(HOLDOUT_TABLES | FOLD_TABLES):
        table = f"paper_table_{number}"
        if number in HOLDOUT_TABLES and any(len(rows) == 1 for rows in folds.values()):
            yield Table(HOLDOUT_TABLES[number], _as_printed(paths.table(table)))
        for name, rows in folds.items():
            if number in FOLD_TABLES and len(rows) > 1:
                title = FOLD_TABLES[number] + (f" ({name})" if len(folds) > 1 else "")
                yield Table(title, _as_printed(paths.experiment(name).table(table)))


def _as_printed(path: Path) -> list[Cells]:
    """Read a table for display as in the paper: counts whole, and all else with two decimals.

    Its columns depend on the run's folds or experiments.
    """
    rows = []
    for row in read_frame(path).to_dict("records"):
        is_count = "metric" in row and LINES[row["metric"]].unit == "count"
        cells: Cells = {}
        for column, value in row.items():
            whole = is_count and isinstance(value, float) and value.is_integer()
            cells[HEADINGS.get(str(column), heading(str(column)))] = int(value) if whole else value
        rows.append(cells | ({"Metric": ""} if row.get("source") == "published" else {}))
    return rows
