"""This module defines the rule by which a branch sets the score from which a finding counts."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, NonNegativeInt, model_validator

from breastcad.settings.base import SettingError, SettingsGroup


class ThresholdRule(NamedTuple):
    """A ThresholdRule says what a threshold is to achieve on the patients who set it."""

    kind: Literal["sensitivity", "specificity", "false_per_case", "score"]
    value: float
    raised: bool = False
    """If this is true, the threshold is then raised as far as it can be without losing a lesion."""

    def described(self, case: str) -> str:
        """Return the words that follow "The threshold was set". `case` is "scan" or "image"."""
        value, share = f"{self.value:g}", f"{100 * self.value:.3g} %"
        plural = "" if self.value == 1 else "s"
        raised = ", and then raised to the highest score at which the same lesions were found"
        return {
            "sensitivity": f"to mark the cancer of {share} of the patients who had one",
            "specificity": f"to leave {share} of the patients without a lesion with no finding",
            "false_per_case": f"for {value} false finding{plural} per {case}"
            + (raised if self.raised else ""),
            "score": f"at a score of {value}",
        }[self.kind]


class OperatingPoint(SettingsGroup):
    """Both branches share these keys. Each adds its own for a rate of false findings."""

    sensitivity: float | None = Field(None, gt=0, le=1)
    """Set the threshold to mark the cancer of this share of the patients who have one, in place
    of the rule by false findings."""
    specificity: float | None = Field(None, gt=0, le=1)
    """Set the threshold to leave this share of the patients without a lesion with no finding, in
    place of the rule by false findings."""
    ready_weight: NonNegativeInt = 30
    """Under the default rule, a study that starts from a trained model keeps near that model's
    threshold, which counts as this many patients. With 0, the study's patients alone decide."""

    @property
    def rule(self) -> ThresholdRule:
        """Return the rule of `sensitivity` or `specificity`, or else the `branch_rule`."""
        if self.sensitivity:
            return ThresholdRule("sensitivity", self.sensitivity)
        if self.specificity:
            return ThresholdRule("specificity", self.specificity)
        return self.branch_rule

    @property
    def branch_rule(self) -> ThresholdRule:
        """Return the rule that the branch's own keys give."""
        raise NotImplementedError

    @property
    def fallback_rate(self) -> float:
        """Return the false findings per case to aim for if too few patients can set the rule."""
        raise NotImplementedError

    @property
    def is_default(self) -> bool:
        """Return whether the rule is the one that set the ready model's threshold."""
        return self.rule == type(self)().rule

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.sensitivity and self.specificity:
            raise SettingError("specificity", "sensitivity is set too. Ask for one of them.")
        return self
