"""This module defines the settings by which a pair of mammograms becomes regions with features."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from breastcad.settings.base import InputFolder, SettingsGroup

Method = Literal["subtraction", "temporal_analysis", "recent_only"]


class Enhancement(SettingsGroup):
    """These settings control the paper's preprocessing of both mammograms."""

    clahe_clip: Annotated[float, Field(gt=0, le=1)] | None = None
    """CLAHE's clip limit, as a share of a tile's pixels (scikit-image's sense). Null: no CLAHE."""
    gamma: PositiveFloat = 1.0
    """Intensities from 0 to 1 are raised to this power."""
    remove_border: bool = False
    """Subtract whatever is bright and connected to the image's edge, such as the muscle."""


class Registration(SettingsGroup):
    """These settings say how the prior is registered to the recent image."""

    method: Literal["anatomical", "demons"] = "anatomical"
    """`anatomical` starts from the breasts' outlines, refines from coarse to fine and cannot fold.
    `demons` is Thirion's algorithm on the enhanced images."""
    demons_iterations: tuple[PositiveInt, ...] = Field((100, 50, 20), min_length=1, max_length=8)
    """For `demons`: iterations at each level. Each level doubles the last, up to full size."""
    demons_smoothing_px: PositiveFloat = 2.0
    """For `demons`: the SD of the Gaussian that smooths the field after each iteration."""
    match_intensities: bool = True
    """Bring the registered prior to the recent image's grey levels before subtracting."""


class Segmentation(SettingsGroup):
    """These settings say how the candidate regions are found."""

    method: Literal["network", "network_and_blobs", "blobs", "otsu"] = "network"
    """`network` takes the mass network's detections, and adds its scores to the features. `blobs`
    searches the recent image and the subtraction at every size of mass. `network_and_blobs` does
    both. `otsu` thresholds the subtraction."""
    skin_mm: float = Field(2.0, ge=0, le=50)
    """The rim below the skin line in which nothing is searched for."""
    most_regions: int = Field(40, ge=1, le=1000)
    """How many candidates to keep in an image. `otsu` keeps all."""
    unsharp_amount: float = Field(0.5, ge=0)
    """For `otsu`: the weight k of the unsharp mask."""
    erode_px: NonNegativeInt = 2
    """For `otsu`: the radius of the erosion that removes specks."""
    close_px: NonNegativeInt = 10
    """For `otsu`: the radius of the closing that joins a mass's parts."""

    @property
    def uses_network(self) -> bool:
        return self.method in ("network_and_blobs", "network")


class Features(SettingsGroup):
    """These settings say which features of each region are measured, and how."""

    paper: bool = False
    """Measure the paper's 96 features of shape, intensity and texture. The default classifiers
    read none of them. They are also measured if there would otherwise be no features."""
    image: Literal["recent", "subtraction"] = "recent"
    """Where the paper's 96 features are measured. A stable mass shows only in the recent image."""
    glcm_offsets_px: tuple[PositiveInt, PositiveInt, PositiveInt] = (2, 5, 9)
    """The distances d1, d2 and d3 of the co-occurrence features."""
    grey_levels: int = Field(32, ge=2, le=256)
    """Levels between a region's darkest and brightest pixel, for co-occurrence and entropy."""
    extra: bool = True
    """Measure convergence, contrast, margin, spiculation and position: `mass_*`."""
    temporal: bool = True
    """Measure those of `mass_*` and `network_*` that compare with the prior."""


class Subtraction(SettingsGroup):
    """These are the settings under `mammography.subtraction`."""

    methods: tuple[Method, ...] = ("subtraction",)
    """What to compute and compare: `subtraction`, and optionally `temporal_analysis` (the recent
    image's features minus the prior's) and `recent_only` (no prior at all)."""
    pixel_mm: Annotated[float, Field(ge=0.04, le=1)] | None = 0.4
    """The size of the pixels that are worked on, which every `_px` setting counts. Null: those of
    the recent image."""
    enhancement: Enhancement = Enhancement()
    """The paper's preprocessing of both images. Off by default: it erases some masses."""
    registration: Registration = Registration()
    """Registering the prior to the recent image."""
    segmentation: Segmentation = Segmentation()
    """Finding the regions that may be masses."""
    network: InputFolder | None = None
    """A folder from `breastcad train-network`, or a saved model's. Null: the ready model's."""
    features: Features = Features()
    """Measuring each region."""
    change: Literal["cautious", "template", "contrast"] = "cautious"
    """How a region is called new, grown or stable. `cautious` and `template` match it in the prior
    and let a network judge; the first says `uncertain` unless it is sure. `contrast` compares the
    registered prior, gives no diameter and is never `uncertain`."""

    @property
    def paper_features(self) -> bool:
        """Return whether the paper's features are measured: on request, or for lack of others."""
        return self.features.paper or not (self.features.extra or self.segmentation.uses_network)

    @property
    def uses_prior(self) -> bool:
        """Return whether any candidate or feature depends on the registered prior."""
        is_alone = self.segmentation.method == "network" and self.methods == ("subtraction",)
        return not is_alone or self.features.temporal or self.paper_features

    @model_validator(mode="after")
    def _start_with_subtraction(self) -> Self:
        if self.methods[:1] != ("subtraction",) or len(set(self.methods)) < len(self.methods):
            raise ValueError("methods must start with subtraction, and name each method once.")
        return self
