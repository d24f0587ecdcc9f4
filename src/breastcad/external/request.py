"""This module turns a prediction's arguments into the settings of a run with a saved model."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from breastcad.cohort.paths import Modality
from breastcad.errors import InputError
from breastcad.external.inputs import given_section, has_column, input_settings
from breastcad.io.files import list_files
from breastcad.models.card import CARD, ModelCard
from breastcad.models.ready import ready_models
from breastcad.mri.index.volume_files import volume_name
from breastcad.settings.run import check

DICOM_MODALITIES: dict[str, Modality] = {"MR": "mri", "MG": "mammography"}
FILES_SAMPLED = 100


@dataclass(frozen=True)
class PredictionRequest:
    """A PredictionRequest holds the arguments of `breastcad predict`, or of its Python form."""

    images: Path
    """This is a folder of images, or a table of them."""
    run: Path | None = None
    """This is a run's results or models folder. Without it, the ready model is used."""
    marks: Path | None = None
    modality: Modality | None = None
    threshold: float | None = None
    input_settings: Mapping[str, Any] = field(default_factory=dict)
    """These are further settings of the input, laid out as in `config.yaml`."""

    def settings(self) -> tuple[Modality, dict[str, Any]]:
        """Return the modality and the run's settings, or raise an `InputError`."""
        for path in (self.run, self.images, self.marks):
            if path and not path.exists():
                raise InputError(f"{path} is not there.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(
                f"The threshold {self.threshold:g} is not valid. Give a score from 0 to 1."
            )
        models = saved_models(self.run) if self.run else ready_models()
        modality = self.modality or modality_of(self.images, list(models))
        if modality not in models:
            raise InputError(
                f"{self.run or 'breastcad'} holds no {modality} model, and {self.images} needs one."
            )
        model = models[modality].resolve() if self.run else models[modality]
        method = ModelCard.read(model).settings
        if _names_a_file(check({modality: method}).model_dump()):
            raise InputError(f"{model / CARD} names a file, which no saved model does.")
        if modality == "mammography":
            method["subtraction"]["network"] = str(model)
        section = _input_section(self.input_settings, modality, method) | method
        section |= input_settings(modality, self.images, self.marks)
        settings: dict[str, Any] = {"predict_with": str(model), modality: section}
        if self.threshold is not None:
            settings["predict_threshold"] = self.threshold
        return modality, settings


def saved_models(run: Path) -> dict[Modality, Path]:
    """Return each modality's model, given a run's working, results or models folder."""
    for folder in (run, run / "models", run / "results/models"):
        found = {name: folder / name for name in get_args(Modality) if (folder / name).is_dir()}
        if models := {name: path for name, path in found.items() if (path / CARD).exists()}:
            return models
    raise InputError(
        f"{run} holds no trained model. Name the results or models folder of a finished run."
    )


def modality_of(images: Path, trained: list[Modality]) -> Modality:
    """Return the modality of `images`, from a table's columns or a sample of a folder's headers.

    `trained` lists the modalities that have a model. If there is only one, it settles any doubt.
    """
    if volume_name(images):
        raise InputError(f"{images} is one volume. Name its folder, or a table of scans.")
    if images.is_dir():
        shown = _sampled_modalities(images)
    else:
        shown = {"mri" if has_column(images, "pre") else "mammography"}
    usable = [modality for modality in trained if modality in shown]
    for choice in (usable, list(shown), trained):
        if len(choice) == 1:
            return choice[0]
    if not shown:
        raise InputError(
            f"No MRI or mammogram was recognised in {images}. Name a folder of images in a "
            "supported format, or a table that lists them."
        )
    raise InputError(
        f"{images} holds both MRI and mammograms. Say which to read: --modality mri or mammography."
    )


def _sampled_modalities(images: Path) -> set[Modality]:
    from pydicom import dcmread

    files = list(list_files(images))
    shown: set[Modality] = set()
    for file in files[:: len(files) // FILES_SAMPLED + 1]:
        with suppress(Exception):  # The index says what is wrong with each file.
            header = dcmread(file.path, stop_before_pixels=True, specific_tags=["Modality"])
            shown.add(DICOM_MODALITIES[header.Modality])
    return shown or ({"mri"} if any(volume_name(file.path) for file in files) else set())


def _input_section(
    settings: Mapping[str, Any], modality: Modality, method: dict[str, Any]
) -> dict[str, Any]:
    section = given_section(settings, modality)
    if fixed := sorted(section.keys() & method.keys()):
        raise InputError(
            f"{modality}.{fixed[0]} is fixed by the model. Remove it from the settings."
        )
    # The run starts in the output folder, so the paths of files are made absolute first.
    return {
        key: str(Path(value).absolute())
        if isinstance(value, str) and (Path(value).is_file() or key == "masks")
        else value
        for key, value in section.items()
    }


def _names_a_file(setting: object) -> bool:
    """Return whether a setting holds a path. A foreign model must not choose what is read."""
    if isinstance(setting, dict):
        return any(map(_names_a_file, setting.values()))
    return isinstance(setting, Path)
