"""What the job of one pair leaves behind: `pair.json`, and the shape of its feature tables."""

import json
from collections.abc import Sequence
from pathlib import Path

from breastcad.cohort.paths import MammographyPaths
from breastcad.io.records import Record
from breastcad.mammography.index.manifest import Label, PriorKind
from breastcad.settings.subtraction import Method

OUTCOME = MammographyPaths.record_name

FEATURE_FILES: dict[Method, str] = {
    "subtraction": "features.csv",
    "temporal_analysis": "features_temporal_analysis.csv",
    "recent_only": "features_recent_only.csv",
}
"""One table for each method asked for. It has no rows if the pair is unusable."""

REGION_COLUMNS = tuple(
    "region x y diameter_mm change mark label prior_diameter_mm from_nipple_mm "
    "behind_nipple_mm above_nipple_mm".split()
)
"""The columns that are not features. Every other one is a finite number.

`region` counts from 1, as in regions.png. `change` and `prior_diameter_mm` are empty without an
earlier visit. `mark` indexes `Outcome.marks`: the nearest that holds the region's centre, if any.
`label` is that mark's, or normal, or empty if the woman was not read.
`from_nipple_mm` matches regions between views. `behind_nipple_mm` and `above_nipple_mm` are along
and across the posterior nipple line, in an upright image: above is outward in a CC view.
"""

Polygon = list[tuple[float, float]]
"""A closed polygon of (x, y), in pixels of the recent image as delivered."""


class MarkOutcome(Record, frozen=True):
    """A radiologist's mark, in pixels of the recent image as delivered."""

    label: Label
    x: float
    y: float
    diameter_mm: float
    outline: Polygon
    outside_breast: bool
    contrast_before: float | None
    """Its mean over the surrounding breast's mean in the enhanced recent image, if defined."""
    contrast_after: float | None
    """The same in the subtraction."""


class Outcome(Record, frozen=True):
    """One pair, processed. An unusable pair has its `reason` and nothing else."""

    reason: str | None = None
    shape: tuple[int, int] = (0, 0)
    """Rows and columns of the recent image as delivered."""
    pixel_mm: float = 0.0
    prior_kind: PriorKind = "none"
    quality: float | None = None
    """How well the tissue patterns agree once registered: a correlation, 1 at best."""
    flags: Sequence[str] = ()
    """Sentences on whatever a reader should look at, such as a poor registration."""
    fingerprints: Sequence[str] = ()
    """Of the recent image's pixels, then the prior's."""
    hashes: Sequence[str] = ()
    """Perceptual hashes of both images."""
    trained_on: bool = False
    """Whether one of those matches an image that the mass network was trained on."""
    regions: int = 0
    breast: Polygon = []
    """The outline of the breast in the recent image."""
    marks: Sequence[MarkOutcome] = ()
    marks_fault: str | None = None
    """Why its marks do not fit its image, in which case it has none and cannot be scored."""

    @property
    def is_scorable(self) -> bool:
        return not (self.reason or self.marks_fault)


class Hanging(Record, frozen=True):
    """`hanging.json`: how the recent image was delivered, against the working grid's directions."""

    axes: tuple[int, int, int, int]
    """The delivered x and y of a step away from the chest wall, and then of a step down."""


class PriorPlacement(Record, frozen=True):
    """`prior.json`: how the prior lies over the recent image, at its true size and not warped."""

    shape: tuple[int, int]
    pixel_mm: float
    matrix: tuple[float, float, float, float, float, float]
    """From the prior's pixels to the recent image's: the steps of its x and y, and its corner."""
    shifts: Sequence[Sequence[tuple[int, int]]] = ()
    """On a coarse grid over the recent image: the x and y from there to its match, once placed."""


def read_outlines(path: Path) -> dict[int, Polygon]:
    """Each region's polygon, by its number."""
    return {int(region): polygon for region, polygon in json.loads(path.read_bytes()).items()}
