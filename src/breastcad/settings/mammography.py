"""This module defines the mammography branch's settings: its input, and the study run on it."""

from typing import Annotated, Final, Literal

from pydantic import Field

from breastcad.settings.base import InputFile, SettingsGroup
from breastcad.settings.classification import Classification
from breastcad.settings.mammography_input import MammographyInput
from breastcad.settings.study.mass_training import MassTraining
from breastcad.settings.study.split import Split
from breastcad.settings.subtraction import Subtraction

LEAVE_ONE_OUT: Final = "leave-one-patient-out"

Scheme = Annotated[int, Field(ge=2)] | Literal["leave-one-patient-out"]
Validation = Scheme | Literal["hold-out", "table"]
Schemes = Annotated[tuple[Scheme, ...], Field(min_length=1)]


class FoldsByRound(SettingsGroup):
    """A FoldsByRound gives each round of classification its own validation schemes."""

    round_1: Schemes
    round_2: Schemes


class Mammography(MammographyInput):
    """These are the settings under `mammography`."""

    patients: InputFile | None = None
    """A table with a row for each `patient`, which gives the cohort table. Its column `density`
    groups the contrast ratios."""
    patient_columns: list[str] = []
    """Columns of `patients` to report even though few patients share their values. Otherwise such
    columns are left out, because they could identify a patient."""
    folds: Scheme | Schemes | FoldsByRound = 10
    """How patients are held out: a number of folds, `leave-one-patient-out`, a list of these, or
    a list under each of `round_1` and `round_2`. The first of a list gives findings.csv."""
    split: Split = Split()
    """Which patients train and test, where that is not by `folds`."""
    jobs: int = Field(1, ge=1, le=10_000)
    """How many jobs share the folds' training. It changes no result."""
    subtraction: Subtraction = Subtraction()
    """From a pair of mammograms to regions with features."""
    training: MassTraining = MassTraining()
    """Training or fine-tuning the mass network in each fold. It is off until `steps` is set."""
    classification: Classification = Classification()
    """From regions to findings, in two rounds."""

    def schemes(self, round_: int) -> list[Validation]:
        """Return the validation schemes of round 1 or 2, each once."""
        if self.split.table or self.split.holdout:
            return ["table" if self.split.table else "hold-out"]
        folds = self.folds
        if isinstance(folds, FoldsByRound):
            folds = folds.round_1 if round_ == 1 else folds.round_2
        return list(dict.fromkeys(folds)) if isinstance(folds, tuple) else [folds]
