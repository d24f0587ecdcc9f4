"""This module finds the trained networks that a study detects with and fine-tunes from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from breastcad.cohort.paths import RESULTS, MammographyPaths
from breastcad.errors import InputError
from breastcad.mammography.prepare.network.card import (
    NETWORK_CARD,
    network_folder,
    read_network_card,
)
from breastcad.models.ready import ready_model
from breastcad.settings.mammography import Mammography
from breastcad.settings.study.mass_training import MassTraining
from breastcad.settings.training import READY

FORMAT_2_READY = "6ad7734e3f967fe6d5e08ceb55ec4e7108bde9c9d9b5cfb3fffe9a2a2ef237fa"
"""This is the checksum of the mass network that shipped with format 2."""


def job_settings(paths: MammographyPaths, config: Mapping[str, Any]) -> Mammography:
    """Return the mammography settings of a merged configuration, resolved by `with_networks`."""
    settings = Mammography(**config["mammography"])
    return with_networks(settings, paths, config["defaults"] == "latest")


def with_networks(settings: Mammography, paths: MammographyPaths, latest: bool) -> Mammography:
    """Return the settings with folders in `subtraction.network` and `training.start_from`.

    The ready model is the one that the study began with, unless `latest` is true. A study of format
    2 kept no copy of that model, but its own saved model holds the same network.
    """
    ready, start = ready_model(paths, latest), settings.training.start_from
    kept = paths.model / NETWORK_CARD
    began_earlier = (
        kept.exists() and read_network_card(paths.model).weights_sha256 == FORMAT_2_READY
    )
    network = settings.subtraction.network or (
        paths.model if began_earlier and not latest else ready
    )
    if start:
        start = ready if start == READY else _network_in(start, paths)
    return settings.model_copy(
        update={
            "subtraction": settings.subtraction.model_copy(update={"network": network}),
            "training": settings.training.model_copy(update={"start_from": start}),
        }
    )


def starting_model(settings: Mammography) -> Path | None:
    """Return the folder of the network on which a study's scores build, if there is one.

    The women whom it has seen are left out of the study, and the study's rounds start from the
    rounds in that folder.
    """
    if settings.training.steps:
        return settings.training.start_from
    return network_folder(settings.subtraction)


def starting_weights(training: MassTraining, paths: MammographyPaths) -> Path | None:
    """Return the folder of the network to fine-tune, the file of ImageNet's weights, or None."""
    return paths.imagenet if training.starts_from_imagenet else training.start_from


def _network_in(run: Path, paths: MammographyPaths) -> Path:
    places = [run / below / paths.modality for below in ("", "models", RESULTS / "models")]
    for folder in run, *places:
        if folder.resolve() == paths.model.resolve():
            raise InputError(
                f"mammography.training.start_from: this run would overwrite {run}. Name a copy."
            )
        if (folder / NETWORK_CARD).exists():
            return folder
    raise InputError(
        f"mammography.training.start_from: {run} holds no mass network. Name a finished run's "
        "results or models folder, or a folder from `breastcad train-network`."
    )
