"""This module makes the ready detector's training windows by copy-paste (Ghiasi et al. 2021).

Normal tissue comes from whole scans, and from the crops once their cancers are erased. It is given
background enhancement and more vessels, and cancers are pasted in at the sizes that are usual at
diagnosis. Every number here is part of the training recipe of the shipped weights.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from breastcad.detector.training.augmentation import log_uniform
from breastcad.mri.ready import crops
from breastcad.mri.ready.whole_scans import WholeScan
from breastcad.mri.unet.inputs import PIXEL_MM, SLAB_MM, with_neighbours
from breastcad.mri.unet.windows import (
    SIDE_PX,
    LabelledWindow,
    Plane,
    Planes,
    as_example,
    labels_from_box,
    random_window,
    smooth_noise,
    smoothed,
    stacked,
)

LESION_MM = (7, 45)
"""The longer side of a pasted cancer is drawn between these limits."""
LESION_PEAK = (0.09, 0.9)
"""A pasted cancer's peak enhancement is moved towards a value in this range, where 1 is white."""
MIN_CONTRAST = 1.35
"""The value drawn from `LESION_PEAK` is at least this many times the background enhancement."""
CROP_GAIN = 1.6
"""This factor brings a crop to the scale of the prepared images.

White in a crop is its study's brightest voxel, which is brighter than a prepared image's white.
"""
PASTE_ZOOM = (0.18, 1.2)
"""A pasted cancer is magnified by a factor between these limits, whatever size was drawn for it."""
PASTE_PRE_GAIN, MAX_PASTE_PRE = (0.7, 1.4), 0.45
"""Its pre-contrast signal is scaled by a factor in this range, up to this mean (1 is white)."""
PASTE_BORDER_PX = 6
"""Its centre lies in the breast, at least this far from the window's edge."""
PASTE_LABEL_LEVEL, MAX_PASTE_RIM_PX, PASTE_FEATHER_PX = 0.3, 5, 1.2
"""It is blended in where its label exceeds the first, with a rim of its own tissue up to the second
in width, and with an edge that a Gaussian of the third SD softens."""
SUPERSAMPLING = 4
"""Nodes and nipples are drawn at this many times the window's resolution."""
MIN_PEAK, MIN_AREA_PX, MIN_FILL = 0.06, 80, 0.3
"""A slice shows its cancer clearly from this peak enhancement, area and filled share of its box."""


class _Crops(NamedTuple):
    """A _Crops holds the slices of one cancer with their labels."""

    pre: NDArray[np.float32]
    enhancement: NDArray[np.float32]
    labels: NDArray[np.float32]
    near: NDArray[np.float32]
    """These weights are 1 on and around all that may be the cancer, and fade to 0 beyond."""
    slice_mm: float
    peak: float
    clear: list[tuple[int, NDArray[np.intp]]]
    """These slices show the cancer clearly. Each is an index and [[top, left], [bottom, right]]."""

    def neighbours(self, index: int, zoom: float, random: Generator) -> list[int]:
        """Return `index` and the indices of two slices that stand for the slabs below and above."""
        step = max(1, round(np.mean(SLAB_MM) * random.uniform(0.7, 1.3) / (self.slice_mm * zoom)))
        return [index, index - step, index + step]

    def window(self, indices: list[int], erased: bool) -> LabelledWindow:
        """Return the slices from `neighbours` as a window, with the cancer `erased` or kept."""
        within = np.clip(indices, 0, len(self.enhancement) - 1)
        enhancements = self.enhancement[within]
        if erased:
            enhancements = enhancements - self.near[within] * enhancements.clip(0)
        else:
            # The cancer ends soon after the last of its slices.
            enhancements[within != indices] *= 1 - 0.7 * self.near[within[within != indices]]
        signals = cv2.merge([self.pre[indices[0]], *enhancements])
        return LabelledWindow(np.asarray(signals), self.labels[indices[0]] * (not erased))


class _Host(NamedTuple):
    """A _Host is a whole scan that supplies normal tissue into which cancers are pasted."""

    signals: NDArray[np.float32]
    """The axes are [slice, row, column, channel]."""
    breast: NDArray[np.float32]
    pixel_mm: float
    places: NDArray[np.intp]
    """Windows are cut around these voxels. Those that enhance are listed more often."""


class Collages:
    """Collages is a sampler of the lesion network's training windows, made from crops and scans."""

    def __init__(self, cancers: Sequence[crops.Cancer], scans: Sequence[WholeScan]) -> None:
        self.crops = list(map(_labelled, cancers))
        self.clear = [each for each in self.crops if each.clear]
        self.hosts = list(map(_host, scans))

    def batch(self, size: int, random: Generator) -> tuple[Plane, ...]:
        """Draw `size` windows, and return their inputs, targets and loss weights."""
        return stacked(self._draw(random) for _ in range(size))

    def _draw(self, random: Generator) -> tuple[Planes, Plane, Plane]:
        kind, gain = random.random(), log_uniform((0.45, 1.5), random)
        if kind < 0.18:
            window, background = self._as_taken(random)
            return as_example(window, background * (random.random() < 0.7), gain, random)
        window, breast = self._in_crop(random) if kind < 0.68 else self._in_scan(random)
        background = log_uniform((0.015, 0.1), random)
        if random.random() < 0.45:
            background = _add_background(window, breast, random)
        if random.random() < 0.6:
            _add_vessels(window.signals, random)
        if random.random() < 0.2:
            _add_node(window.signals, random)
        if random.random() < 0.4:
            _add_nipple(window.signals, random)
        if random.random() < 0.3:
            self._paste(window, None, breast, random)
        for _ in range(random.choice(3, p=(0.35, 0.45, 0.2))):
            self._paste(window, background, breast, random)
        is_known = background > 0.25 or random.random() < 0.8
        return as_example(window, background * is_known, gain, random)

    def _clear_slice(self, random: Generator) -> tuple[_Crops, int, NDArray[np.intp]]:
        """Draw a cancer, and return it with one of its `clear` slices."""
        cancer = self.clear[random.integers(len(self.clear))]
        return cancer, *cancer.clear[random.integers(len(cancer.clear))]

    def _as_taken(self, random: Generator) -> tuple[LabelledWindow, float]:
        """Return a window of a cancer in its own breast, and a plausible background enhancement."""
        cancer, index, bounds = self._clear_slice(random)
        zoom = log_uniform((0.7, 1.4), random)
        source = cancer.window(cancer.neighbours(index, zoom, random), erased=False)
        centre = bounds.mean(axis=0) + random.uniform(-20, 20, 2)
        window = random_window(source, centre, zoom * crops.PIXEL_MM / PIXEL_MM, random)
        return window, cancer.peak * log_uniform((0.05, 0.45), random)

    def _in_crop(self, random: Generator) -> tuple[LabelledWindow, Plane]:
        """Return a window of a crop whose cancer is erased, and a soft mask of its breast."""
        cancer = self.crops[random.integers(len(self.crops))]
        zoom = log_uniform((0.8, 1.3), random)
        indices = cancer.neighbours(int(random.integers(len(cancer.pre))), zoom, random)
        source, centre = cancer.window(indices, erased=True), random.uniform(10, 90, 2)
        window = random_window(source, centre, zoom * crops.PIXEL_MM / PIXEL_MM, random)
        pre = smoothed(window.signals[..., 0], 2)
        return window, (6 * pre / (pre.mean() + 1e-6) - 1.5).clip(0, 1)

    def _in_scan(self, random: Generator) -> tuple[LabelledWindow, Plane]:
        """Return a window of a whole scan, and the mask of its breast tissue."""
        host = self.hosts[random.integers(len(self.hosts))]
        index, *place = host.places[random.integers(len(host.places))]
        # Shrinking a coarse scan gives it finer detail.
        zoom = log_uniform((0.7, 1.25), random) * host.pixel_mm / PIXEL_MM
        centre = place + random.uniform(-22, 22, 2) / zoom
        source = LabelledWindow(host.signals[index], host.breast[index])
        signals, breast = random_window(source, centre, zoom, random)
        signals[..., 0] = signals[..., 0] ** random.uniform(1, 1.5)
        signals[..., 1:] *= log_uniform((0.7, 2), random)
        return LabelledWindow(signals, np.zeros((SIDE_PX, SIDE_PX, 2), np.float32)), breast

    def _paste(
        self, window: LabelledWindow, background: float | None, breast: Plane, random: Generator
    ) -> None:
        """Blend a random cancer into the window, in place.

        If `background` is None, an erased cancer is pasted and labelled as normal, so that the
        network cannot learn to detect the seam.
        """
        cancer, index, bounds = self._clear_slice(random)
        longer_mm = crops.PIXEL_MM * np.ptp(bounds, axis=0).max()
        zoom = np.clip(log_uniform(LESION_MM, random) / longer_mm, *PASTE_ZOOM)
        source = cancer.window(cancer.neighbours(index, zoom, random), erased=background is None)
        side = round(len(source.signals) * zoom * crops.PIXEL_MM / PIXEL_MM)
        signals, labels = (
            np.asarray(cv2.resize(planes, (side, side), interpolation=cv2.INTER_AREA))
            for planes in (source.signals, cancer.labels[index])
        )
        least = min(max(LESION_PEAK[0], MIN_CONTRAST * (background or 0)), LESION_PEAK[1])
        # The new peak is the geometric mean of a drawn one and the cancer's own.
        peak = np.sqrt(log_uniform((least, LESION_PEAK[1]), random) * max(least, cancer.peak))
        signals *= peak / cancer.peak
        pre = signals[..., 0]
        signals[..., 0] = pre * min(
            log_uniform(PASTE_PRE_GAIN, random), MAX_PASTE_PRE / (pre.mean() + 1e-6)
        )
        inner = slice(PASTE_BORDER_PX, -PASTE_BORDER_PX)
        places = np.argwhere(breast[inner, inner] > 0.5) + PASTE_BORDER_PX
        if not len(places):
            return
        offset = places[random.integers(len(places))] - bounds.mean(axis=0) * side / len(source[0])
        shift = np.array([[1, 0, offset[1]], [0, 1, offset[0]]]).round()
        signals, labels, covered = (
            cv2.warpAffine(planes, shift, (SIDE_PX, SIDE_PX), flags=cv2.INTER_NEAREST)
            for planes in (signals, labels, np.ones((side, side), np.float32))
        )
        rim_px = random.integers(1, MAX_PASTE_RIM_PX + 1)
        lesion = (labels[..., 0] > PASTE_LABEL_LEVEL).astype(np.float32)
        with_rim = covered * cv2.dilate(lesion, np.ones((2 * rim_px + 1,) * 2, np.uint8))
        weights = (smoothed(with_rim, PASTE_FEATHER_PX) * covered)[..., None]
        window.signals[:] += weights * (signals - window.signals)
        window.labels[:] += weights * (labels * (background is not None) - window.labels)


def _labelled(cancer: crops.Cancer) -> _Crops:
    pre, post, _ = CROP_GAIN * np.moveaxis(cancer.phases, -1, 0)
    enhancement = post - pre
    boxed = [
        smoothed(plane)[top:bottom, left:right].ravel()
        for plane, (top, left, bottom, right) in zip(
            enhancement, cancer.boxes.round().clip(0).astype(int), strict=True
        )
    ]
    peak = max(float(np.percentile(np.concatenate(boxed), 98)), MIN_PEAK / 2)
    labels = np.stack(
        [labels_from_box(*each, peak) for each in zip(enhancement, cancer.boxes, strict=True)]
    )
    clear = []
    for index, lesion in enumerate(labels[..., 0]):
        pixels = np.argwhere(lesion)
        bulk = ndimage.binary_opening(lesion, iterations=2).sum()
        if peak >= MIN_PEAK and bulk >= max(MIN_AREA_PX, len(pixels) / 2):
            bounds = np.array([pixels.min(axis=0), pixels.max(axis=0) + 1])
            if len(pixels) >= MIN_FILL * np.ptp(bounds, axis=0).prod():
                clear.append((index, bounds))
    near = np.stack([smoothed(cv2.dilate(each.sum(-1), np.ones((7, 7))), 1.5) for each in labels])
    slice_mm = float(np.median(np.diff(cancer.z_mm)))
    return _Crops(pre, enhancement, labels, near, slice_mm, peak, clear)


def _host(scan: WholeScan) -> _Host:
    """Make a host from a scan that has only one phase, by simulating its enhancement."""
    breast = ndimage.binary_erosion(scan.body, np.ones((1, 3, 3))) & (scan.chest_mm < -3)
    # Only thin structures enhance outside the chest, because a thick one may be a lesion.
    thin = ndimage.white_tophat(scan.signal, 3) * ndimage.binary_erosion(scan.body, iterations=2)
    organs = ((scan.chest_mm - 15) / 10).clip(0, 1)
    enhancement = (0.12 + 0.1 * (scan.chest_mm > 0) + 0.4 * organs) * scan.signal + 0.6 * thin
    pre = (scan.signal - enhancement).clip(0) if scan.is_enhanced else scan.signal
    bright = ndimage.uniform_filter(enhancement, 3) * (scan.chest_mm < 20)
    places = [np.argwhere(breast & (bright > np.percentile(bright[breast], q))) for q in (0, 97)]
    places.append(np.argwhere(bright > np.percentile(bright, 99)))
    return _Host(
        with_neighbours(pre, enhancement, scan.voxel_mm[0]).astype(np.float32),
        breast.astype(np.float32),
        scan.voxel_mm[1],
        np.vstack([each[np.linspace(0, len(each) - 1, 5000).astype(int)] for each in places]),
    )


def _add_background(window: LabelledWindow, breast: Plane, random: Generator) -> float:
    """Add speckled, patchy or diffuse background enhancement to the gland, and return its level."""
    pre = window.signals[..., 0]
    fine = smooth_noise(random.integers(14, 40), SIDE_PX, random)
    if random.random() < 0.4:
        # A synthetic dense gland is painted, since few of the real breasts are dense.
        shape = smooth_noise(random.integers(3, 8), SIDE_PX, random) + 0.5 * fine
        gland = breast * (2 * shape + random.uniform(-1.5, 2)).clip(0, 1)
        pre += gland * (log_uniform((0.15, 0.45), random) * (1 + 0.08 * fine) - pre)
    else:
        fat, brightest = np.percentile(pre[::2, ::2], (random.uniform(30, 70), 95))
        gland = breast * ((pre - fat) / (brightest - fat + 0.02)).clip(0, 1)
    level, patchiness = log_uniform((0.04, 0.5), random), random.uniform(0.1, 0.6)
    shared = smooth_noise(random.integers(4, 14), SIDE_PX, random)
    cells = random.integers(14, 40)
    for channel in (1, 2, 3):
        specks = smooth_noise(cells, SIDE_PX, random) * (1 if channel == 1 else 0.6)
        uptake = (1 + patchiness * (0.6 * shared + 0.8 * specks)).clip(0) / (1 + patchiness)
        window.signals[..., channel] += (
            level * uptake * (gland if channel == 1 else smoothed(gland, 1.5))
        )
    return level * random.uniform(0.75, 1.2)


def _add_vessels(signals: Planes, random: Generator) -> None:
    """Draw enhancing tubes that wind through the slice and its neighbours, and a few foci."""
    layers = np.zeros((3, SIDE_PX, SIDE_PX), np.uint8)
    for _ in range(random.integers(1, 5)):
        heading = random.standard_normal(3) + random.normal(0, 0.3, (25, 3)).cumsum(axis=0)
        path = (2 * heading / np.linalg.norm(heading, axis=1, keepdims=True)).cumsum(axis=0)
        path += (*random.uniform(0, SIDE_PX, 2), random.normal(0, 1)) - path[12]
        level, width = random.uniform(20, 150), int(random.choice(3, p=(0.5, 0.35, 0.15))) + 1
        for layer, depth, reach in zip(layers, (0, -3.3, 3.3), (1.6, 2.6, 2.6), strict=True):
            within = np.flatnonzero(np.abs(path[:-1, 2] - depth) < reach)
            segments = np.stack([path[within, :2], path[within + 1, :2]], axis=1).astype(np.int32)
            cv2.polylines(layer, list(segments), False, level * (0.6 if depth else 1), width)
    for _ in range(random.integers(4)):
        shape = tuple(random.uniform(0, SIDE_PX, 2)), tuple(random.uniform(1.5, 4.5, 2) / PIXEL_MM)
        cv2.ellipse(layers[0], (*shape, random.uniform(0, 180)), random.uniform(30, 150), -1)
    drawn = smoothed(np.moveaxis(layers, 0, -1) / np.float32(255), 0.7)
    signals[..., 1:] += drawn
    signals[..., 0] += random.uniform(0, 0.3) * drawn[..., 0]


def _add_node(signals: Planes, random: Generator) -> None:
    """Draw a normal lymph node: a thin, open crescent of cortex around a fatty hilum."""
    layer = np.zeros((SUPERSAMPLING * SIDE_PX,) * 2, np.uint8)
    centre = random.integers(0, len(layer), 2)
    radius = SUPERSAMPLING * random.uniform(2.5, 6.5) / PIXEL_MM
    radii, angle = radius * np.array([1, random.uniform(0.55, 1)]), random.uniform(0, 360)
    arc, width = random.uniform(150, 280), round(SUPERSAMPLING * random.uniform(1.3, 3) / PIXEL_MM)
    start = random.uniform(0, 360)
    cv2.ellipse(
        layer, centre.tolist(), radii.astype(int).tolist(), angle, start, start + arc, 255, width
    )
    _add_shape(signals, layer, log_uniform((0.1, 0.6), random), random)


def _add_nipple(signals: Planes, random: Generator) -> None:
    """Draw an enhancing nipple on the skin, if the window shows any air."""
    pre = signals[..., 0]
    dark = smoothed(pre) < 0.15 * np.percentile(pre[::2, ::2], 90)
    air = cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, np.ones((13, 13), np.uint8))
    edge = np.argwhere(
        cv2.dilate(air, np.ones((5, 5), np.uint8))
        > cv2.dilate(dark.view(np.uint8), np.ones((3, 3), np.uint8))
    )
    if len(edge):
        layer = np.zeros((SUPERSAMPLING * SIDE_PX,) * 2, np.uint8)
        centre = (SUPERSAMPLING * edge[random.integers(len(edge)), ::-1]).tolist()
        radius = SUPERSAMPLING * random.uniform(3, 6) / PIXEL_MM
        cv2.circle(layer, centre, round(radius), 255, -1)
        cv2.circle(layer, centre, round(0.6 * radius), random.uniform(80, 255), -1)
        _add_shape(signals, layer, log_uniform((0.1, 0.5), random), random)


def _add_shape(
    signals: Planes, layer: NDArray[np.uint8], enhancement: float, random: Generator
) -> None:
    """Add soft tissue that enhances, from a drawing that is `SUPERSAMPLING` times as fine."""
    shrunk = cv2.resize(layer, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    shape = smoothed(shrunk / np.float32(255), 0.5)
    signals[..., 0] += shape * (enhancement * random.uniform(0.5, 1.5) - signals[..., 0]).clip(0)
    signals[..., 1] += enhancement * shape * (1 + 0.15 * smooth_noise(32, SIDE_PX, random))
    signals[..., 2:] += enhancement * smoothed(shape, 1)[..., None] * random.uniform(0.1, 0.7, 2)
