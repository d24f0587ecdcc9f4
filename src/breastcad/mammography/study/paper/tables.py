"""This module computes the paper's tables and figure data, beside its published values."""

import numpy as np
import pandas as pd

from breastcad.evaluation.patients import UNKNOWN, cohort_table, groups_of
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.paper import published
from breastcad.mammography.study.round_numbers import DETECTION, MALIGNANCY

KEYS = ["classifier", "round", "method", "smote"]
PERCENTAGES = list(published.COLUMNS[:3])
SHOWN = [*published.COLUMNS, "auc"]
TABLES_AND_FIGURES = {DETECTION: ("table_3", "figure_6"), MALIGNANCY: ("table_4", "figure_7")}


def paper_tables(metrics: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return Tables 3 to 5 and the data of Figures 6 and 7, by name.

    The tables use each round's first validation scheme, and the figures use every scheme. The
    result is empty if no row of `metrics` has a published counterpart.
    """
    ours = metrics.reindex(columns=[*KEYS, "validation", *SHOWN, "note", "excluded"])
    ours[PERCENTAGES] *= 100
    first = ours["validation"] == ours.groupby("round")["validation"].transform("first")
    both = _published().merge(ours[first], on=KEYS, suffixes=("_published", ""))
    both = both[[*ours, *(f"{column}_published" for column in published.COLUMNS)]]
    compared = both[
        (both["method"] == "subtraction") & both["classifier"].isin(published.WITHOUT_SMOTE)
    ]
    tables = {"table_5": compared.drop(columns="balanced_accuracy_published")}
    for round_, (table, figure) in TABLES_AND_FIGURES.items():
        tables[table] = both[(both["round"] == round_) & both["smote"]]
        rows = ours[ours["round"] == round_]
        tables[figure] = rows[rows["smote"] == rows["smote"].iloc[0]]
    return tables if len(both) else {}


def patient_groups(study: RegionDataset, listed: pd.DataFrame) -> pd.DataFrame:
    """Return the user's patient table, with age and density from the images if it lacks them."""
    decade = study.images["age"].map(lambda age: f"{age // 10:.0f}0s", na_action="ignore")
    found = pd.DataFrame({"age": decade, "density": study.images["density"].replace("", None)})
    listed = listed.rename(columns=lambda name: name.lower() if name.lower() in found else name)
    found = found.groupby(study.images["patient"]).first().dropna(axis=1, how="all")
    return listed.join(found.drop(columns=listed.columns, errors="ignore"), how="outer")


def cohort_by_diagnosis(study: RegionDataset, groups: pd.DataFrame) -> pd.DataFrame:
    """Return Table 1, which describes all patients and then those with each diagnosis."""
    diagnoses = pd.Series({patient: worst.name for patient, worst in study.diagnoses().items()})
    patients = {"all": diagnoses.index, **diagnoses.groupby(diagnoses).groups}
    parts = {kind: cohort_table(groups, list(ids)) for kind, ids in patients.items()}
    return pd.concat(parts, names=["diagnosis"]).reset_index(0)


def contrast_by_density(study: RegionDataset, groups: pd.DataFrame) -> pd.DataFrame:
    """Return Figure 5's data: the marks' mean contrast ratio before and after subtraction."""
    ratios = ["contrast_before", "contrast_after"]
    marks = study.marks.dropna(subset=ratios)
    density = groups_of(groups, study.patients_of(marks)).get("density", UNKNOWN)
    values = marks[ratios].astype(float).assign(density=np.asarray(density))
    each = pd.concat([values.sort_values("density"), values.assign(density="all")])
    table = each.groupby("density", sort=False).mean().assign(masses=each["density"].value_counts())
    for column, value in zip(ratios, published.CONTRAST, strict=True):
        table[f"{column}_published"] = pd.Series({"all": value})
    return table.reset_index()


def _published() -> pd.DataFrame:
    rows: list[tuple[object, ...]] = []
    for name in published.BY_ROUND[DETECTION]:
        for round_, table in published.BY_ROUND.items():
            if name in published.WITHOUT_SMOTE:
                without = published.WITHOUT_SMOTE[name][round_ - 1]
                rows.append((name, round_, "subtraction", False, *without, None))
            for method, values in zip(published.METHODS, table[name], strict=True):
                rows.append((name, round_, method, True, *values))
    return pd.DataFrame(rows, columns=[*KEYS, *published.COLUMNS])
