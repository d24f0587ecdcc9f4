"""This module locates and weights findings by a scan's anatomy and background enhancement."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.cohort.paths import MriPaths
from breastcad.geometry.breast_position import breast_position
from breastcad.geometry.grids import Box, point
from breastcad.geometry.morphology import Mask
from breastcad.geometry.nifti import read_labels
from breastcad.geometry.resampling import Volume, resize_levels, shape_at
from breastcad.io.png import decode_png
from breastcad.mri.prepare.scan import PreparedScan, image_path
from breastcad.mri.tissue.background import (
    background_map,
    background_uptake,
    breast_interiors,
    gland_uptake_percent,
)
from breastcad.mri.tissue.chest import PIXEL_MM
from breastcad.mri.tissue.sites import Site, SiteMap, resized_labels, side_columns

SITE_WEIGHTS = {Site.BREAST: 1.0, Site.AXILLA: 0.72, Site.CHEST_WALL: 0.25}
"""A finding's score is multiplied by the weight of its site.

At the ready model's threshold, only a near-certain finding in the axilla counts.
"""
BACKGROUND_CONTRAST = (1.0, 1.6)
"""A box's weight rises from 0 to 1 between these ratios of peak to background enhancement."""
UPTAKE_CONTRAST = (0.9, 1.4)
"""It also rises from 0 to 1 between these ratios of its relative enhancement to the gland's.

The lower of the two weights is used.
"""
PEAK_PERCENTILE = 95

T = TypeVar("T", bound=np.generic)


class Location(NamedTuple):
    """A Location says where a finding lies, as in `findings.csv`. None means unknown."""

    site: str | None = None
    quadrant: str | None = None
    clock: int | None = None
    from_nipple_mm: float | None = None


class ScanTissue:
    """ScanTissue gives access to a prepared scan's anatomical sites and background enhancement.

    Boxes are on the prepared grid. Each file is read once, when it is first needed.
    """

    def __init__(self, paths: MriPaths, scan: PreparedScan) -> None:
        self.paths, self.scan = paths, scan

    @cached_property
    def labels(self) -> SiteMap:
        """Return the breast mask's labels, on a coarser grid of the scan. 0 is not searched."""
        if not self.scan.mask:
            return np.ones((self.scan.grid.shape[0], 1, 1), np.uint8)
        return read_labels(self.paths.patient(self.scan.patient) / self.scan.mask).view(np.uint8)

    @cached_property
    def phases(self) -> NDArray[np.uint8]:
        """Return the 8-bit images as [slice, row, column, phase], the pre-contrast phase first.

        Grey images give the post-contrast signal for both phases.
        """
        # Each phase is contiguous in memory, since most steps read one phase at a time.
        phases = np.empty((2, *self.scan.grid.shape), np.uint8)
        for pre, post, image in zip(*phases, self.scan.images, strict=False):
            pixels = decode_png(image_path(self.paths, self.scan, image).read_bytes())
            pre[:], post[:], _ = cv2.split(pixels)
        return np.moveaxis(phases, 0, -1)

    @cached_property
    def background(self) -> Volume:
        """Return a map of the background enhancement as a fraction of white, or 0 if unknown."""
        if len(self.scan.nipples) < 2:
            return np.zeros((1, 1, 1), np.float32)
        return background_map(*self._coarse, self._breasts)

    @cached_property
    def background_uptake(self) -> float:
        """Return the gland's enhancement relative to its pre-contrast signal, or 0 if unknown."""
        if len(self.scan.nipples) < 2:
            return 0.0
        return background_uptake(*self._coarse, self._breasts)

    def weight(self, box: Box) -> float:
        """Return the factor on a box's score, for its site and its contrast with the background."""
        if not self.scan.nipples:
            return 1.0
        enhancement, factors = self._enhancement(box), [1.0]
        peak = np.percentile(enhancement, PEAK_PERCENTILE)
        if (level := self._within(self.background, box).mean()) > 0:
            factors.append(float(np.interp(peak / level, BACKGROUND_CONTRAST, (0, 1))))
        if self.background_uptake > 0:
            bright, pre = enhancement >= peak / 2, self._within(self.phases, box)[..., 0] / 255
            uptake = enhancement[bright].mean() / max(pre[bright].mean(), 1e-6)
            contrast = uptake / self.background_uptake
            factors.append(float(np.interp(contrast, UPTAKE_CONTRAST, (0, 1))))
        return SITE_WEIGHTS[self._site(box, enhancement)] * min(factors)

    def locate(self, box: Box) -> Location:
        """Return the box's site and, where they can be told, its position from the nipple."""
        if not self.scan.nipples:
            return Location()
        site, side = self._site(box, self._enhancement(box)), self.scan.side(box.centre)
        nipple = self.scan.nipples[-1 if side == "left" else 0]
        if nipple is None or (side == "" and len(self.scan.nipples) == 2):
            return Location(str(site))
        x, y, z = offset = np.subtract(self.scan.to_mm(box.centre), self.scan.to_mm(nipple))
        distance_mm = round(float(np.linalg.norm(offset)), 1)
        if site != Site.BREAST or side == "":
            return Location(str(site), from_nipple_mm=distance_mm)
        return Location(
            str(site), *breast_position(side, x if side == "left" else -x, z, y), distance_mm
        )

    def background_percent(self, findings: Iterable[Box]) -> dict[str, float | None]:
        """Return the gland's median enhancement in percent, by side, outside the `findings`."""
        if not self.scan.nipples or np.array_equal(*self._coarse):
            return {}
        normal = np.ones_like(self._breasts[0])
        for box in findings:
            self._within(normal, box)[:] = False
        return {
            self._side(breast): gland_uptake_percent(*self._coarse, breast & normal)
            for breast in self._breasts
            if breast.any()
        }

    @cached_property
    def _coarse(self) -> tuple[Volume, Volume]:
        shape = shape_at(self.scan.grid.shape, self.scan.voxel_mm, PIXEL_MM)
        return resize_levels(self.phases[..., 0], shape), resize_levels(self.phases[..., 1], shape)

    @cached_property
    def _breasts(self) -> list[Mask]:
        grid, midline = self.scan.grid, None
        if len(self.scan.nipples) == 2 and self.scan.midline_mm is not None:
            _, *middle_mm = grid.centre_mm
            midline = grid.from_mm(point((self.scan.midline_mm, *middle_mm)))[2] / grid.shape[2]
        labels = resized_labels(self.labels, self._coarse[0].shape)
        return breast_interiors(labels, side_columns(midline, labels.shape[2]))

    def _side(self, breast: Mask) -> str:
        centre = np.divide(ndimage.center_of_mass(breast), breast.shape) * self.scan.grid.shape
        return self.scan.side(point(centre))

    def _site(self, box: Box, enhancement: Volume) -> Site:
        """Return the box's site, with its voxels weighted by their squared enhancement.

        This keeps the muscle behind a cancer from deciding the site.
        """
        weights = enhancement**2 + 1e-6
        return Site.of(resized_labels(self._within(self.labels, box), weights.shape), weights)

    def _enhancement(self, box: Box) -> Volume:
        pre, post = np.moveaxis(self._within(self.phases, box) / np.float32(255), -1, 0)
        return np.asarray(ndimage.uniform_filter(post - pre, (1, 3, 3)).clip(0))

    def _within(self, volume: NDArray[T], box: Box) -> NDArray[T]:
        """Return a view of the voxels that a box touches, in a volume of the same field of view."""
        shape = np.array(volume.shape[:3])
        start, stop = np.multiply(box, shape / self.scan.grid.shape)
        first = np.floor(start).clip(0, shape - 1).astype(int)
        return volume[tuple(map(slice, first, np.maximum(np.ceil(stop).astype(int), first + 1)))]
