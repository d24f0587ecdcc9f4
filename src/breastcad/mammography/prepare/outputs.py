"""This module writes a pair's pictures and transform, in the geometry of the delivered images."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from breastcad.io.files import replacing
from breastcad.io.png import encode_png
from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.breast import Breast
from breastcad.mammography.prepare.candidates.regions import Region, number_regions
from breastcad.mammography.prepare.filters import FloatImage, Points
from breastcad.mammography.prepare.outcome import Hanging, Polygon, PriorPlacement
from breastcad.mammography.prepare.subtraction import RegisteredPair

NO_CHANGE = 128
"""subtraction.png has this grey where the visits agree. Each step is 1/255 of the grey scale."""
PREVIEW_PX = 900
TRANSFORM_MM = 1.0
SHIFTS_A_SIDE = 32


def write_recent(folder: Path, comparison: RegisteredPair, regions: list[Region]) -> None:
    """Write the recent image in its own pixels, the subtraction, and the regions."""
    breast = comparison.breast
    shape, change = breast.image.pixels.shape, 255 * breast.turned(comparison.difference)
    _write(folder / "subtraction.png", cv2.resize(_bytes(NO_CHANGE + change), shape[::-1]))
    numbers = breast.turned(number_regions(regions, breast.mask.shape))
    exact = cv2.INTER_NEAREST_EXACT
    _write(folder / "regions.png", cv2.resize(numbers, shape[::-1], interpolation=exact))
    _write_with_preview(folder, "recent", _displayed(breast))
    Hanging(axes=tuple(_axes(breast).ravel().tolist())).write(folder / "hanging.json")


def write_prior(folder: Path, recent: Breast, prior: Breast, field: FloatImage) -> None:
    """Write the prior in its own grey levels, before and after registration, and the transform."""
    places = recent.turned(prior.delivered_points(field))
    shape = recent.image.pixels.shape
    x, y = (filters.resize(places[..., axis], shape) for axis in (0, 1))
    displayed = _displayed(prior)
    _write(folder / "registered_prior.png", cv2.remap(displayed, x, y, cv2.INTER_LINEAR))
    _write_with_preview(folder, "prior", displayed)
    _placement(recent, prior, field, places).write(folder / "prior.json")
    with replacing(folder / "transform.h5") as draft:
        sitk.WriteTransform(_transform(recent, places * prior.image.pixel_mm), str(draft))


def simplified(polygon: Points) -> Polygon:
    """Return a polygon with fewer corners, which stays within about one pixel of the original."""
    corners = cv2.approxPolyDP(polygon.astype(np.float32), 1.0, closed=True).reshape(-1, 2)
    return [(round(x, 1), round(y, 1)) for x, y in corners.tolist()]


def _axes(breast: Breast) -> NDArray[np.int64]:
    """Return the delivered direction of the working grid's x and of its y, as two rows."""
    origin, *steps = breast.delivered_points(np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]))
    return np.asarray(np.sign(np.subtract(steps, origin).round(6)), np.int64)


def _placement(recent: Breast, prior: Breast, field: FloatImage, places: Points) -> PriorPlacement:
    """Turn and scale the prior like the recent image, and shift it as the field does on average."""
    linear = _axes(prior).T @ _axes(recent) * prior.image.pixel_mm / recent.image.pixel_mm
    rows, columns = np.nonzero(recent.mask)
    centre = recent.delivered_points(np.array([columns.mean(), rows.mean()]))
    matched = prior.delivered_points(field[rows, columns].mean(axis=0, dtype=float))
    matrix = np.vstack([linear, centre + 0.5 - (matched + 0.5) @ linear]).round(4)
    grid = (SHIFTS_A_SIDE, SHIFTS_A_SIDE)
    matches = (filters.resize(places, grid) + 0.5) @ linear + matrix[2]
    points = filters.regrid(filters.coordinates(grid), grid, recent.image.pixels.shape) + 0.5
    return PriorPlacement(
        shifts=np.rint(matches - points).astype(int).tolist(),
        shape=prior.image.pixels.shape,
        pixel_mm=prior.image.pixel_mm,
        matrix=tuple(matrix.ravel().tolist()),
    )


def _transform(recent: Breast, targets_mm: Points) -> sitk.Transform:
    """Return a displacement field in mm that reaches a little past the recent image's edges."""
    factor = recent.pixel_mm / TRANSFORM_MM
    size = [max(2, round(side * factor)) for side in targets_mm.shape[1::-1]]
    coarse = cv2.resize(targets_mm.astype(np.float32), size)
    places = filters.regrid(
        filters.coordinates(coarse.shape), coarse.shape, recent.image.pixels.shape
    )
    places = places.astype(float) * recent.image.pixel_mm
    shifts = np.pad(coarse - places, [(1, 1), (1, 1), (0, 0)], "reflect", reflect_type="odd")
    spacing = (places[-1, -1] - places[0, 0]) / np.subtract(size, 1)
    field = sitk.GetImageFromArray(shifts, isVector=True)
    field.SetSpacing(spacing.tolist())
    field.SetOrigin((places[0, 0] - spacing).tolist())
    return sitk.DisplacementFieldTransform(field)


def _displayed(breast: Breast) -> NDArray[Any]:
    pixels = breast.image.pixels
    if pixels.dtype == np.uint8:
        return pixels
    return cv2.convertScaleAbs(pixels, alpha=255 / np.iinfo(pixels.dtype).max)


def _bytes(image: NDArray[Any]) -> NDArray[Any]:
    return cv2.convertScaleAbs(image.clip(0))


def _write_with_preview(folder: Path, name: str, image: NDArray[Any]) -> None:
    _write(folder / f"{name}.png", image)
    while max(image.shape) > 2 * PREVIEW_PX:
        image = cv2.pyrDown(image)
    factor = min(1, PREVIEW_PX / max(image.shape))
    small = cv2.resize(image, None, fx=factor, fy=factor)
    with replacing(folder / "preview" / f"{name}.jpg") as draft:
        draft.write_bytes(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes())


def _write(path: Path, image: NDArray[Any]) -> None:
    with replacing(path) as draft:
        draft.write_bytes(encode_png(image))
