"""This module runs one detector on every image of some patients' scans."""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from breastcad.cohort.paths import MriPaths
from breastcad.geometry.grids import Box
from breastcad.geometry.linking import EDGES, IN_3D
from breastcad.grouping import grouped
from breastcad.io.files import list_files, listing_digest
from breastcad.learning.hardware import ONE_CORE, Hardware
from breastcad.mri.measure.tissue import ScanTissue
from breastcad.mri.prepare.mask import is_searched
from breastcad.mri.prepare.scan import SliceImage, read_scans
from breastcad.mri.study.architectures.choice import architecture_of
from breastcad.mri.study.architectures.interface import ScanSearch
from breastcad.settings.detector import Detector

log = logging.getLogger(__name__)

MAX_OPEN_DETECTORS = 2
"""A study's model may have ten large detectors, which would not all fit in memory."""
COLUMNS = ["patient", "study", "image", "series_number", "slice", *EDGES, "score"]


class _Found(NamedTuple):
    image: SliceImage
    edges: tuple[float, ...]
    score: float


def detect_scans(
    model_folder: Path,
    detector: Detector,
    paths: MriPaths,
    patients: list[str],
    hardware: Hardware = ONE_CORE,
) -> pd.DataFrame:
    """Return a row for each detected box whose centre lies in the breast mask.

    Slices and edges are in voxels of the prepared grid. A box's score is weighted by its anatomical
    site and its contrast with the background enhancement, where the mask gives those. A box whose
    weight is 0 is dropped.
    """
    search = _opened(model_folder, listing_digest(list_files(model_folder)), detector, hardware)
    rows = []
    for number, scan in enumerate(read_scans(paths, patients), start=1):
        tissue = ScanTissue(paths, scan)
        found = [
            _Found(image, tuple(box), score)
            for image, (boxes, scores) in zip(scan.images, search(tissue), strict=True)
            for box, score in zip(boxes.tolist(), scores.tolist(), strict=True)
        ]
        weights: dict[_Found, float] = {}
        for lesion in _lesions(found):
            weights |= dict.fromkeys(lesion, tissue.weight(_spanned(lesion)))
        for one in found:
            image, edges, score = one
            if weights[one] and is_searched(tissue.labels, scan.grid, _spanned([one]).centre):
                place = (scan.patient, scan.study, image.name, image.series_number, image.slice)
                rows.append((*place, *edges, score * weights[one]))
        log.info(f"Searched scan {number}, of {len(scan.images)} images")
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(**{IN_3D: True}) if detector.architecture == "unet" else table


@lru_cache(maxsize=MAX_OPEN_DETECTORS)
def _opened(folder: Path, _files: str, detector: Detector, hardware: Hardware) -> ScanSearch:
    """Load a detector and cache it. `_files` is a digest of its files, so a change reloads it."""
    return architecture_of(detector).open_search(folder, detector, hardware)


def _lesions(found: Sequence[_Found]) -> Iterator[list[_Found]]:
    """Group the boxes that have the same edges on consecutive slices, as a 3D lesion's boxes do."""
    for alike in grouped(found, attrgetter("edges")).values():
        alike.sort(key=attrgetter("image.slice"))
        lesion = alike[:1]
        for previous, one in pairwise(alike):
            if one.image.slice > previous.image.slice + 1:
                yield lesion
                lesion = []
            lesion.append(one)
        yield lesion


def _spanned(found: Sequence[_Found]) -> Box:
    """Return the 3D box that has the first box's edges and spans the slices of all of them."""
    top, left, bottom, right = found[0].edges
    slices = [one.image.slice for one in found]
    return Box((min(slices), top, left), (max(slices) + 1, bottom, right))
