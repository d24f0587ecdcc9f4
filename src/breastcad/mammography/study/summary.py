"""This module computes end-to-end metrics by lesion, image and patient.

Their confidence intervals come from resampling patients.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from breastcad.evaluation.evaluation import (
    BREAST_AUC,
    CANCER_AUC,
    FALSE,
    FOUND,
    UNLOCATED,
    Metrics,
    absent_last,
    metrics_table,
    sensitivity_at,
)
from breastcad.evaluation.froc import RATES
from breastcad.evaluation.intervals import UNDEFINED, Metric
from breastcad.evaluation.patients import auc, mean_of, patient_metrics
from breastcad.mammography.study.findings import NOT_SEGMENTED, PairEvaluation

NO_CLASS = "undefined: a class that it needs is absent"
NO_MODEL = "undefined: a model's training patients had one class"


def summarise_by_prior(evaluation: PairEvaluation, seed: int) -> pd.DataFrame:
    """Return the metrics of all images, and then of each kind of prior if there are several."""
    kinds = evaluation.cases["prior_kind"]
    apart = sorted(set(kinds)) if kinds.nunique() > 1 else []
    parts = {"all": evaluation} | {kind: evaluation.where(kinds == kind) for kind in apart}
    tables = {kind: summarise(part, seed) for kind, part in parts.items()}
    return pd.concat(tables, names=["prior_kind"]).reset_index(0)


def summarise(evaluation: PairEvaluation, seed: int) -> pd.DataFrame:
    """Return every metric of the whole pipeline. One that is undefined says why under `note`."""
    return described(evaluation, pair_metrics(evaluation), seed)


def described(evaluation: PairEvaluation, metrics: Metrics, seed: int) -> pd.DataFrame:
    """Return a table of `metrics` with their intervals and the counts of patients and images."""
    table = metrics_table(metrics, seed)
    unscored = [metric is UNDEFINED for metric in metrics.values()]
    return table.assign(
        note=np.select([unscored, table["value"].isna()], [NO_MODEL, NO_CLASS], ""),
        patients=evaluation.cases["patient"].nunique(),
        images=len(evaluation.cases),
        lesions=len(evaluation.located.lesions),
        excluded=evaluation.excluded,
    )


def pair_metrics(evaluation: PairEvaluation, absent: Collection[str] = ()) -> Metrics:
    """Return every metric, as `UNDEFINED` if some finding lacks a score that it needs.

    `absent` names the scores that another tool does not give. Metrics that need one are left out.
    """
    metrics: Metrics = {}
    for scores, group in _groups(evaluation):
        if set(scores).isdisjoint(absent):
            unscored = evaluation.findings[scores].isna().to_numpy().any()
            metrics |= dict.fromkeys(group, UNDEFINED) if unscored else group
    return metrics


def by_patient(evaluation: PairEvaluation) -> pd.DataFrame:
    """Return a row for each patient, with her counts of marks and findings and her top scores."""
    lesions = evaluation.lesions
    cases = evaluation.by_image().groupby("patient")
    counted = {
        "masses": lesions,
        "suspicious_masses": lesions[lesions["label"] == "suspicious"],
        "masses_found": lesions[lesions["found"]],
        "false_findings": evaluation.false_findings,
    }
    table = cases[["findings", "suspicious_findings"]].sum(skipna=False).assign(images=cases.size())
    for name, rows in counted.items():
        table[name] = rows["patient"].value_counts().reindex(table.index, fill_value=0)
    table = table.join(cases[["top_mass_score", "top_suspicion"]].max())
    if not evaluation.is_located.all():
        table[UNLOCATED] = evaluation.cases.groupby("patient")[UNLOCATED].max()
    return table.reset_index()


def _groups(evaluation: PairEvaluation) -> list[tuple[list[str], Metrics]]:
    """Return the metrics in groups, each with the scores that it needs of every finding."""
    located, shared = evaluation.located, evaluation.metrics()
    lesions, false = located.lesions, located.false_findings
    label, call = lesions["label"], lesions["call"]
    detection, both = ["mass_score"], ["mass_score", "suspicious_score"]

    def of_lesions(counted: "pd.Series[bool]", kind: str | None = None) -> Metric:
        return Metric(mean_of(counted, label == kind if kind else True), list(lesions["patient"]))

    def some(*names: str) -> Metrics:
        return {name: shared[name] for name in names}

    calls = {
        "suspicious_called_suspicious": of_lesions(call == label, "suspicious"),
        "benign_called_benign": of_lesions(call == label, "benign"),
        "benign_called_suspicious": of_lesions(call == "suspicious", "benign"),
    }
    false_suspicious = located.mean_per_case(false[false["call"] == "suspicious"])
    by_woman, by_breast = _malignancy(evaluation)
    rates = "patient_sensitivity", "patient_specificity"
    return [
        (detection, some(*map(sensitivity_at, RATES))),
        ([], {"masses_segmented": of_lesions(call != NOT_SEGMENTED)}),
        (detection, {FOUND: of_lesions(lesions["found"])}),
        (both, calls),
        ([], {"candidates_per_case": evaluation.mean_per_case(evaluation.findings)}),
        (detection, some(FALSE)),
        (both, {"false_suspicious_per_case": false_suspicious}),
        (detection, some(*rates, "patient_auc")),
        (both, {f"{name}_suspicious": by_woman[name] for name in rates}),
        (["suspicion"], {CANCER_AUC: by_woman["patient_auc"], BREAST_AUC: by_breast}),
        (detection, evaluation.cancer_metrics()),
    ]


def _malignancy(evaluation: PairEvaluation) -> tuple[Metrics, Metric]:
    """Return the patient-level metrics and the breast-level AUC for suspicious lesions."""
    cases, findings = evaluation.cases.set_index("pair"), evaluation.findings
    marked = cases.index.isin(evaluation.cancers["pair"])
    images = cases[["patient", "laterality"]].assign(
        cancer=marked | (cases[UNLOCATED] == "suspicious"),
        score=absent_last(findings.groupby("pair")["suspicion"].max().reindex(cases.index)),
        called=cases.index.isin(findings.loc[findings["call"] == "suspicious", "pair"]),
    )
    breasts = images.groupby(["patient", "laterality"], as_index=False).max()
    patients = list(breasts["patient"])
    return (
        patient_metrics(patients, breasts["cancer"], breasts["score"], breasts["called"]),
        Metric(auc(breasts["cancer"], breasts["score"]), patients),
    )
