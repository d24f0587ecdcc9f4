"""This module locates a run's networks, and reads the mass network's card, `network.json`."""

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
"""Models saved in format 2 hold no change network of their own, and all use this one."""


class NetworkCard(Record, frozen=True):
    """A NetworkCard describes a trained mass network. It holds no patient ID and no path."""

    pixel_mm: float
    """The detector sees pixels of this size."""
    coarse_pixel_mm: float | None = None
    """The coarse detector sees pixels of this size. It is None if the network has none."""
    steps: int
    members: int
    """This is the size of the ensemble: the number of networks whose maps are averaged."""
    seed: int
    patients: int
    images: int
    masses: int
    weights_sha256: str
    seen: list[str]
    """These are the sorted perceptual hashes of the training images."""


def network_folder(settings: Subtraction) -> Path | None:
    """Return the folder of the mass network, if the settings use one."""
    if settings.segmentation.uses_network:
        return settings.network or SHIPPED / "mammography"
    return None


def change_network(settings: Subtraction) -> NetworkFile:
    """Return the file of the network that classifies change between visits.

    The model in the settings supplies it, if it has one for the same setting of `change`. Otherwise
    it is format 2's network for `template`, and the pretrained model's for any other setting.
    """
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
