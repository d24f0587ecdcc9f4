"""This module computes patient-level accuracy, and the subgroups that a patient table defines."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from breastcad.cohort.patient_table import PatientTable
from breastcad.errors import InputError
from breastcad.evaluation.intervals import Metric, Statistic, Weights

UNKNOWN = "unknown"
MAX_GROUPS = 25
"""A column with more distinct values than this is free text, and by default defines no groups."""
MAX_NUMBERS = 8
"""A column with more distinct numbers than this is a measurement, and is cut at its quartiles."""
OTHER = "other"
DATE = r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|\w{3,9}\.? \d\d?,? \d{4}|^(?:19|20)\d\d[01]\d[0-3]\d$"
RECORD_NUMBER = r"(?:^|[^\d.,])\d{5}|@"
CODE = r"-?\d{1,4}([.,]\d+)?|.{1,2}"
"""This pattern matches a value that is too short to identify anybody."""
SEVERAL_WORDS = r"[ ,^]"


def read_groups(path: Path | None, named: Collection[str] = ()) -> pd.DataFrame:
    """Return a table of each patient's group under each usable column of the patient table.

    Measurements are cut at their quartiles, and empty cells become `UNKNOWN`. The `named` columns
    are always used. Another column is used only if patients share its groups, as they do not share
    names, and its rare text is pooled as `OTHER`.
    """
    if not path:
        return pd.DataFrame()
    table = PatientTable(path)
    facts = pd.DataFrame.from_dict(table.facts, orient="index", dtype="str")
    if absent := [name for name in named if name not in facts]:
        raise InputError(
            f"patient_columns names {absent[0]!r}, which is no column of {path.name}, or one of "
            "names or birth dates. Fix its spelling, or remove it."
        )
    groups = {
        name: _banded(column) if name in named else _anonymous(column, table.legend_labels)
        for name, column in facts.items()
    }
    kept = {name: column for name, column in groups.items() if column is not None}
    return pd.DataFrame(kept, index=facts.index).fillna(UNKNOWN)


def groups_of(groups: pd.DataFrame, patients: Iterable[str]) -> pd.DataFrame:
    """Return one row of `groups` for each of `patients`, who may repeat or be missing from it."""
    return groups.reindex(list(patients)).fillna(UNKNOWN)


def cohort_table(groups: pd.DataFrame, patients: Sequence[str]) -> pd.DataFrame:
    """Return the number and share of `patients` in each group, after a first row for them all."""
    rows = [("all", "all", len(patients))] + [
        (str(column), str(group), count)
        for column, values in groups_of(groups, patients).items()
        for group, count in values.value_counts().sort_index().items()
    ]
    table = pd.DataFrame(rows, columns=["characteristic", "group", "patients"])
    return table.assign(share=table["patients"] / len(patients))


def patient_metrics(
    patients: Sequence[str], diseased: ArrayLike, scores: ArrayLike, called: ArrayLike
) -> dict[str, Metric]:
    """Return the sensitivity, specificity and AUC by patient, each NaN where its class is absent.

    Each row of the arguments is a patient, a scan or an image. A patient has her highest score, and
    is diseased, or called positive, if any of her rows is.
    """
    rows = pd.DataFrame({"diseased": diseased, "score": scores, "called": called})
    each = rows.astype(float).groupby(np.array(list(patients))).max()
    ill, positive = each["diseased"] > 0, each["called"] > 0
    statistics = {
        "patient_sensitivity": mean_of(positive, ill),
        "patient_specificity": mean_of(~positive, ~ill),
        "patient_auc": auc(ill, each["score"]),
    }
    return {name: Metric(statistic, list(each.index)) for name, statistic in statistics.items()}


def mean_of(counted: ArrayLike, among: ArrayLike = True) -> Statistic:
    """Return the statistic that is the mean of `counted` over the observations `among` selects."""
    values = np.asarray(counted, dtype=float)
    selected = np.broadcast_to(among, values.shape).astype(bool).astype(float)
    values = values * selected

    def statistic(weights: Weights) -> float:
        total = weights @ selected
        return float(weights @ values / total) if total else np.nan

    return statistic


def ratio(numerators: ArrayLike, denominators: ArrayLike) -> Statistic:
    """Return the statistic that is one total over another, such as lesions found over marked."""
    above, below = np.asarray(numerators, dtype=float), np.asarray(denominators, dtype=float)
    return lambda weights: float(weights @ above / (weights @ below or np.nan))


def roc(positive: ArrayLike, scores: ArrayLike) -> pd.DataFrame:
    """Return the ROC curve, as the columns `false_rate` and `sensitivity`.

    It starts at (0, 0), and has a point for each distinct score from the highest down. It is empty
    unless both classes are present.
    """
    from sklearn.metrics import roc_curve  # It takes a second to load.

    curve = np.empty((2, 0))
    if len(np.unique(np.asarray(positive))) == 2:
        curve = roc_curve(positive, scores, drop_intermediate=False)
    return pd.DataFrame({"false_rate": curve[0], "sensitivity": curve[1]})


def auc(positive: ArrayLike, scores: ArrayLike) -> Statistic:
    """Return the AUC statistic: the chance that a positive outscores a negative.

    A tie counts as half.
    """
    is_positive = np.asarray(positive, dtype=bool)
    # Sorting once here is what makes a thousand resamples quick.
    _, rank = np.unique(np.asarray(scores, dtype=float), return_inverse=True)

    def statistic(weights: Weights) -> float:
        positives = np.bincount(rank, weights * is_positive)
        negatives = np.bincount(rank, weights * ~is_positive)
        pairs = positives.sum() * negatives.sum()
        beaten = np.cumsum(negatives) - negatives / 2
        return float(positives @ beaten / pairs) if pairs else np.nan

    return statistic


def _anonymous(column: "pd.Series[str]", labels: Collection[str]) -> "pd.Series[str] | None":
    """Return the column's groups with rare text pooled, or None if it could identify patients."""
    if column.dropna().str.contains(DATE).mean() > 0.5 or _are_record_numbers(column.dropna()):
        return None
    groups = _banded(column)
    typed = groups[groups == column].dropna()
    patients = typed.groupby(typed).transform("size")
    is_code = typed.str.fullmatch(CODE) | typed.isin(labels)
    # Two patients may share a name, or be one woman under two IDs.
    is_rare = patients < np.where(typed.str.contains(SEVERAL_WORDS), 3, 2)
    pooled = typed.index[~is_code & (is_rare | typed.str.contains(RECORD_NUMBER))]
    kinds = groups.nunique()
    if kinds > MAX_GROUPS or kinds == groups.count() or 2 * len(pooled) >= groups.count():
        return None
    return groups.mask(groups.index.isin(pooled), OTHER)


def _are_record_numbers(cells: "pd.Series[str]") -> bool:
    """Return whether most cells are long whole numbers of one length, unlike a measurement."""
    lengths = cells[cells.str.fullmatch(r"\d{5,}")].str.len()
    return bool(len(lengths) and lengths.value_counts().max() > 0.9 * len(cells))


def _banded(column: "pd.Series[str]") -> "pd.Series[str]":
    """Replace measurements with their quartile bands. Text among them, such as NA, stays.

    A column with at most `MAX_NUMBERS` distinct numbers is returned unchanged.
    """
    numbers = pd.to_numeric(column.str.replace(",", "."), errors="coerce")
    if numbers.nunique() <= MAX_NUMBERS:
        return column
    quartiles = numbers.quantile([0.25, 0.5, 0.75])
    # Three digits are enough, except where the numbers lie close together, as years do.
    is_narrow = quartiles.max() - quartiles.min() < 0.1 * quartiles.abs().max()
    edges = sorted({float(f"{quartile:.{4 if is_narrow else 3}g}") for quartile in quartiles})
    labels = [f"Q{band}: up to {edge:g}" for band, edge in enumerate(edges, start=1)]
    labels.append(f"Q{len(edges) + 1}: over {edges[-1]:g}")
    bands = pd.cut(numbers, [-np.inf, *edges, np.inf], labels=labels)
    return column.mask(numbers.notna(), bands.astype("str"))
