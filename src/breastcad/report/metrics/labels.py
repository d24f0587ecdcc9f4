"""This module gives each metric its label in the pages and the console."""

from breastcad.evaluation.evaluation import (
    AVERAGE_PRECISION,
    CANCER_RATE,
    CANCERS_AT_RATE,
    CANCERS_MARKED,
    FALSE,
    FINDINGS_PER_PATIENT,
    FOUND,
    sensitivity_at,
)
from breastcad.evaluation.froc import RATES
from breastcad.report.views import MetricLabel, Terms
from breastcad.report.words import counted, decimal, percent

CLEARED = "patient_specificity"


def metric_labels(terms: Terms) -> dict[str, MetricLabel]:
    """Return the labels of the shared metrics and then the branch's own, by metric."""
    return {
        **{
            sensitivity_at(rate): MetricLabel(f"Sensitivity at {false_rate(rate, terms)}", percent)
            for rate in RATES
        },
        FOUND: MetricLabel("Sensitivity at the threshold", percent),
        FALSE: MetricLabel(f"False findings per {terms.case} at the threshold", decimal),
        CANCERS_MARKED: MetricLabel("Patients whose cancer is marked at the threshold", percent),
        CANCERS_AT_RATE: MetricLabel(
            f"Patients whose cancer is marked at {false_rate(CANCER_RATE, terms)}", percent
        ),
        FINDINGS_PER_PATIENT: MetricLabel("Findings per patient at the threshold", decimal),
        "patient_sensitivity": MetricLabel("Patients with a lesion who have a finding", percent),
        CLEARED: MetricLabel("Patients without a lesion who have none", percent),
        AVERAGE_PRECISION: MetricLabel("Average precision", decimal),
        "patient_auc": MetricLabel("AUC by patient", decimal),
        **terms.metrics,
    }


def false_rate(rate: float, terms: Terms) -> str:
    return f"{counted(rate, 'false finding')} per {terms.case}"
