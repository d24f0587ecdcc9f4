"""One detector's boxes on every image of some patients' scans."""

import logging
from pathlib import Path

import pandas as pd

from breastcad.cohort.paths import MriPaths
from breastcad.geometry.nifti import read_labels
from breastcad.learning.hardware import ONE_CORE, Hardware
from breastcad.mri.prepare.mask import is_searched
from breastcad.mri.prepare.scan import read_scans
from breastcad.mri.study.architectures.choice import architecture_of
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


def detect_scans(
    model_folder: Path,
    detector: Detector,
    paths: MriPaths,
    patients: list[str],
    hardware: Hardware = ONE_CORE,
) -> pd.DataFrame:
    """Return a row for each box whose centre is in the breast mask, on the prepared grid."""
    search = architecture_of(detector).open_search(model_folder, detector, hardware)
    rows = []
    for number, scan in enumerate(read_scans(paths, patients), start=1):
        mask = read_labels(paths.patient(scan.patient) / scan.mask) > 0 if scan.mask else None
        found = search(paths, scan, mask)
        for image, (boxes, scores) in zip(scan.images, found, strict=True):
            place = (scan.patient, scan.study, image.name, image.series_number, image.slice)
            for box, score in zip(boxes.tolist(), scores.tolist(), strict=True):
                centre = (image.slice + 0.5, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
                if mask is None or is_searched(mask, scan.grid, centre):
                    rows.append((*place, *box, score))
        log.info(f"Searched scan {number}, of {len(scan.images)} images")
    return pd.DataFrame(rows, columns=COLUMNS)
