"""This module converts between boxes and the columns of the result tables."""

from collections.abc import Mapping
from typing import Any

from breastcad.geometry.grids import Box, DukeBox
from breastcad.mri.prepare.scan import PreparedScan, SliceImage

CENTRE = ["x_mm", "y_mm", "z_mm"]
PLACE = [*DukeBox._fields, *CENTRE, "side", "size_mm"]


def place_columns(scan: PreparedScan, box: Box) -> dict[str, Any]:
    """Return the patient, the study and the `PLACE` columns of a box on the prepared grid.

    The centre is in DICOM patient coordinates, and `size_mm` is the box's longest edge.
    """
    size_mm = max(voxels * mm for voxels, mm in zip(box.size, scan.voxel_mm, strict=True))
    centre = (round(mm, 2) for mm in scan.to_mm(box.centre))
    values = [*scan.to_duke(box), *centre, scan.side(box.centre), round(size_mm, 1)]
    return {"patient": scan.patient, "study": scan.study, **dict(zip(PLACE, values, strict=True))}


def delivered_box(row: Mapping[str, Any]) -> Box:
    """Return the box that a row of a result table gives, on the delivered grid."""
    return DukeBox(*(row[edge] for edge in DukeBox._fields)).box()


def best_image(scan: PreparedScan, name: str, box: Box) -> SliceImage:
    """Return the image `name` if `box` covers its slice, else that phase's at the box's centre."""
    named = scan.image_named(name)
    if named.slice in box.slices:
        return named
    middle = named.role, int(box.centre[0])
    return next(image for image in scan.images if (image.role, image.slice) == middle)
