"""This module combines the user's boxes and masks into the marked lesions of a study."""

import os
from pathlib import Path
from typing import NamedTuple

from breastcad.errors import UnusableError
from breastcad.geometry.grids import Box, DukeBox, Grid
from breastcad.mri.index.manifest import BoxRow, StudyManifest
from breastcad.mri.index.volume_files import read_volume_header, volume_name
from breastcad.mri.prepare.checks.marks import mark_flags
from breastcad.mri.prepare.scan import PreparedScan


class MarkedLesion(NamedTuple):
    """A MarkedLesion is a lesion on the delivered grid of the first post-contrast phase."""

    box: DukeBox
    sections: list[Box]
    """A lesion from a mask has a box on each of its axial slices. A lesion from a box has none."""


def marked_lesions(study: StudyManifest, delivered: Grid, labels_file: Path) -> list[MarkedLesion]:
    """Return the study's lesions: first those from masks, then those from boxes.

    The masks' lesions are written to `labels_file`, numbered from 1 in the same order. A box that
    contains any voxel of those lesions is dropped.
    """
    boxes = sorted({_checked_box(mark, delivered.shape) for mark in study.boxes})
    if not study.masks:
        return [MarkedLesion(box, []) for box in boxes]
    # A study with boxes alone need not wait for SciPy and SimpleITK to load.
    from breastcad.geometry.nifti import write_labels
    from breastcad.mri.prepare.marks.masks import lesion_boxes, lesion_labels

    labels = lesion_labels(study.masks, delivered, _stated_grids(study))
    write_labels(labels, delivered, labels_file)
    masked = [
        MarkedLesion(DukeBox.of(box, delivered.shape), sections)
        for box, sections in lesion_boxes(labels, delivered)
    ]
    return masked + [MarkedLesion(box, []) for box in boxes if not labels[box.box().voxels].any()]


def with_marks(
    scan: PreparedScan, study: StudyManifest, folder: Path, index: int, labels: Path
) -> PreparedScan:
    """Return a prepared scan with the lesions that `study` marks, and a flag on each doubtful one.

    The scan is the `index`th in the patient's `folder`. Masks are written to the file `labels`.
    """
    marks = marked_lesions(study, scan.delivered, labels)
    lesions = [scan.delivered.carry(mark.box.box(), scan.grid) for mark in marks]
    doubts = mark_flags(scan, folder, index, lesions, [mark.box for mark in marks])
    return scan.model_copy(
        update={
            "lesions": lesions,
            "sections": [[scan.delivered.carry(b, scan.grid) for b in m.sections] for m in marks],
            "labels": os.path.relpath(labels, folder) if study.masks else None,
            "marked": study.marked,
            "flags": [*scan.flags, *doubts],
        }
    )


def _stated_grids(study: StudyManifest) -> list[Grid]:
    """Return both grids of each of the study's NIfTI files whose qform and sform disagree."""
    files = {stack.header.file for stack in study.stacks if len(stack.sources) == 1}
    headers = (read_volume_header(file) for file in files if volume_name(file.path))
    return [grid for header in headers if header.other_grid for grid in header.grids]


def _checked_box(mark: BoxRow, shape: tuple[int, int, int]) -> DukeBox:
    axes = ("slice", "row", "column")
    for axis, start, stop, count in zip(axes, *mark.box.box(), shape, strict=True):
        span = f"{mark.row}: the box runs from {axis} {start + 1} to {stop}"
        if start >= stop:
            raise UnusableError(f"{span}, which is reversed. Put the smaller number first.")
        if start < 0 or stop > count:
            raise UnusableError(
                f"{span}, outside the images' {axis}s 1 to {count}. Fix the row, or download "
                "the study again if it is cut short."
            )
    return mark.box
