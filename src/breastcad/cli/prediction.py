"""This module is `breastcad predict`. It checks the output folder and writes its settings."""

import sys
from pathlib import Path
from typing import Any

from breastcad.cli.launcher import Launch
from breastcad.cli.prediction_folder import PredictionFolder
from breastcad.cli.study import settings_text
from breastcad.cohort.paths import BRANCHES, Modality
from breastcad.errors import InputError
from breastcad.external.inputs import TABLE_OF_IMAGES, check_output_folder
from breastcad.external.request import PredictionRequest
from breastcad.io.files import content_digest
from breastcad.models.card import ModelCard
from breastcad.settings.run import Settings, check
from breastcad.settings.yaml_files import read_settings

HEADING = "# Written by `breastcad predict`.\n"


def predict(request: PredictionRequest, out: Path, launch: Launch) -> int:
    """Carry out `breastcad predict` in the folder `out`, and return its exit status."""
    if launch.directory:
        raise InputError("predict takes no --directory. Name its folder with --out.")
    check_output_folder(out, request.images)
    folder, (modality, settings) = PredictionFolder(out), request.settings()
    _check_tables(check(settings))
    model = Path(settings["predict_with"])
    heading = f"{HEADING}# Model: {content_digest(model)}\n"
    earlier = _earlier_settings(folder, modality, settings[modality])
    if earlier and _is_other_model(folder, earlier, model, heading):
        print(
            f"{out} holds the findings of another model. They "
            f"{'would be' if launch.is_dry else 'are'} replaced by those of {model}.",
            file=sys.stderr,
        )

    def text() -> str:
        section = settings[modality]
        before = _earlier_settings(folder, modality, section).get(modality) or {}
        # The images keep the path by which they were first named, so that none is read again.
        section = section | {key: before[key] for key in _sources(modality) if key in before}
        return heading + settings_text(settings | {modality: section})

    return folder.run(launch, modality, text)


def resume(folder: Path, launch: Launch) -> int | None:
    """Carry out `breastcad run` in a prediction's folder, and return the exit status.

    Return None if `folder` does not hold a prediction.
    """
    config = PredictionFolder(folder).config
    if not (config.is_file() and (settings := read_settings(config)).get("predict_with")):
        return None
    modality = ModelCard.read(folder / settings["predict_with"]).modality
    return PredictionFolder(folder).run(launch, modality, lambda: config.read_text("utf-8"))


def _check_tables(settings: Settings) -> None:
    """Read the user's tables, so that a fault in one is reported before the folder is changed."""
    from breastcad.mammography.index.user_tables import read_mass_table, read_pair_table
    from breastcad.mri.index.user_tables import read_boxes, read_scan_table

    read_mass_table(settings.mammography.masses)
    read_pair_table(settings.mammography.pairs)
    if settings.mri.boxes:
        read_boxes(settings.mri.boxes, None)
    if settings.mri.scans:
        read_scan_table(settings.mri.scans)


def _sources(modality: Modality) -> tuple[str, str]:
    return "images", TABLE_OF_IMAGES[modality]


def _earlier_settings(
    folder: PredictionFolder, modality: Modality, section: dict[str, Any]
) -> dict[str, Any]:
    """Return the settings of the folder's earlier prediction on the same images, if it has one.

    Return an empty dict if the folder is empty, or holds a prediction that prepared no case. Raise
    `InputError` if it holds anything else.
    """
    if folder.is_empty:
        return {}
    if folder.config.is_file() and folder.config.read_bytes().startswith(HEADING.encode()):
        earlier = read_settings(folder.config)
        before = earlier.get(modality) or {}
        if all(
            _resolved(before.get(key)) == _resolved(section.get(key)) for key in _sources(modality)
        ):
            return earlier
        if not any(folder.branch(each).prepared.exists() for each in BRANCHES):
            return {}
        raise InputError(
            f"{folder.path} is not empty: it holds a prediction on other images. Name a new or "
            "empty folder."
        )
    raise InputError(f"{folder.path} is not empty. Name a new or empty folder.")


def _resolved(path: str | None) -> Path | None:
    return Path(path).resolve() if path else None


def _is_other_model(
    folder: PredictionFolder, earlier: dict[str, Any], model: Path, heading: str
) -> bool:
    """Return whether the folder's earlier prediction used a model other than `model`.

    The models are compared by content, or by path if the folder records no checksum.
    """
    text = folder.config.read_text("utf-8")
    if text.startswith(f"{HEADING}# Model:"):
        return not text.startswith(heading)
    return _resolved(earlier.get("predict_with")) != model.resolve()
