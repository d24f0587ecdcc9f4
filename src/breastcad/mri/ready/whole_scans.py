"""This module reads the unmarked whole scans from which the ready networks learn normal anatomy.

`chest_walls.csv` holds the front of the chest wall on six slices of each scan, as x and y in
millimetres. Those outlines are model-labelled: no radiologist drew or checked them.
"""

import csv
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage
from scipy.interpolate import interp1d

from breastcad.errors import InputError
from breastcad.geometry.grids import Point, point
from breastcad.geometry.resampling import Volume
from breastcad.grouping import grouped
from breastcad.mri.prepare.uptake import HEADROOM, WHITE_PERCENTILE
from breastcad.mri.tissue.body import brighter_than_air

CHEST_WALLS = Path(__file__).with_name("chest_walls.csv")
BODY_LEVEL = 0.3
"""The body's threshold lies this share of the way from the signal of air to that of tissue."""


class WholeScan(NamedTuple):
    """A WholeScan is one phase with its chest and body, each with axes [slice, row, column]."""

    signal: Volume
    """The signal is scaled so that 1 is white in the prepared images."""
    is_enhanced: bool
    voxel_mm: Point
    chest_mm: Volume
    """This is each voxel's distance inside the chest wall's outline. It is negative outside."""
    body: NDArray[np.bool_]


def read_whole_scans(folder: Path) -> list[WholeScan]:
    """Read `<scan>_pre.nii` or `<scan>_post.nii` for every scan whose chest wall is outlined."""
    with CHEST_WALLS.open() as table:
        outlines = grouped(csv.DictReader(table), lambda row: row["scan"])
    return [_read(folder, name, rows) for name, rows in outlines.items()]


def _read(folder: Path, name: str, outlines: list[dict[str, str]]) -> WholeScan:
    if not (path := min(folder.glob(f"{name}_p*.nii*"), default=None)):
        raise InputError(f"{folder} lacks the scan {name}. Add {name}_pre.nii or {name}_post.nii.")
    image = sitk.DICOMOrient(sitk.ReadImage(path, sitk.sitkFloat32), "LPS")
    signal, chest_mm = sitk.GetArrayFromImage(image), _chest_mm(image, outlines)
    signal /= HEADROOM * np.percentile(signal[brighter_than_air(signal)], WHITE_PERCENTILE)
    voxel_mm = point(image.GetSpacing()[::-1])
    return WholeScan(signal, "_post" in path.name, voxel_mm, chest_mm, _body(signal, chest_mm))


def _body(signal: Volume, chest_mm: Volume) -> NDArray[np.bool_]:
    """Return the body mask: what is clearly brighter than air and joins the chest, holes filled."""
    body = np.zeros(signal.shape, bool)
    for body_plane, plane, depth_mm in zip(body, signal, chest_mm, strict=True):
        air, tissue = np.percentile(plane[:12], 90), np.median(plane[np.abs(depth_mm) < 6])
        nearby = ndimage.maximum_filter(plane, 9)
        level = air + BODY_LEVEL * (np.maximum(nearby, tissue) - air)
        bright = ndimage.binary_fill_holes((plane > level) | (depth_mm > 0))
        body_plane[:] = ndimage.binary_propagation(
            depth_mm > 0, mask=ndimage.binary_opening(bright)
        )
    return body


def _chest_mm(image: sitk.Image, outlines: list[dict[str, str]]) -> Volume:
    """Interpolate the signed distances from the outlines, which are closed along the back."""
    columns, rows, slices = image.GetSize()
    origin, spacing = image.GetOrigin(), image.GetSpacing()
    distances = []
    for outline in outlines:
        front = np.array(outline["outline_mm"].split(), float).reshape(-1, 2) - origin[:2]
        front /= spacing[:2]
        polygon = np.vstack([front, (front[-1, 0], rows), (front[0, 0], rows)])
        inside = cv2.fillPoly(
            np.zeros((rows, columns), np.uint8), [polygon.round().astype(np.int32)], 1
        )
        depth, height = (ndimage.distance_transform_edt(inside == value) for value in (1, 0))
        distances.append((depth - height) * spacing[0])
    z_mm = [float(outline["z_mm"]) for outline in outlines]
    levels = (origin[2] + spacing[2] * np.arange(slices)).clip(z_mm[0], z_mm[-1])
    return np.asarray(interp1d(z_mm, distances, axis=0)(levels), np.float32)
