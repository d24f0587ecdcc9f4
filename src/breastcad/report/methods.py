"""This module writes the parts of the methods text that both branches share."""

from typing import Any

from breastcad.report.results import BranchResults
from breastcad.report.words import counted, listed, number, share
from breastcad.settings.study.operating_point import OperatingPoint
from breastcad.settings.study.split import Split


def patients(results: BranchResults[Any]) -> str:
    """Describe the patients who were included and excluded, and their reference standard."""
    cohort, terms = results.cohort, results.terms
    cases = cohort.used_cases
    images = counted(len(cases), terms.case)
    text = f"The study included {counted(len(cohort.used), 'patient')}, with {images}."
    if cohort.excluded:
        text += f" It excluded {number(cohort.excluded)} more."
    if not any(case.was_read for case in cases):
        return text
    ill = {case.patient for case in cases if case.has_lesion}
    marked = {case.patient for case in cases if case.lesions}
    lesions = counted(sum(case.lesions for case in cases), terms.lesion)
    text += f" The reference standard had {lesions} in {counted(len(marked), 'patient')}."
    if unmarked := len(ill - marked):
        text += f" In {counted(unmarked, 'patient')}, a lesion was known only by its breast."
    healthy = len(cohort.used - ill)
    return f"{text} {counted(healthy, 'patient')} had no lesion." if healthy else text


def division(split: Split, otherwise: str) -> str:
    """Describe a split by table or by hold-out. Return the text `otherwise` for any other split."""
    if split.table:
        return f"Patients were divided into training and test sets as listed in {split.table.name}."
    if split.holdout:
        return f"A random {share(split.holdout)} of the patients were held out for testing."
    return otherwise


def operating_point(settings: OperatingPoint, case: str, from_trained_model: bool) -> str:
    """Say how a study's thresholds were set."""
    rule = settings.rule
    if rule.kind == "score":
        return f"The threshold was fixed {rule.described(case)}."
    text = f"Each fold's threshold was set without its test patients, {rule.described(case)}."
    if from_trained_model and settings.is_default and settings.ready_weight:
        text += (
            " It was then averaged in log-odds with the starting model's threshold, which counted "
            f"as {counted(settings.ready_weight, 'patient')}."
        )
        if rule.kind == "specificity":
            text += " That threshold was kept if it met the rule to within two standard errors."
    return text


def statistics(case: str, seed: int) -> str:
    """Describe the FROC analysis and the intervals. `case` is the branch's word for a case."""
    from breastcad.evaluation.froc import RATES  # It loads pandas, which few predictions need.
    from breastcad.evaluation.intervals import RESAMPLES

    return (
        "Detection was evaluated by free-response ROC (FROC) analysis, as the highest sensitivity "
        f"at no more than {listed(f'{rate:g}' for rate in RATES)} false findings per {case}, "
        "without interpolation. Further findings on a detected lesion counted as neither true nor "
        "false. A patient's score was that of her highest finding. The 95 % confidence intervals "
        f"are percentile intervals from {number(RESAMPLES)} bootstrap resamples of patients, or "
        "Clopper-Pearson intervals where a proportion is 0 or 100 %, and exact Poisson intervals "
        "where every patient has the same count. They leave out the "
        f"variability of training. The random seed was {seed}."
    )
