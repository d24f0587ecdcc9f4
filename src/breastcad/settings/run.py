"""This module defines the settings of a whole run, and checks a user's configuration."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from breastcad.errors import InputError
from breastcad.settings.base import InputFile, InputFolder, SettingError, SettingsGroup
from breastcad.settings.mammography import Mammography
from breastcad.settings.mri import Mri
from breastcad.settings.study.ready_models import ReadyMammography

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

UNREPORTED = {"training": {"checkpoint_seconds"}}
"""This setting changes no result. It is not reported, so a change does not re-run the report."""
STUDY_ONLY = ("folds", "split", "experiments", "patients", "patient_columns", "jobs")
"""A prediction reads none of these keys of a branch."""


class ReadyMri(SettingsGroup):
    """These settings name the data from which the shipped MRI networks are trained."""

    crops: InputFile | None = None
    """The table of crops of cancers that the detector's card describes."""
    scans: InputFolder | None = None
    """The folder of whole scans that the card describes."""
    steps: PositiveInt = 3600
    """Batches to train the detector on."""
    chest_steps: PositiveInt = 2600
    """Batches to train the chest network on."""

    @model_validator(mode="after")
    def _has_whole_scans(self) -> Self:
        if self.crops and not self.scans:
            raise SettingError("scans", "the detector learns from whole scans too. Name them.")
        return self


class ReadyModels(SettingsGroup):
    """These are the settings under `ready_models`."""

    mri: ReadyMri = ReadyMri()
    """The ready MRI detector and the chest network. They are built when `crops` is set."""
    mammography: ReadyMammography = ReadyMammography()
    """The ready mammography model. It is built when `sources` is set."""


class Settings(SettingsGroup):
    """A Settings holds every setting of a run, laid out as in `config.yaml`."""

    seed: NonNegativeInt = 0
    """Seeds the splits, the models and the bootstrap."""
    mri: Mri = Mri()
    """The MRI branch. It runs when `images` or `scans` is set."""
    mammography: Mammography = Mammography()
    """The mammography branch. It runs when `images` or `pairs` is set."""
    defaults: Literal["study", "latest"] = "study"
    """`study`: a study that has begun to train keeps the defaults of the release that began it.
    `latest`: it takes this release's, and trains again whatever they change."""
    accept_departures: bool = False
    """Go on although patients on whom the study was trained have left the archive. Give it for
    one run, with `--config accept_departures=true`."""
    predict_with: InputFolder | None = None
    """One modality's saved model, to apply instead of training. `breastcad predict` sets it."""
    predict_threshold: float | None = Field(None, ge=0, le=1)
    """The score from which its findings count, in place of the model's threshold."""
    ready_models: ReadyModels = ReadyModels()
    """The tables from which the target `ready_models` builds the shipped models."""


def branch_defaults(branch: str) -> dict[str, Any]:
    """Return this release's defaults for `mri` or `mammography`, as JSON values."""
    defaults: dict[str, Any] = getattr(Settings(), branch).plain()
    return defaults


def used_settings(settings: Settings) -> dict[str, Any]:
    """Return what a report records: no branch without input, and nothing that was never read."""
    unread = dict.fromkeys(STUDY_ONLY, True) if settings.predict_with else {}
    mri, mammography = settings.mri, settings.mammography
    left_out: dict[str, Any] = {
        "defaults": True,
        "ready_models": True,
        "accept_departures": True,
        "mri": {**UNREPORTED, "experiments": {"__all__": UNREPORTED}, **unread}
        if mri.has_images
        else True,
        "mammography": unread if mammography.images or mammography.pairs else True,
    }
    return settings.model_dump(mode="json", exclude=left_out)


def check(config: Mapping[str, Any]) -> Settings:
    """Return the merged configuration as settings, or raise `InputError` about one fault."""
    try:
        return Settings.model_validate(dict(config))
    except ValidationError as error:
        raise InputError(_explain(error.errors(), config)) from None


def _explain(faults: "list[ErrorDetails]", config: Mapping[str, Any]) -> str:
    """Return one line about the most deeply nested fault.

    A value that fits no member of a union has a fault for each, and the deepest says most.
    """
    keys = max((_keys(fault, config) for fault in faults), key=len)
    deepest = [fault for fault in faults if _keys(fault, config) == keys]
    for fault in deepest:
        if cause := fault.get("ctx", {}).get("error"):
            below = [cause.key] if isinstance(cause, SettingError) else []
            return f"{'.'.join([*keys, *below])}: {cause}"
    wants = dict.fromkeys(_wanted(fault) for fault in deepest)
    return (
        f"{'.'.join(keys)}: {deepest[0]['input']!r} is not valid. It should {' or '.join(wants)}."
    )


def _keys(fault: "ErrorDetails", config: Any) -> list[str]:
    """Return the keys of a fault's location that the user wrote, without pydantic's own labels."""
    keys = []
    for part in fault["loc"]:
        if isinstance(config, Mapping) and part in config:
            keys.append(str(part))
            config = config[part]
    return keys


def _wanted(fault: "ErrorDetails") -> str:
    """Return what a faulty value should be, as the words that follow "It should" in a message."""
    if fault["type"] == "model_type":
        return "be a section, with its keys indented below it"
    if fault["type"] == "path_type":
        return "be a path"
    return fault["msg"].partition("should ")[2].partition(", unable")[0] or fault["msg"]
