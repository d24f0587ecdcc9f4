"""This module reads the ready model's detection settings, and compares a study's with them."""

from pathlib import Path

from breastcad.mammography.prepare.network.card import network_folder, read_network_card
from breastcad.models.card import ModelCard
from breastcad.settings.subtraction import Subtraction

DECIDE_REGIONS = ("pixel_mm", "enhancement", "segmentation")
"""These settings determine the regions. The others concern the prior and further features, which
the ready model's rounds do not use."""


def ready_subtraction(model: Path) -> Subtraction:
    """Return the settings with which the model in the folder `model` finds its regions."""
    return Subtraction(**ModelCard.read(model).settings["subtraction"] | {"network": model})


def has_ready_regions(settings: Subtraction, model: Path) -> bool:
    """Return whether `settings` give the regions and features that the ready model would find."""
    if settings.plain(*DECIDE_REGIONS) != ready_subtraction(model).plain(*DECIDE_REGIONS):
        return False
    network = network_folder(settings)
    return network is not None and read_network_card(network) == read_network_card(model)
