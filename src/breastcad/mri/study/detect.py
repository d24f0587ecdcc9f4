"""One detector's boxes on every image of some patients' scans."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from breastcad.cohort.paths import LITE_DETECTOR, MriPaths
from breastcad.detector.inference import Detections, Pixels, Searcher, detect, detect_in_windows
from breastcad.geometry.nifti import read_labels
from breastcad.io.png import decode_png
from breastcad.mri.prepare.mask import is_searched
from breastcad.mri.prepare.render import without_enhancement
from breastcad.mri.prepare.scan import Scan, image_path, read_scans
from breastcad.settings.detector import Detector

log = logging.getLogger(__name__)

COLUMNS = [
    "patient",
    "study",
    "image",
    "series_number",
    "slice",
    "top",
    "left",
    "bottom",
    "right",
    "score",
]
MAX_SHRINKING = 1.1
"""A slice that is this much wider than the network's window is shrunk to fit, not cut in four."""


def detect_scans(
    model_folder: Path, detector: Detector, paths: MriPaths, patients: list[str]
) -> pd.DataFrame:
    """A row for each box whose centre is in the breast mask, on the prepared grid."""
    model = _open(model_folder)
    rows = []
    for number, scan in enumerate(read_scans(paths, patients), start=1):
        mask = read_labels(paths.patient(scan.patient) / scan.mask) > 0 if scan.mask else None
        found = _search(model, detector, scan, _images(paths, scan, mask))
        for image, (boxes, scores) in zip(scan.images, found, strict=True):
            place = (scan.patient, scan.study, image.name, image.series_number, image.slice)
            for box, score in zip(boxes.tolist(), scores.tolist(), strict=True):
                centre = (image.slice + 0.5, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
                if mask is None or is_searched(mask, scan.grid, centre):
                    rows.append((*place, *box, score))
        log.info(f"Searched scan {number}, of {len(scan.images)} images")
    return pd.DataFrame(rows, columns=COLUMNS)


def _open(folder: Path) -> Searcher:
    """Each runtime is imported only for its own kind of detector."""
    if (folder / LITE_DETECTOR).exists():
        from breastcad.detector.lite import LiteDetector

        return LiteDetector(folder)
    from breastcad.detector.loading import load

    return load(folder)


def _images(paths: MriPaths, scan: Scan, mask: NDArray[np.bool_] | None) -> Iterator[Pixels]:
    """Outside the mask nothing enhances, so that the heart takes none of a slice's proposals."""
    for image in scan.images:
        pixels = decode_png(image_path(paths, scan, image).read_bytes())
        yield pixels if mask is None else without_enhancement(pixels, ~mask[image.slice])


def _search(
    model: Searcher, detector: Detector, scan: Scan, images: Iterator[Pixels]
) -> Iterator[Detections]:
    if detector.pixel_mm is None:
        return detect(model, images)
    side, window = round(scan.field_mm / detector.pixel_mm), detector.input_px
    if side <= MAX_SHRINKING * window:
        side = min(side, window)
    return detect_in_windows(model, images, side, window)
