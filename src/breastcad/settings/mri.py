"""This module defines the MRI branch's settings: its input, and the experiments run on it."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from breastcad.errors import InputError
from breastcad.settings.base import InputFile, SettingError, SettingsGroup
from breastcad.settings.detector import Detector, Linking, Training
from breastcad.settings.mri_preparation import MriInput
from breastcad.settings.nested import merged
from breastcad.settings.study.operating_point import OperatingPoint, ThresholdRule
from breastcad.settings.study.split import PatientFraction, Split

Extent = Literal["outline", "box"]


class ExperimentSplit(Split):
    """An ExperimentSplit adds a validation set to the splits that both branches share."""

    validation: PatientFraction = Field(0.1, ge=0, le=0.5)
    """The share of each fold's training patients that is set aside to choose the threshold and a
    sweep's winner. With 0, or under 12 patients to take it from, training patients choose."""
    equal_folds: bool = False
    """Make every test set the same size. The patients left over then always train."""


class Funnel(SettingsGroup):
    """These settings choose the training slices. The funnel is a lesion's central slices."""

    enabled: bool = True
    """Of a lesion's n slices, train on the central ceil(n · a · ln b). If false, on all."""
    a: float = Field(0.75, gt=0)
    """The funnel's factor."""
    b: float = Field(1.9625, gt=1)
    """The number whose logarithm the funnel takes."""
    lesion_free: float = Field(2.0, ge=0)
    """How many lesion-free slices to train on for each slice with a lesion."""
    margin_mm: float = Field(5.0, ge=0)
    """Slices this close to a lesion's box never count as free of it."""
    all_marked: bool = False
    """Whether every lesion has a box. If false, the rest of a marked breast is not trained on as
    healthy, unless `patients` says that she has no other cancer."""


class Scoring(OperatingPoint):
    """These settings say how a detector's boxes become findings, and which findings count."""

    false_per_scan: float = Field(1.0, gt=0)
    """The false findings a scan at which the threshold is set and experiments are compared."""
    slice_score: float = Field(0.5, ge=0, le=1)
    """In the paper's metrics, the score from which a slice's top box counts."""
    raise_threshold: bool = True
    """Raise the threshold past the false findings that gain no lesion in the tuning patients."""
    linking: Linking = Linking()
    """How boxes on slices become scored 3D findings."""
    extent: Extent = "outline"
    """What gives a finding its size, slices and centre: its `outline`, or the detector's `box`."""

    @property
    def branch_rule(self) -> ThresholdRule:
        return ThresholdRule("false_per_case", self.false_per_scan, self.raise_threshold)

    @property
    def fallback_rate(self) -> float:
        return self.false_per_scan


class Experiment(SettingsGroup):
    """An Experiment holds all the settings that an entry of `mri.experiments` may override."""

    folds: int = Field(10, ge=2)
    """How many patient-wise folds to train and test."""
    split: ExperimentSplit = ExperimentSplit()
    """Which patients train, validate and test."""
    funnel: Funnel = Funnel()
    """Which slices of the training patients the detector learns from."""
    detector: Detector = Detector()
    """The detector's network."""
    training: Training = Training()
    """How the detector is trained."""


class Mri(Experiment, MriInput):
    """These are the settings under `mri`. They are also those of the experiment `default`."""

    patients: InputFile | None = None
    """A table with a row a patient, such as Duke's clinical workbook. It gives the cohort table,
    results by group, and the patients who have cancer outside their boxes."""
    patient_columns: list[str] = []
    """Columns of `patients` to report even though few patients share their values. Otherwise such
    columns are left out, because they could identify a patient."""
    scoring: Scoring = Scoring()
    """How findings are scored."""
    experiments: dict[str, Experiment] = Field(default_factory=dict)
    """Names, each with its overrides of `folds`, `split`, `funnel`, `detector` and `training`.
    Null drops an experiment that an earlier file set. Without any there is one, `default`."""

    @property
    def experiment_names(self) -> list[str]:
        return list(self.experiments) or ["default"]

    def experiment(self, name: str) -> Experiment:
        """Return the named experiment's settings, or raise `InputError` if there is none."""
        if name not in self.experiment_names:
            raise InputError(
                f"mri.experiments has no {name}. Ask for {' or '.join(self.experiment_names)}."
            )
        return self.experiments.get(name, self)

    def method(self, name: str) -> dict[str, Any]:
        """Return an experiment's settings as a saved model records them, without any path."""
        experiment = self.experiment(name)
        training = {
            "training": experiment.training.method() | experiment.training.plain("require_gpus")
        }
        return (
            self.plain("preparation", "scoring") | experiment.plain("funnel", "detector") | training
        )

    @model_validator(mode="after")
    def _unet_has_its_input(self) -> Self:
        used = {self.experiment(name).detector.architecture for name in self.experiment_names}
        if "unet" in used and self.preparation.channels != "enhancement":
            raise SettingError(
                "preparation.channels", "the U-Net needs the pre-contrast phase. Set enhancement."
            )
        return self

    @field_validator("experiments", mode="before")
    @classmethod
    def _inherit(cls, given: Any, above: ValidationInfo) -> Any:
        """Merge each experiment's overrides over the branch's own settings."""
        if not isinstance(given, Mapping):
            return {} if given is None else given
        for name in given:
            if not re.fullmatch(r"[A-Za-z0-9_-]+", str(name)):
                raise SettingError(str(name), "a name may hold only letters, digits, _ and -.")
        shared = {key: above.data[key] for key in Experiment.model_fields if key in above.data}
        return {
            str(name): merged(shared, keys) if isinstance(keys, Mapping) else keys
            for name, keys in given.items()
            if keys is not None
        }
