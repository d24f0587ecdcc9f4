"""Where a run's networks are, and `network.json`, which describes the mass network beside it."""

from pathlib import Path
from typing import NamedTuple

from breastcad.errors import InputError
from breastcad.io.records import Record
from breastcad.models.card import CARD, ModelCard
from breastcad.models.ready import SHIPPED
from breastcad.settings.subtraction import Subtraction

NETWORK_CARD = "network.json"
NETWORK_WEIGHTS = "network.tflite"
CHANGE_WEIGHTS = "change.tflite"


class NetworkFile(NamedTuple):
    path: Path
    sha256: str


FORMAT_2_CHANGE = NetworkFile(
    SHIPPED / "format-2" / CHANGE_WEIGHTS,
    "40c32c65d432d88fa32d50d542d319b65c52e4263b9dc88a089761bf1dafefa8",
)
"""Models of format 2 hold no change network, and all used this one."""


class NetworkCard(Record, frozen=True):
    """It holds no ID and no path."""

    pixel_mm: float
    """The size of the pixels that the detector sees."""
    coarse_pixel_mm: float | None = None
    """That of its second pass, for large cancers. None if it maps no cancers, as in format 2."""
    steps: int
    members: int
    """How many networks were trained, whose maps are averaged."""
    seed: int
    patients: int
    images: int
    masses: int
    weights_sha256: str
    seen: list[str]
    """The sorted perceptual hashes of the training images."""


def network_folder(settings: Subtraction) -> Path | None:
    """Return the folder of the mass network, if the settings use one."""
    if settings.segmentation.uses_network:
        return settings.network or SHIPPED / "mammography"
    return None


def change_network(settings: Subtraction) -> NetworkFile:
    """Return the change network of the model that the settings name, or else the ready model's."""
    folder = settings.network or SHIPPED / "mammography"
    card = ModelCard.read(folder) if (folder / CARD).exists() else None
    is_own = card and card.settings["subtraction"]["change"] == settings.change
    if card and is_own and CHANGE_WEIGHTS in card.networks:
        return NetworkFile(folder / CHANGE_WEIGHTS, card.networks[CHANGE_WEIGHTS])
    if settings.change == "template":
        return FORMAT_2_CHANGE
    ready = SHIPPED / "mammography"
    return NetworkFile(ready / CHANGE_WEIGHTS, ModelCard.read(ready).networks[CHANGE_WEIGHTS])


def read_network_card(folder: Path) -> NetworkCard:
    try:
        return NetworkCard.read(folder / NETWORK_CARD)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{folder / NETWORK_CARD} is missing or damaged. Copy the folder again, or name one "
            "that `breastcad train-network` has finished."
        ) from error
