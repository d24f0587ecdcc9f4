"""This module derives every curve and metric from tables of cases, lesions and findings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from breastcad.evaluation.froc import MISSED, RATES, CaseScores, Froc
from breastcad.evaluation.intervals import Estimate, Metric
from breastcad.evaluation.patients import mean_of, patient_metrics, ratio
from breastcad.grouping import grouped

Metrics = dict[str, Metric]

AVERAGE_PRECISION = "average_precision"
FOUND, FALSE = "sensitivity_at_threshold", "false_per_case_at_threshold"
CANCER_RATE = 0.5
"""The share of patients whose cancer is found is reported at this many false positives per case."""
CANCERS_MARKED, CANCERS_AT_RATE = "cancers_marked", f"cancers_marked_at_{CANCER_RATE:g}"
CANCER_AUC, BREAST_AUC = "patient_auc_suspicious", "breast_auc_suspicious"
FINDINGS_PER_PATIENT = "findings_per_patient"
UNLOCATED = "breast_label"


@dataclass(frozen=True)
class Evaluation:
    """An Evaluation holds three tables, with a row for each case, marked lesion and finding.

    Every table has `patient` and the `CASE` columns. Lesions have `found`, and findings have
    `above_threshold`. A branch's subclass names the other columns as its users know them, and adds
    more.

    A case with a lesion that no mark locates has that lesion's label in the column `UNLOCATED`.
    Such a case counts in patient-level metrics, but not in lesion sensitivity or false positives.
    """

    CASE: ClassVar[list[str]]
    """These columns together identify a case."""
    SCORE: ClassVar[str]
    """This column of `findings` holds a finding's score."""
    LESION: ClassVar[str]
    """This column holds a lesion's number, or that of the lesion that a finding hits. It is empty
    for a false positive."""
    BEST_SCORE: ClassVar[str]
    """This column of `lesions` holds the score of a lesion's best hit. It is empty if it has
    none."""

    cases: pd.DataFrame
    lesions: pd.DataFrame
    findings: pd.DataFrame

    @classmethod
    def pooled(cls, parts: Iterable[Self]) -> Self:
        """Return one evaluation with the rows of all `parts`."""
        tables = zip(*(part.tables for part in parts), strict=True)
        return cls(*(pd.concat(same, ignore_index=True) for same in tables))

    @property
    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        return self.cases, self.lesions, self.findings

    @property
    def unlocated_labels(self) -> "pd.Series[str]":
        """Return, for each case, the label of its unmarked lesion. It is empty if there is none."""
        return self.cases.reindex(columns=[UNLOCATED], fill_value="")[UNLOCATED]

    @property
    def is_located(self) -> "pd.Series[bool]":
        """Return, for each case, whether all its lesions are marked."""
        return self.unlocated_labels == ""

    @cached_property
    def located(self) -> Self:
        """Return the evaluation of the cases whose lesions are all marked."""
        return self if self.is_located.all() else self.where(self.is_located)

    @property
    def cancers(self) -> pd.DataFrame:
        """Return the lesions that are not known to be benign."""
        return self.lesions

    @property
    def cancer_score(self) -> str:
        """Return the column that ranks findings by how likely they are to be a cancer."""
        return self.SCORE

    @property
    def false_findings(self) -> pd.DataFrame:
        """Return the findings in `located` cases that reach the threshold and hit no lesion."""
        unmatched = self.located._unmatched
        return unmatched[unmatched["above_threshold"].astype(bool)]

    @property
    def _unmatched(self) -> pd.DataFrame:
        """Return the findings that hit no lesion, whatever their scores."""
        return self.findings[self.findings[self.LESION].isna()]

    def where(self, kept: "pd.Series[bool]") -> Self:
        """Return the evaluation of the cases that the Boolean mask `kept` selects."""
        keys = self._keys(self.cases[kept])
        cases, lesions, findings = (table[self._keys(table).isin(keys)] for table in self.tables)
        return replace(self, cases=cases, lesions=lesions, findings=findings)

    def among(self, patients: Iterable[str]) -> Self:
        return self.where(self.cases["patient"].isin(list(patients)))

    def without(self, patients: Iterable[str]) -> Self:
        return self.where(~self.cases["patient"].isin(list(patients)))

    def on_cases_of(self, other: "Evaluation") -> Self:
        """Return the evaluation of the cases that `other` has too."""
        shared = self._keys(self.cases).isin(self._keys(other.cases))
        return self.where(pd.Series(shared, self.cases.index))

    def at_operating_point(self, counts: "pd.Series[bool]") -> Self:
        """Return the evaluation at another operating point.

        `counts` says which findings are above its threshold. Each lesion's `found` is updated.
        """
        findings = self.findings.assign(above_threshold=counts)
        found = replace(self, findings=findings)._with_best(self.lesions, "above_threshold")
        lesions = self.lesions.assign(found=found["above_threshold"].eq(1).to_numpy())
        return replace(self, lesions=lesions, findings=findings)

    def per_case(self, rows: pd.DataFrame) -> np.ndarray:
        """Count each case's `rows`, which are lesions or findings, in the order of `cases`."""
        cases = self._keys(self.cases).get_indexer(self._keys(rows))
        return np.bincount(cases, minlength=len(self.cases))

    def froc(self, score: str | None = None) -> Froc:
        """Return the FROC curve of the `located` cases, by `SCORE` or another column of findings.

        Its cases are sorted, so that their order does not depend on the folds.
        """
        located = self.located
        if score is None or score == self.SCORE:
            return located._froc(located.lesions, self.BEST_SCORE, self.SCORE)
        return located._froc(located._with_best(located.lesions, score), score, score)

    def cancer_froc(self) -> Froc:
        """Return the FROC curve whose sensitivity counts patients with a marked cancer.

        A patient is found by her best hit on any of her cancers. Findings are ranked by
        `cancer_score`. A finding on a benign lesion is neither a true nor a false positive.
        """
        located, score = self.located, self.cancer_score
        cancers = located._with_best(located.cancers, score)
        cancers = cancers.sort_values(score, ascending=False).drop_duplicates("patient")
        return located._froc(cancers, score, score)

    def metrics(self) -> Metrics:
        """Return the metrics that both branches report."""
        located, froc, rows = self.located, self.froc(), self.patient_rows()
        found = located.per_case(located.lesions[located.lesions["found"].astype(bool)])
        sensitivity = ratio(found, located.per_case(located.lesions))
        return {
            **{sensitivity_at(rate): froc.metric(rate) for rate in RATES},
            FOUND: Metric(sensitivity, list(located.cases["patient"])),
            FALSE: located.mean_per_case(located.false_findings),
            **patient_metrics(list(rows.index), rows["diseased"], rows["score"], rows["called"]),
        }

    def cancer_metrics(self) -> Metrics:
        """Return the share of patients whose cancer is found, and the findings per patient.

        The share is given at the threshold, and at `CANCER_RATE` false positives per case.
        """
        cancers, rows = self.located.cancers, self.patient_rows()
        marked = cancers["found"].astype(bool).groupby(cancers["patient"]).any()
        return {
            CANCERS_MARKED: Metric(mean_of(marked), list(marked.index)),
            CANCERS_AT_RATE: self.cancer_froc().metric(CANCER_RATE),
            FINDINGS_PER_PATIENT: Metric(mean_of(rows["called"]), list(rows.index), is_rate=True),
        }

    def mean_per_case(self, rows: pd.DataFrame) -> Metric:
        """Return the mean number of `rows`, which are lesions or findings, per case."""
        return Metric(mean_of(self.per_case(rows)), list(self.cases["patient"]), is_rate=True)

    def patient_rows(self) -> pd.DataFrame:
        """Return a table with a row for each patient, sorted by ID.

        `diseased` counts her marked lesions and her cases with an unmarked one. `called` counts her
        findings above the threshold, and `score` is her highest score.
        """
        findings, patients = self.findings, sorted(set(self.cases["patient"]))
        top = findings.groupby("patient")[self.SCORE].max().reindex(patients)
        counted = findings[findings["above_threshold"].astype(bool)]
        lesions = [rows[["patient"]] for rows in (self.lesions, self.cases[~self.is_located])]
        columns = {"diseased": pd.concat(lesions), "called": counted}
        counts = {name: rows["patient"].value_counts() for name, rows in columns.items()}
        return pd.DataFrame(counts).reindex(patients).fillna(0).assign(score=absent_last(top))

    def _with_best(self, lesions: pd.DataFrame, score: str) -> pd.DataFrame:
        """Return each of `lesions` with the highest `score` of the findings that hit it."""
        keys = [*self.CASE, self.LESION]
        hits = self.findings.dropna(subset=self.LESION).astype({self.LESION: int})
        best = hits.groupby(keys, as_index=False)[[score]].max().astype({score: float})
        lesions = lesions[list(dict.fromkeys(["patient", *keys]))].astype({self.LESION: int})
        return lesions.merge(best, how="left", on=keys)

    def _froc(self, lesions: pd.DataFrame, lesion_score: str, finding_score: str) -> Froc:
        lesion_scores = self._scores(lesions.fillna({lesion_score: MISSED}), lesion_score)
        false = self._unmatched.dropna(subset=finding_score)
        false_scores, none = self._scores(false, finding_score), np.empty(0)
        return Froc(
            [
                CaseScores(patient, lesion_scores.get(key, none), false_scores.get(key, none))
                for patient, key in sorted(
                    zip(self.cases["patient"], self._keys(self.cases), strict=True)
                )
            ]
        )

    def _keys(self, table: pd.DataFrame) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(table[self.CASE].astype(str))

    def _scores(self, table: pd.DataFrame, column: str) -> dict[Any, np.ndarray]:
        scores, keys = table[column].to_numpy(float), self._keys(table)
        return {
            key: scores[rows]
            for key, rows in grouped(range(len(keys)), list(keys).__getitem__).items()
        }


def sensitivity_at(rate: float) -> str:
    """Return the name of the metric of sensitivity at `rate` false positives per case."""
    return f"sensitivity_at_{rate:g}"


def absent_last(scores: "pd.Series[Any]") -> "pd.Series[float]":
    """Fill in missing scores so that they rank last: with 0, or below the lowest negative score."""
    lowest = scores.astype(float).min()
    return scores.astype(float).fillna(lowest - 1 if lowest < 0 else 0)


def metrics_table(metrics: Metrics, seed: int) -> pd.DataFrame:
    """Return a table with the columns `metric, false_per_case, value, low, high`.

    `false_per_case` is filled only for the lesion sensitivities at `RATES`. `low` and `high` bound
    the 95 % interval, and `seed` is the seed of its bootstrap.
    """
    rates = {sensitivity_at(rate): rate for rate in RATES}
    rows = [(name, rates.get(name, np.nan), *each.estimate(seed)) for name, each in metrics.items()]
    return pd.DataFrame(rows, columns=["metric", "false_per_case", *Estimate._fields])
