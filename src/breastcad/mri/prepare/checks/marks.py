"""This module flags the user's marks that a prepared scan's pixels do not support."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from breastcad.geometry.grids import Box, DukeBox, point
from breastcad.mri.prepare.scan import ENHANCEMENT_FILE, Flag, PreparedScan
from breastcad.mri.prepare.uptake import SHRINK

MIN_BOX_ENHANCEMENT = 0.2
"""The 90th percentile of enhancement in a box must reach this fraction of white.

On two real studies, about 19 in 20 boxes placed at random fall below it.
"""


def mark_flags(
    scan: PreparedScan, folder: Path, index: int, lesions: Sequence[Box], given: Sequence[DukeBox]
) -> Iterator[Flag]:
    """Yield a flag for each mark that does not enhance, and for each outside the breast mask.

    The scan is the `index`th in the patient's `folder`. `lesions` are the `given` boxes on the
    prepared grid.
    """
    places = [f"slices {row.start_slice} to {row.end_slice}" for row in given]
    # A scan that was prepared by release 0.2.0 has no such file.
    if lesions and (file := folder / ENHANCEMENT_FILE.format(index)).exists():
        enhancement = np.load(file)
        for number, box in enumerate(lesions):
            voxels = Box(*(point(np.divide(end, (1, SHRINK, SHRINK))) for end in box)).voxels
            if np.percentile(enhancement[voxels], 90) < 255 * MIN_BOX_ENHANCEMENT:
                yield Flag(
                    f"The box on {places[number]} lies over tissue that does not enhance. Check "
                    "that the mark is of this study, and how its slices are counted.",
                    number,
                )
    if lesions and scan.mask:
        # A scan without a mask need not wait for SciPy and SimpleITK to load.
        from breastcad.geometry.nifti import read_labels
        from breastcad.mri.prepare.mask import is_searched

        mask = read_labels(folder / scan.mask) > 0
        for number, box in enumerate(lesions):
            if not is_searched(mask, scan.grid, box.centre):
                yield Flag(
                    f"The mark on {places[number]} lies outside the breast mask, where nothing is "
                    "searched. Check the mark. If it is right, set mri.preparation.mask to none.",
                    number,
                )
