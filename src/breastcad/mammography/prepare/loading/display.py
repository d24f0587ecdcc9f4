"""This module converts a DICOM image's stored values to the grey levels that a screen shows."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from breastcad.dicom.pixels import read_header, read_pixels, reading, refuse_oversize
from breastcad.errors import UnusableError
from breastcad.mammography.index.headers import hoist_functional_groups, laterality, pixel_size
from breastcad.mammography.index.manifest import ImageSource
from breastcad.mammography.prepare.loading.orientation import Orientation

MIN_UNUSED_BITS = 2
"""The stated bit depth is taken to be wrong if the values leave this many of its bits unused."""


class Displayed(NamedTuple):
    """This holds a DICOM image's grey levels, and what its header says of their geometry."""

    pixels: NDArray[np.unsignedinteger[Any]]
    pixel_mm: float | None
    orientation: Orientation


def read_displayed(source: ImageSource) -> Displayed:
    """Read a one-frame DICOM image, and apply its lookup tables, window and polarity."""
    header, stored = read_pixels(source.path, frame=0)
    frames = int(header.get("NumberOfFrames") or 1)
    if frames > 1 or stored.ndim > 2 or stored.itemsize > 2:
        raise UnusableError(f"{source.name} is not a single grey image of at most 16 bits.")
    # A table of every possible value is cheaper than a full-size image in floating point.
    unsigned = np.dtype(f"u{stored.itemsize}")
    values = np.arange(np.iinfo(unsigned).max + 1, dtype=unsigned)
    try:
        with warnings.catch_warnings(action="ignore"):
            hoist_functional_groups(header)
            levels = values.view(stored.dtype.newbyteorder("="))
            shown = _brightness(levels, header, int(stored.max()))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise UnusableError(
            f"{source.name} has a damaged window or lookup table ({error}). Remove that from "
            "its header, or list a PNG copy in a table of pairs."
        ) from error
    table = np.rint(shown * np.iinfo(unsigned).max).astype(unsigned)
    pixels = table[stored.astype(unsigned, copy=False)]
    with reading(source.path):
        return Displayed(pixels, pixel_size(header), _orientation(header))


def read_geometry(source: ImageSource) -> tuple[tuple[int, int], float | None]:
    """Return the (rows, columns) of a DICOM image, and its pixel size in mm if it states one."""
    with reading(source.path):
        header = read_header(source.path)
        hoist_functional_groups(header)
        shape = int(header.Rows), int(header.Columns)
        refuse_oversize(source.name, *shape)
        return shape, pixel_size(header)


def _orientation(header: Dataset) -> Orientation:
    directions = [str(each).upper() for each in np.ravel(header.get("PatientOrientation") or ())]
    if len(directions) != 2:
        return Orientation()
    return Orientation.from_directions(directions[0], directions[1], laterality(header) or "")


def _brightness(stored: NDArray[Any], header: Dataset, highest: int) -> Any:
    """Map stored values to 0–1 by the grey-scale pipeline of DICOM PS3.3 C.11."""
    shown = _value_of_interest(*_modality_values(stored, header, highest), header).clip(0, 1)
    # Both tags describe the same inversion, and a conforming file has both or neither.
    if (
        header.PhotometricInterpretation == "MONOCHROME1"
        or header.get("PresentationLUTShape") == "INVERSE"
    ):
        shown = 1 - shown
    if (padding := header.get("PixelPaddingValue")) is not None:
        limit = header.get("PixelPaddingRangeLimit")
        low, high = sorted((padding, padding if limit is None else limit))
        shown[(low <= stored) & (stored <= high)] = 0
    return shown


def _modality_values(
    stored: NDArray[Any], header: Dataset, highest: int
) -> tuple[NDArray[Any], tuple[float, float]]:
    """Return the values after the modality's lookup table or rescaling, and their range."""
    if tables := header.get("ModalityLUTSequence"):
        values, top = _looked_up(stored, tables[0], header)
        return values, (0, top)
    if header.PixelRepresentation:
        ends = np.array([-1, 1]) * 2 ** (header.BitsStored - 1) - (0, 1)
    else:
        ends = np.array([0, _top(header.BitsStored, highest)])
    slope, intercept = header.get("RescaleSlope") or 1, header.get("RescaleIntercept") or 0
    low, high = sorted(ends * float(slope) + float(intercept))
    return stored * np.float64(slope) + float(intercept), (low, high)


def _looked_up(values: NDArray[Any], table: Dataset, header: Dataset) -> tuple[NDArray[Any], int]:
    """Return `values` mapped through a lookup table, and the table's value for white.

    pydicom is not used for this, because it trusts the table's stated bit depth.
    """
    count, first, bits = table.LUTDescriptor
    if isinstance(data := table.LUTData, bytes):
        word = "<u2" if header.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        data = np.frombuffer(data, word if len(data) >= 2 * (count or 2**16) else np.uint8)
    entries = np.array(data, np.int64, ndmin=1)
    places = np.rint(values).astype(np.int64) - first
    return entries[places.clip(0, len(entries) - 1)], _top(bits, int(entries.max()))


def _top(stated_bits: int, highest: int) -> int:
    """Return the value of white for the stated bit depth, or for the used one if that is wrong."""
    used = max(highest.bit_length(), min(stated_bits, 8))
    is_misstated = used > stated_bits or used <= stated_bits - MIN_UNUSED_BITS
    return (1 << (used if is_misstated else stated_bits)) - 1


def _value_of_interest(values: NDArray[Any], ends: tuple[float, float], header: Dataset) -> Any:
    if tables := header.get("VOILUTSequence"):
        looked_up, top = _looked_up(values, tables[0], header)
        return looked_up / top
    centre, width = (_first(header.get(tag)) for tag in ("WindowCenter", "WindowWidth"))
    if centre is None or width is None or width <= 0:
        return np.interp(values, ends, (0, 1))
    match header.get("VOILUTFunction"):
        case "SIGMOID":
            return (1 + np.tanh(2 * (values - centre) / width)) / 2
        case "LINEAR_EXACT":
            return (values - centre) / width + 0.5
        case _:
            return np.interp(values, (centre - width / 2, centre + width / 2 - 1), (0, 1))


def _first(value: Any) -> float | None:
    """Return a tag's first value, since a viewer opens with the first of several windows."""
    return None if value is None else float(np.ravel(value)[0])
