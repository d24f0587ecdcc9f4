"""This module reads a DICOM, PNG, JPEG, TIFF or PGM mammogram as a screen would display it."""

import errno
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from breastcad.dicom.pixels import MAX_PIXELS_A_SIDE, fail_if_unreachable, refuse_oversize
from breastcad.errors import UnusableError
from breastcad.io.files import MISSING
from breastcad.mammography.index.manifest import ImageSource, Pair, is_image_size
from breastcad.mammography.prepare.loading.checks import examine
from breastcad.mammography.prepare.loading.orientation import Orientation

PICTURE_FORMATS = ("PNG", "JPEG", "TIFF", "PPM")

DisplayPixels = NDArray[np.unsignedinteger[Any]]


@dataclass(frozen=True)
class DisplayedMammogram:
    """This holds a mammogram's displayed grey levels, in the geometry of its file."""

    pixels: DisplayPixels
    """The pixels are never flipped. They are uint8 or uint16, from black at 0 to white at the
    type's maximum."""
    pixel_mm: float
    orientation: Orientation = Orientation()  # noqa: RUF009 - a named tuple is immutable
    warnings: tuple[str, ...] = ()


def read_pair(pair: Pair) -> tuple[DisplayedMammogram, DisplayedMammogram | None]:
    """Read and check the recent image and its prior, which is None if the pair has none.

    If the other breast stands in for the prior, it is not mirrored here.
    """
    recent = read_mammogram(pair.recent)
    if pair.prior is None:
        return checked(recent, pair.recent), None
    prior = read_mammogram(pair.prior)
    if np.array_equal(recent.pixels, prior.pixels):
        raise UnusableError(
            f"{pair.recent.name} and its prior, {pair.prior.name}, are the same image. "
            "Supply the earlier visit's."
        )
    return checked(recent, pair.recent), checked(prior, pair.prior)


def checked(image: DisplayedMammogram, source: ImageSource) -> DisplayedMammogram:
    """Return `image` with its polarity and orientation corrected from its pixels, or refuse it."""
    found = examine(image.pixels, image.pixel_mm, image.orientation, source.name)
    return DisplayedMammogram(
        found.pixels,
        image.pixel_mm,
        found.orientation,
        (*image.warnings, *found.warnings),
    )


def read_mammogram(source: ImageSource) -> DisplayedMammogram:
    """Read an image and its pixel size. Refuse it if it is blank, or has no known pixel size."""
    pixels, pixel_mm, orientation = read_pixels(source)
    if pixels.min() == pixels.max():
        raise UnusableError(f"{source.name} is blank: all its pixels are alike. Replace it.")
    return DisplayedMammogram(pixels, _pixel_size(source, pixel_mm, pixels.shape), orientation)


def read_shape(source: ImageSource) -> tuple[tuple[int, int], float]:
    """Return an image's (rows, columns) and its pixel size in mm, without decoding it."""
    if is_dicom(source):
        from breastcad.mammography.prepare.loading.display import read_geometry

        shape, pixel_mm = read_geometry(source)
    else:
        shape, pixel_mm = read_picture(source, decode=False).size[::-1], None
    return shape, _pixel_size(source, pixel_mm, shape)


def _pixel_size(source: ImageSource, in_header: float | None, shape: tuple[int, ...]) -> float:
    """Return the header's pixel size, or the table's if the header has no plausible one."""
    if (
        in_header
        and source.pixel_mm
        and not is_image_size(in_header * max(shape))
        and is_image_size(source.pixel_mm * max(shape))
    ):
        return source.pixel_mm
    if not (pixel_mm := in_header or source.pixel_mm):
        raise UnusableError(
            f"{source.name} does not give the size of a square pixel. "
            "State it as pixel_mm, in the table of pairs or of pairings."
        )
    return pixel_mm


def read_pixels(source: ImageSource) -> tuple[DisplayPixels, float | None, Orientation]:
    """Return the displayed grey levels, and the pixel size and orientation from any header."""
    if is_dicom(source):
        from breastcad.mammography.prepare.loading import display  # pydicom is slow to load.

        return display.read_displayed(source)
    return _grey_levels(read_picture(source)), None, Orientation()


def _grey_levels(picture: Image.Image) -> DisplayPixels:
    if not picture.mode.startswith("I"):
        return np.asarray(picture if picture.mode == "L" else picture.convert("L"))
    pixels = np.asarray(picture.convert("I;16") if picture.mode == "I" else picture, np.uint16)
    # A 16-bit file often holds a 12- or 14-bit image, and has no header to say so.
    return pixels << np.uint16(16 - int(pixels.max()).bit_length())


def read_picture(source: ImageSource, decode: bool = True) -> Image.Image:
    """Decode a file that is not DICOM, once its stated size is known to be within the limit."""
    try:
        with warnings.catch_warnings(action="ignore"), _opened(source) as file:
            picture = Image.open(file, formats=PICTURE_FORMATS)
            refuse_oversize(source.name, picture.height, picture.width)
            if picture.format == "TIFF" and _has_second_image(picture):
                raise UnusableError(
                    f"{source.name} holds several frames. Save the mammogram as a file by itself."
                )
            if decode:
                picture.load()
    except Image.DecompressionBombError as error:
        raise UnusableError(
            f"{source.name} claims more than the limit of {MAX_PIXELS_A_SIDE:,} pixels a side."
        ) from error
    except UnidentifiedImageError as error:
        raise UnusableError(
            f"{source.name} is not a DICOM, PNG, JPEG, TIFF or PGM file."
        ) from error
    except (EOFError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise UnusableError(f"{source.name} cannot be decoded ({error}). Copy it again.") from error
    if picture.mode == "F":
        raise UnusableError(f"{source.name} holds fractions. Save it with 8 or 16 bits.")
    return picture


def _has_second_image(picture: Image.Image) -> bool:
    """Return whether a TIFF has a second page that is not a thumbnail or a pyramid level."""
    if not getattr(picture, "is_animated", False):
        return False
    width = picture.width
    picture.seek(1)
    is_thumbnail = picture.width <= (width + 1) // 2
    picture.seek(0)
    return not is_thumbnail


def is_dicom(source: ImageSource) -> bool:
    """Return whether the file has DICOM's prefix after its preamble, whatever its name."""
    with _opened(source) as file:
        return file.read(132)[128:] == b"DICM"


@contextmanager
def _opened(source: ImageSource) -> Iterator[BinaryIO]:
    """Open an image file. Fail the job if the index found it and it cannot be reached."""
    if source.file.size == MISSING:
        raise UnusableError(f"{source.name} does not exist. Check its path.")
    with fail_if_unreachable(source.path), source.path.open("rb") as file:
        try:
            yield file
        except OSError as error:
            if error.errno == errno.EINVAL:  # A damaged file can send its decoder to any offset.
                raise ValueError("an offset is not valid") from error
            raise
