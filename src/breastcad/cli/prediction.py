"""Turns `breastcad predict`'s arguments into the settings of a run that applies a saved model."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from breastcad.cli.study import claim
from breastcad.cohort.paths import BRANCHES, MRI, EvaluationPaths, Modality
from breastcad.errors import InputError
from breastcad.external.inputs import TABLE_OF_IMAGES, given_section, has_column, input_settings
from breastcad.io.files import list_files
from breastcad.models.card import CARD, ModelCard
from breastcad.models.ready import ready_models
from breastcad.mri.index.volume_files import volume_name
from breastcad.settings.run import check
from breastcad.settings.yaml_files import read_settings

DICOM_MODALITIES: dict[str, Modality] = {"MR": "mri", "MG": "mammography"}
FILES_SAMPLED = 100
HEADING = "# Written by `breastcad predict`.\n"


def set_up(
    run: Path | None,
    images: Path,
    out: Path,
    marks: Path | None,
    modality: Modality | None,
    settings_file: Path | None,
    threshold: float | None = None,
) -> None:
    for path in (run, images, marks, settings_file):
        if path and not path.exists():
            raise InputError(f"{path} is not there.")
    if images.is_dir() and out.resolve().is_relative_to(images.resolve()):
        raise InputError(f"{out} lies inside {images}, which is never written to. Name another.")
    models = saved_models(run) if run else ready_models()
    modality = modality or modality_of(images, list(models))
    if modality not in models:
        raise InputError(f"{run or 'breastcad'} holds no {modality} model, and {images} needs one.")
    method = ModelCard.read(models[modality]).settings
    checked = check({modality: method})
    if _names_a_file(checked.model_dump()):
        raise InputError(f"{models[modality] / CARD} names a file, which no saved model does.")
    if modality == "mammography":
        method["subtraction"]["network"] = str(models[modality].absolute())
    section = {**_input_section(settings_file, modality, method), **method}
    section |= input_settings(modality, images, marks)
    settings: dict[str, Any] = {"predict_with": str(models[modality].absolute()), modality: section}
    if threshold is not None:
        if not 0 <= threshold <= 1:
            raise InputError(f"--threshold {threshold:g} is not valid. Give a score from 0 to 1.")
        settings["predict_threshold"] = threshold
    if again := _predicted_before(out, modality, section):
        _remove_scores(out, modality, has_marks=bool(marks))
    claim(out, HEADING, settings, again)


def _predicted_before(out: Path, modality: Modality, section: dict[str, Any]) -> bool:
    """Whether `out` holds a prediction on the same images."""
    config = out / "config.yaml"
    if not (config.is_file() and config.read_bytes().startswith(HEADING.encode())):
        return False
    before = read_settings(config).get(modality) or {}
    return all(before.get(key) == section.get(key) for key in ("images", TABLE_OF_IMAGES[modality]))


def _remove_scores(out: Path, modality: Modality, has_marks: bool) -> None:
    """Without marks, no job would replace the validation of an earlier run."""
    if not has_marks:
        shutil.rmtree(out / MRI.marked, ignore_errors=True)
        for tables in (
            EvaluationPaths(out),
            EvaluationPaths(out / BRANCHES[modality].predicted.folder),
        ):
            tables.metrics.unlink(missing_ok=True)
            tables.froc.unlink(missing_ok=True)


def saved_models(run: Path) -> dict[Modality, Path]:
    """The models under a working folder, its results folder, or the models folder alone."""
    for folder in (run, run / "models", run / "results/models"):
        found = {name: folder / name for name in get_args(Modality) if (folder / name).is_dir()}
        if models := {name: path for name, path in found.items() if (path / CARD).exists()}:
            return models
    raise InputError(
        f"{run} holds no trained model. Name the results or models folder of a finished run."
    )


def modality_of(images: Path, trained: list[Modality]) -> Modality:
    """What `images` shows, from headers spread over the tree, or else the one model there is."""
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


def _input_section(path: Path | None, modality: Modality, method: dict[str, Any]) -> dict[str, Any]:
    section = given_section(read_settings(path), modality) if path else {}
    if fixed := sorted(section.keys() & method.keys()):
        raise InputError(f"{modality}.{fixed[0]} is fixed by the model. Remove it from {path}.")
    # The run starts in the output folder, so a file named here is pinned down first.
    return {
        key: str(Path(value).absolute())
        if isinstance(value, str) and (Path(value).is_file() or key == "masks")
        else value
        for key, value in section.items()
    }


def _names_a_file(setting: object) -> bool:
    """A model from elsewhere must not choose what is read."""
    if isinstance(setting, dict):
        return any(map(_names_a_file, setting.values()))
    return isinstance(setting, Path)
