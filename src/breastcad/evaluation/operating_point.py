"""This module sets the operating point: the score thresholds, chosen on held-out patients.

A mammography finding has two scores, and counts if either reaches its threshold. One rule then sets
two numbers, so both are moved together, by the same step in log-odds.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from breastcad.evaluation.evaluation import Evaluation
from breastcad.evaluation.froc import MISSED
from breastcad.settings.study.operating_point import OperatingPoint, ThresholdRule

MIN_PATIENTS = 5
"""A default specificity rule needs this many patients without a lesion, unless there is a starting
model's threshold. A rule that the user chose needs only one."""
FALLBACK_SENSITIVITY = 0.85
EVEN_ODDS = ThresholdRule("score", 0.5)
LOG_ODDS_LIMIT = 30.0
MARGIN_OFFSET = 2 * LOG_ODDS_LIMIT
"""This is added to margins to keep them positive, like the scores that `_threshold` expects."""
MIN_STANDARD_ERRORS = 2.0
"""A trained model's threshold moves only if its specificity misses the target by more than this
many standard errors."""
MAX_STEP = 5.0
"""A study's patients can ask a trained model's threshold to move by at most this, in log-odds.

Without the limit, a rule that every threshold meets would outweigh any number of earlier patients.
"""
ROUNDING_GUARD = 1e-6
"""This step in log-odds is far greater than the rounding error of converting to a score and
back."""
ELIGIBLE = {
    "sensitivity": "patients with cancer",
    "specificity": "patients without a lesion",
    "false_per_case": "patients whose lesions are all marked",
}
"""This names the patients on whom each kind of rule is measured."""

Cutoffs = Mapping[str, float]
"""A Cutoffs maps the names of score columns to their thresholds."""


class Thresholds(NamedTuple):
    """A finding counts if its score reaches `score`, or its suspicion reaches `suspicion`."""

    score: float
    suspicion: float | None = None
    note: str = ""
    """This says why the requested rule was not met. It is empty if the rule was followed."""


def choose_thresholds(
    held_out: Evaluation, settings: OperatingPoint, ready: Thresholds | None = None
) -> Thresholds:
    """Return the thresholds that meet the settings' rule on patients whom the model never saw.

    Args:
        held_out: The tuning patients' findings, with scores from 0 to 1. Whether each is
            `above_threshold` is ignored. A patient with an unscored finding is left out.
        settings: The rule. A false-positive rate sets a threshold for `SCORE` alone.
        ready: The thresholds of the model that training began from, if the scores are on its
            scale. Under the default rule the result lies between these and what the patients ask
            for, by their number and `ready_weight`. They also serve if the rule cannot be met, or
            if they meet its specificity to within chance.
    """
    rule, findings = settings.rule, held_out.findings
    if rule.kind == "score":
        return Thresholds(rule.value)
    held_out = held_out.without(findings.loc[findings[held_out.SCORE].isna(), "patient"])
    patients, note = _eligible_patients(held_out, rule), ""
    needs_several = rule.kind == "specificity" and settings.is_default and not ready
    if patients < (MIN_PATIENTS if needs_several else 1):
        lack = f"{'Too few' if patients else 'No'} {ELIGIBLE[rule.kind]} could set the threshold"
        if ready:
            return ready._replace(note=f"{lack}, so the starting model's was kept.")
        rule = _fallback(held_out, settings)
        note = f"{lack}, so it was set {rule.described('case')}."
    columns = [held_out.SCORE]
    if settings.rule.kind != "false_per_case" and rule != EVEN_ODDS:
        columns = list(dict.fromkeys([*columns, held_out.cancer_score]))
    if ready and settings.is_default and settings.ready_weight:
        known = zip(columns, (ready.score, ready.suspicion), strict=False)
        start = {column: value for column, value in known if value is not None}
        cutoffs = _shrunk_cutoffs(held_out, rule, start, settings.ready_weight)
    else:
        cutoffs = _fitted_cutoffs(held_out, rule, columns)
    score, *others = cutoffs.values()
    return Thresholds(score, others[0] if others else None, note or _shortfall(held_out, rule))


def _fitted_cutoffs(held_out: Evaluation, rule: ThresholdRule, columns: Sequence[str]) -> Cutoffs:
    """Return the cutoffs that meet the rule on these patients alone.

    Each column gets the cutoff that meets the rule by itself. Since a finding counts by either of
    two cutoffs, they are then moved together until they meet it jointly.
    """
    cutoffs = {column: _threshold(held_out, rule, column) for column in columns}
    return _moved(cutoffs, _step(held_out, rule, cutoffs)) if len(cutoffs) > 1 else cutoffs


def _shrunk_cutoffs(
    held_out: Evaluation, rule: ThresholdRule, start: Cutoffs, weight: int
) -> Cutoffs:
    """Return the weighted mean, in log-odds, of `start` and the cutoffs that meet the rule.

    `start` counts as `weight` patients. It stays as it is if it meets a specificity within chance.
    """
    if rule.kind == "specificity" and _agrees(held_out, rule.value, start):
        return start
    patients = _eligible_patients(held_out, rule)
    step = np.clip(_step(held_out, rule, start), -MAX_STEP, MAX_STEP)
    return _moved(start, step * patients / (patients + weight))


def _eligible_patients(held_out: Evaluation, rule: ThresholdRule) -> int:
    """Return how many patients are of the kind that the rule needs."""
    if rule.kind == "false_per_case":
        return held_out.located.cases["patient"].nunique()
    scores = _cancer_scores if rule.kind == "sensitivity" else _healthy_scores
    return len(scores(held_out, held_out.SCORE))


def _fallback(held_out: Evaluation, settings: OperatingPoint) -> ThresholdRule:
    """Return the first simpler rule that some of the patients are eligible for."""
    rules = (
        ThresholdRule("false_per_case", settings.fallback_rate),
        ThresholdRule("sensitivity", FALLBACK_SENSITIVITY),
    )
    return next((rule for rule in rules if _eligible_patients(held_out, rule)), EVEN_ODDS)


def _shortfall(held_out: Evaluation, rule: ThresholdRule) -> str:
    """Return a note if the rule asks for a sensitivity that no threshold gives, or else ""."""
    if rule.kind != "sensitivity":
        return ""
    scores = _cancer_scores(held_out, held_out.SCORE)
    if (reached := int(np.sum(scores > MISSED))) >= _fewest_for_share(rule.value, len(scores)):
        return ""
    return (
        f"No threshold gives that sensitivity: a candidate reached the cancer of {reached} of the "
        f"{len(scores)} patients who set it."
    )


def _threshold(held_out: Evaluation, rule: ThresholdRule, column: str) -> float:
    """Return the threshold of one column of scores that meets the rule, or 0 if any does."""
    if rule.kind == "score":
        return rule.value
    if rule.kind == "false_per_case":
        froc = held_out.froc(column)
        threshold = froc.threshold(rule.value)
        return froc.raised(threshold) if rule.raised else threshold
    if rule.kind == "specificity":
        scores = np.sort(_healthy_scores(held_out, column))
        return max(
            0.0, float(np.nextafter(scores[_fewest_for_share(rule.value, len(scores)) - 1], np.inf))
        )
    scores = np.sort(_cancer_scores(held_out, column))[::-1]
    reached = scores[: _fewest_for_share(rule.value, len(scores))]
    return float(min(reached[reached > MISSED], default=0.0))


def _agrees(held_out: Evaluation, specificity: float, start: Cutoffs) -> bool:
    """Return whether the specificity at `start` is within `MIN_STANDARD_ERRORS` of the target."""
    cleared = _healthy_scores(_with_margins(held_out, start), "margin") < MARGIN_OFFSET
    error = sqrt(specificity * (1 - specificity) / len(cleared))
    return bool(abs(cleared.mean() - specificity) <= MIN_STANDARD_ERRORS * error)


def _with_margins(held_out: Evaluation, start: Cutoffs) -> Evaluation:
    """Add the column `margin`: the most by which any of a finding's scores exceeds its cutoff.

    It is in log-odds, plus `MARGIN_OFFSET`.
    """
    findings = held_out.findings
    margins = [_log_odds(findings[column]) - _log_odds(value) for column, value in start.items()]
    return replace(held_out, findings=findings.assign(margin=np.max(margins, 0) + MARGIN_OFFSET))


def _step(held_out: Evaluation, rule: ThresholdRule, start: Cutoffs) -> float:
    """Return the step in log-odds by which all of `start` must move to meet the rule."""
    step = _threshold(_with_margins(held_out, start), rule, "margin") - MARGIN_OFFSET
    return step - ROUNDING_GUARD if rule.kind == "sensitivity" else step + ROUNDING_GUARD


def _moved(start: Cutoffs, step: float) -> Cutoffs:
    """Return each cutoff raised by `step` in log-odds."""
    return {
        column: float(1 / (1 + np.exp(-_log_odds(value) - step))) for column, value in start.items()
    }


def _log_odds(scores: ArrayLike) -> NDArray[np.float64]:
    values = np.clip(np.asarray(scores, float), 0, 1)
    with np.errstate(divide="ignore"):
        log_odds = np.log(values) - np.log1p(-values)
    return np.asarray(np.clip(log_odds, -LOG_ODDS_LIMIT, LOG_ODDS_LIMIT))


def _fewest_for_share(share: float, total: int) -> int:
    """Return the least number, from 1, that makes up `share` of `total`, despite rounding error."""
    return max(1, ceil(round(share * total, 9)))


def _healthy_scores(held_out: Evaluation, column: str) -> NDArray[np.float64]:
    """Return the highest score of each patient without a lesion."""
    rows = held_out.patient_rows()
    return _highest(held_out.findings, column, rows.index[rows["diseased"] == 0])


def _cancer_scores(held_out: Evaluation, column: str) -> NDArray[np.float64]:
    """Return the best score on each patient's cancer, or in its breast if no mark locates it."""
    keys, findings = [*held_out.CASE, held_out.LESION], held_out.findings
    unlocated = held_out.where(held_out.unlocated_labels == "suspicious")
    hits = findings.dropna(subset=held_out.LESION).merge(held_out.cancers[keys])
    patients = {*held_out.cancers["patient"], *unlocated.cases["patient"]}
    return _highest(pd.concat([hits, unlocated.findings]), column, pd.Index(sorted(patients)))


def _highest(findings: pd.DataFrame, column: str, patients: pd.Index) -> NDArray[np.float64]:
    """Return each patient's highest score in `column`, or `MISSED` if she has no finding."""
    highest = findings.groupby("patient")[column].max().astype(float)
    return np.asarray(highest.reindex(patients, fill_value=MISSED), np.float64)
