"""This module defines the splits other than k-fold cross-validation, for both branches."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from breastcad.settings.base import InputFile, SettingsGroup


def _divided(share: Any) -> Any:
    """Convert text such as `56/922` to a number, and return any other value unchanged."""
    fraction = re.fullmatch(r"(\d+) */ *([1-9]\d*)", str(share))
    return int(fraction[1]) / int(fraction[2]) if fraction else share


PatientFraction = Annotated[float, BeforeValidator(_divided)]


class Split(SettingsGroup):
    """A Split replaces the k folds with a hold-out or a user's table, if either is set."""

    holdout: PatientFraction | None = Field(None, gt=0, lt=1)
    """Instead of `folds`: the share of patients in one test set, such as 0.2 or 56/922."""
    table: InputFile | None = None
    """Instead of `folds` and `holdout`: your own splits, as `patient, set` and optionally
    `fold`."""
