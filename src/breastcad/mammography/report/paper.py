"""This module shows a run's tables and figures beside the mammography paper's published values."""

from collections.abc import Collection, Iterable, Iterator
from math import isnan, nan
from typing import NamedTuple

from breastcad.cohort.paths import MammographyPaths
from breastcad.io.result_tables import read_rows
from breastcad.mammography.report.figures import figure_numbers
from breastcad.mammography.report.methods import CLASSIFIERS, METHODS, SELECTIONS
from breastcad.mammography.study.paper import published
from breastcad.mammography.study.round_numbers import DETECTION, MALIGNANCY, ROUNDS
from breastcad.mammography.study.tables import optional_tables
from breastcad.report.page import Block, Cells, Chart, Charts, Table
from breastcad.report.pictures import data_address
from breastcad.report.words import Measure, decimal, heading, number, percent
from breastcad.settings.mammography import Mammography

QUESTIONS = {DETECTION: "normal tissue or mass", MALIGNANCY: "benign or suspicious"}
PROTOCOL = (
    "These judge the regions that reach each round, as the paper does, so a mass that no candidate "
    "reached is not counted. The published values are for the authors' own data and "
    "leave-one-patient-out validation. What the paper calls AUC is the balanced accuracy."
)
BRACKETS = "This run, and in brackets the published value."
MISPRINT = " LDA's accuracy is as printed, though its sensitivity and specificity give 83.6."
FIGURES = {
    5: (
        "Figure 5: contrast ratio",
        "Published, over all densities: {} before subtraction and {} after.".format(
            *published.CONTRAST
        ),
    ),
    8: ("Figure 8: an example", "The image with the most right calls, so not a typical one."),
    6: (f"Figure 6: {QUESTIONS[DETECTION]}", ""),
    7: (f"Figure 7: {QUESTIONS[MALIGNANCY]}", ""),
}


class RoundRow(NamedTuple):
    """A RoundRow is a row of `metrics.csv` or of `selections.csv`."""

    method: str
    round: int
    classifier: str
    validation: str
    smote: bool
    sensitivity: float
    sensitivity_low: float
    sensitivity_high: float
    specificity: float
    specificity_low: float
    specificity_high: float
    accuracy: float
    auc: float
    auc_low: float
    auc_high: float
    positives: int
    negatives: int
    note: str
    selection: str = ""

    @property
    def measures(self) -> Cells:
        """Return the table cells of the metrics, with their confidence intervals."""
        return {
            "Sensitivity": percent(self.sensitivity, self.sensitivity_low, self.sensitivity_high),
            "Specificity": percent(self.specificity, self.specificity_low, self.specificity_high),
            "Accuracy": percent(self.accuracy),
            "AUC": decimal(self.auc, self.auc_low, self.auc_high),
        }


class PaperRow(NamedTuple):
    """A PaperRow is a row of the run's version of the paper's Table 3, 4 or 5."""

    method: str
    round: int
    classifier: str
    validation: str
    smote: bool
    note: str
    auc: float
    sensitivity: float
    specificity: float
    accuracy: float
    balanced_accuracy: float
    sensitivity_published: float
    specificity_published: float
    accuracy_published: float
    balanced_accuracy_published: float = nan


class FeatureRow(NamedTuple):
    """A FeatureRow is a row of `chosen_features.csv`: how often a feature was selected."""

    method: str
    round: int
    validation: str
    selection: str
    feature: str
    share: float


def beside_the_paper(paths: MammographyPaths, settings: Mammography) -> Iterator[Block]:
    """Yield the report's blocks that compare the run with the paper's tables and figures."""
    written = optional_tables(settings)
    titles = {3: QUESTIONS[DETECTION], 4: QUESTIONS[MALIGNANCY], 5: "with and without SMOTE"}
    titles = {table: title for table, title in titles.items() if f"table_{table}" in written}
    yield PROTOCOL if titles else _without_tables()
    for table, title in titles.items():
        rows = list(read_rows(paths.table(f"table_{table}"), PaperRow))
        note = f"{BRACKETS}{MISPRINT if table == 3 else ''} {notes(rows)}"
        yield Table(f"Table {table}: {title}", [_compared(row, table == 5) for row in rows], note)
    drawn = figure_numbers(paths, settings)
    for side_by_side in ((5, 8), (6,), (7,)):
        yield Charts([_figure(paths, figure) for figure in side_by_side if figure in drawn])
    yield from _selections(paths, written)


def conditions(row: RoundRow | PaperRow) -> Cells:
    """Return the table cells that say which experiment a row belongs to."""
    return {
        "Round": str(row.round),
        "Method": heading(METHODS[row.method]),
        "Classifier": CLASSIFIERS[row.classifier],
        "Validation": row.validation,
        "SMOTE": "yes" if row.smote else "no",
    }


def notes(rows: Iterable[RoundRow | PaperRow]) -> str:
    """Return the distinct notes that say why some rows are undefined or leave regions out."""
    each = (
        f"Round {row.round}, {METHODS[row.method]}, {row.validation}: {row.note}."
        for row in rows
        if row.note
    )
    return " ".join(dict.fromkeys(each))


def _without_tables() -> str:
    best = [published.BY_ROUND[round_]["network"][0] for round_ in ROUNDS]
    return (
        "Tables 3 to 5 and Figures 6 and 7 need the paper's classifiers, which config/paper.yaml "
        "runs. Its best, a neural network, has a published sensitivity and specificity of "
        f"{best[0][0]} % and {best[0][1]} % in round 1, and {best[1][0]} % and {best[1][1]} % in "
        "round 2, on the authors' own data."
    )


def _compared(row: PaperRow, by_smote: bool) -> Cells:
    shown = ["Classifier", *(["Round", "SMOTE"] if by_smote else ["Method"])]
    cells = {name: conditions(row)[name] for name in shown}
    for title, (value, printed) in {
        "Sensitivity (%)": (row.sensitivity, row.sensitivity_published),
        "Specificity (%)": (row.specificity, row.specificity_published),
        "Accuracy (%)": (row.accuracy, row.accuracy_published),
        "Balanced accuracy": (row.balanced_accuracy, row.balanced_accuracy_published),
    }.items():
        cells[title] = Measure(number(value), "" if isnan(printed) else number(printed))
    return cells | {"True AUC": row.auc}


def _figure(paths: MammographyPaths, figure: int) -> Chart:
    return Chart(data_address(paths.figure(figure).read_bytes(), "image/png"), *FIGURES[figure])


def _selections(paths: MammographyPaths, written: Collection[str]) -> Iterator[Table]:
    rows: list[Cells]
    if "selections" in written:
        rows = [
            {
                "Round": str(row.round),
                "Validation": row.validation,
                "Selection": SELECTIONS[row.selection],
                **row.measures,
            }
            for row in read_rows(paths.table("selections"), RoundRow)
        ]
        yield Table("Feature selection methods compared", rows, folded=True)
    if "chosen_features" in written:
        rows = [
            {
                "Round": str(row.round),
                "Method": heading(METHODS[row.method]),
                "Validation": row.validation,
                "Selection": SELECTIONS[row.selection],
                "Feature": row.feature,
                "Folds": percent(row.share),
            }
            for row in read_rows(paths.table("chosen_features"), FeatureRow)
        ]
        yield Table("How often each feature was chosen", rows, folded=True)
