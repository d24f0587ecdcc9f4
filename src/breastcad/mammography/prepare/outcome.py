"""This module defines the records that a pair's job writes, and the columns of its tables."""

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
"""Each method in the settings writes one table, which has no rows if the pair is unusable."""

REGION_COLUMNS = tuple(
    "region x y diameter_mm change mark label prior_diameter_mm from_nipple_mm "
    "behind_nipple_mm above_nipple_mm".split()
)
"""These columns of a feature table are not features. Every other column is a finite number.

`region` counts from 1, as in regions.png. `change` and `prior_diameter_mm` are empty without an
earlier visit. `mark` indexes `Outcome.marks`: the nearest that holds the region's centre, if any.
`label` is that mark's, or normal, or empty if the pair has no reading.
`from_nipple_mm` matches regions between views. `behind_nipple_mm` and `above_nipple_mm` are along
and across the posterior nipple line, in an upright image: above is outward in a CC view.
"""

Polygon = list[tuple[float, float]]
"""A Polygon is a closed list of (x, y) corners, in pixels of the recent image as delivered."""


class MarkOutcome(Record, frozen=True):
    """A MarkOutcome is a radiologist's mark, in pixels of the recent image as delivered."""

    label: Label
    x: float
    y: float
    diameter_mm: float
    outline: Polygon
    outside_breast: bool
    contrast_before: float | None
    """This is the mark's mean over that of its surroundings, in the enhanced recent image.

    It is None if it is undefined or was not measured.
    """
    contrast_after: float | None
    """This is the same ratio in the subtraction image."""


class Outcome(Record, frozen=True):
    """An Outcome is the result of a pair's job, `pair.json`. An unusable pair has only `reason`."""

    reason: str | None = None
    shape: tuple[int, int] = (0, 0)
    """These are the rows and columns of the recent image as delivered."""
    pixel_mm: float = 0.0
    prior_kind: PriorKind = "none"
    quality: float | None = None
    """This is the correlation of the tissue patterns after registration. It is 1 at best."""
    flags: Sequence[str] = ()
    """Each flag is a warning of something to check, such as a poor registration."""
    fingerprints: Sequence[str] = ()
    """These are digests of the recent image's pixels, and then of the prior's."""
    hashes: Sequence[str] = ()
    """These are the perceptual hashes of both images."""
    trained_on: bool = False
    """This is true if one of `hashes` matches an image that the mass network was trained on."""
    regions: int = 0
    breast: Polygon = []
    """This is the outline of the breast in the recent image."""
    marks: Sequence[MarkOutcome] = ()
    marks_fault: str | None = None
    """This says why the marks do not fit the image. If set, there are no `marks` to score."""

    @property
    def is_scorable(self) -> bool:
        """Return whether the pair was searched, and any marks fit its image."""
        return not (self.reason or self.marks_fault)


class Hanging(Record, frozen=True):
    """This record, `hanging.json`, says how the delivered recent image is oriented."""

    axes: tuple[int, int, int, int]
    """These are the delivered (x, y) of a step away from the chest wall, then of a step down."""


class PriorPlacement(Record, frozen=True):
    """This record, `prior.json`, lays the unwarped prior over the recent image at true size."""

    shape: tuple[int, int]
    pixel_mm: float
    matrix: tuple[float, float, float, float, float, float]
    """This affine matrix maps the prior's pixels to the recent image's.

    It lists the (x, y) of a step along the prior's x, of a step along its y, and of its corner.
    """
    shifts: Sequence[Sequence[tuple[int, int]]] = ()
    """Each point of a coarse grid over the recent image has an (x, y) shift in pixels, which leads
    to its match in the placed prior."""


def read_outlines(path: Path) -> dict[int, Polygon]:
    """Read `outlines.json`, and return each region's polygon by its number."""
    return {int(region): polygon for region, polygon in json.loads(path.read_bytes()).items()}
