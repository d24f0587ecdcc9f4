"""This module defines the settings that say where the mammograms and their marks are."""

from typing import Literal, Self

from pydantic import model_validator

from breastcad.settings.base import InputFile, InputFolder, SettingsGroup

Colour = Literal["red", "yellow", "green", "cyan", "blue", "magenta"]


class OverlayColours(SettingsGroup):
    """These settings say which colour of outline stands for which label."""

    benign: Colour = "green"
    """The colour in which benign masses are outlined."""
    suspicious: Colour = "red"
    """The colour in which suspicious masses are outlined."""

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.benign == self.suspicious:
            raise ValueError(f"benign and suspicious are both {self.benign}. Set one otherwise.")
        return self


class MammographyInput(SettingsGroup):
    """These are the `mammography` settings that are needed to index the images and marks."""

    images: InputFolder | None = None
    """A tree of DICOM files."""
    pairs: InputFile | None = None
    """Instead of `images`: a table of recent and prior images."""
    masses: InputFile | None = None
    """The radiologists' marks, unless the tree holds them."""
    pairings: InputFile | None = None
    """A table in the format of `pairs`, whose rows overrule the pairs that were found."""
    overlay_colours: OverlayColours = OverlayColours()
    """How marks are drawn on the `*_GT.jpg` files of a tree in the Zenodo layout."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.images and self.pairs:
            raise ValueError("images and pairs are both set. Keep one.")
        return self
