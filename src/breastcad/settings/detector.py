"""This module defines the settings of the MRI detector's network and of its training."""

from math import ceil
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from breastcad.errors import InputError
from breastcad.settings.base import SettingsGroup
from breastcad.settings.training import NetworkTraining

COARSEST_STRIDE = 32
UNET_PIXEL_MM = 1.2

Backbone = Literal["small_resnet", "resnet18", "resnet50", "inception_resnet_v2"]


def _ordered(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] > limits[1]:
        raise ValueError(f"{list(limits)} runs backwards. Put the lower limit first.")
    return limits


Range = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_ordered)]
UnitInterval = Annotated[float, Field(ge=0, le=1)]


class Detector(SettingsGroup):
    """These settings shape the detector's network."""

    architecture: Literal["faster_rcnn", "unet"] = "faster_rcnn"
    """`faster_rcnn` sees each slice alone. `unet`, the ready detector's, also sees its neighbours
    and the background enhancement. Of the keys below, it reads only `pixel_mm` (1.2 if null)."""
    backbone: Backbone = "resnet18"
    """`resnet18`, `resnet50`, `inception_resnet_v2`, or `small_resnet` for CPUs."""
    input_px: int = Field(448, ge=64, le=1024, multiple_of=COARSEST_STRIDE)
    """The side to which the network resizes a slice. Boxes stay in the prepared pixels."""
    pixel_mm: PositiveFloat | None = None
    """The size of the network's pixels. A slice is then searched in windows `input_px` wide, so a
    lesion has one size whatever the field of view. With null, it is resized to `input_px`."""
    max_level: int = Field(5, ge=3, le=5)
    """The feature pyramid has strides from 4 to 2 to this power."""
    pyramid_channels: PositiveInt = 96
    """The width of the pyramid and of the proposal network."""
    anchor_strides: PositiveFloat = 2.5
    """The side of a level's smallest anchor, in that level's strides."""
    anchor_scales: int = Field(2, ge=1, le=4)
    """Anchor sizes from one level to the next. Each is square, twice as tall and twice as wide."""
    proposals: int = Field(64, ge=8, le=1000)
    """The regions of a slice that the second stage judges."""
    head_convolutions: NonNegativeInt = 0
    """The second stage's convolutions, before its dense layer."""
    head_units: PositiveInt = 512
    """The width of that dense layer."""


class Linking(SettingsGroup):
    """These settings say how boxes on adjacent slices are linked into scored 3D findings."""

    depth_mm: PositiveFloat = 12.0
    """A finding this deep earns 63 % of its boxes' score, and one three times as deep 95 %."""
    max_elongation: PositiveFloat | None = None
    """A finding loses score once it is this many times as deep as it is wide. Without a breast
    mask, 1.25 ranks the aorta down."""
    max_findings: PositiveInt | None = 20
    """The most findings that a scan reports, counting those below the threshold."""


class Augmentation(SettingsGroup):
    """These settings control the random changes to each training image."""

    flip_horizontal: UnitInterval = 0.5
    """The chance of swapping left and right."""
    flip_vertical: UnitInterval = 0.5
    """The chance of swapping front and back."""
    rotate_90: UnitInterval = 0.0
    """The chance of a quarter turn."""
    brightness: UnitInterval = 0.01
    """The most that is added or taken away, as a share of white."""
    contrast: Range = (0.55, 1.8)
    """The limits of the factor on each pixel's distance from the mean."""
    channel_gain: Range = (0.8, 1.25)
    """The limits of a further factor on each channel, as scanners and contrast agents differ."""
    mottle: UnitInterval = 0.2
    """The most that patches of tissue are lightened and darkened, as the SD of a log factor."""
    zoom: Range = (0.7, 1.6)
    """The limits of the magnification."""


class Training(NetworkTraining):
    """These are the settings under `mri.training`."""

    epochs: PositiveFloat | None = 60
    """Passes over the training images. Training ends at this or at `steps`, whichever is first."""
    steps: PositiveInt | None = None
    """Batches to train on. For a length in steps alone, set `epochs` to null."""
    crop: float = Field(1.0, ge=0.25, le=1)
    """The side of the window that is cut from a training slice, as a share of the slice's."""
    optimizer: Literal["adam", "momentum"] = "adam"
    """`adam`, or `momentum`: gradient descent with a momentum of 0.9."""
    initialisation: Literal["standard", "uniform"] = "standard"
    """For new weights: each layer's `standard` one, or `uniform` within ±√(3 / its inputs)."""
    augmentation: Augmentation = Augmentation()
    """Random changes to each training image. The boxes follow the pixels."""

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if self.steps is None and self.epochs is None:
            raise ValueError("both steps and epochs are null. Set one.")
        return self

    def total_steps(self, images: int) -> int:
        """Return the number of batches to train on, given the number of training images."""
        by_epochs = self.epochs and ceil(self.epochs * images / self.batch_size)
        return int(min(steps for steps in (self.steps, by_epochs) if steps))


def needs_imagenet(detector: Detector, training: Training) -> bool:
    """Return whether training starts from ImageNet weights.

    Raise `InputError` if it is set to, and the backbone has none.
    """
    needed = training.starts_from_imagenet and detector.architecture == "faster_rcnn"
    if needed and detector.backbone == "small_resnet":
        raise InputError(
            "mri.training.pretrained: small_resnet has no ImageNet weights. "
            "Set it to false, or choose another mri.detector.backbone."
        )
    return needed
