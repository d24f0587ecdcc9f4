"""This module writes a Python caller's in-memory images as files that the index can read."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike, NDArray
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian

from breastcad.cohort.paths import Modality
from breastcad.dicom.sources import without_warnings
from breastcad.errors import InputError
from breastcad.io.result_tables import write_rows

if TYPE_CHECKING:
    import SimpleITK as sitk

WHITE = 2**16 - 1
PAIR_COLUMNS = ("patient", "laterality", "view", "recent", "prior", "pixel_mm", "prior_pixel_mm")


@dataclass(frozen=True, eq=False)
class Mammogram:
    """A Mammogram is one view of one breast, with its grey levels as a screen shows them.

    Args:
        pixels: A 2D array or SimpleITK image. Whole numbers from 0 to 65,535 are taken as they
            are. Any others are stretched over that range.
        pixel_mm: The side of a pixel, in millimetres.
        laterality: `L` or `R`.
        view: `CC` or `MLO`.
        patient: Mammograms with the same ID are one woman's exam.
        prior: The same view from an earlier visit, if there is one.
        prior_pixel_mm: The side of the prior's pixels, if it differs.
    """

    pixels: "ArrayLike | sitk.Image"
    pixel_mm: float
    laterality: Literal["L", "R"]
    view: Literal["CC", "MLO"]
    patient: str = "patient"
    prior: "ArrayLike | sitk.Image | None" = None
    prior_pixel_mm: float | None = None


@dataclass(frozen=True, eq=False)
class Scan:
    """A Scan is one dynamic contrast-enhanced MRI exam.

    Args:
        phases: A 3D SimpleITK image of each phase, with its true spacing and direction. The
            pre-contrast phase comes first, and the others follow in the order of time.
        patient: By default, the scans of one call are named `scan-1`, `scan-2` and so on.
    """

    phases: "Sequence[sitk.Image]"
    patient: str = ""


Image: TypeAlias = str | PathLike[str] | Dataset | Mammogram | Scan


def lay_out(images: Sequence[Image], folder: Path) -> tuple[Path, Modality | None]:
    """Write or link `images` into the new `folder`, and return their location and modality.

    `Mammogram` and `Scan` objects give a table and its modality. Paths and DICOM data sets give the
    folder itself and None, since their modality is not known yet.
    """
    folder.mkdir()
    mammograms = [each for each in images if isinstance(each, Mammogram)]
    scans = [each for each in images if isinstance(each, Scan)]
    if not images:
        raise InputError("No image is given. Give at least one.")
    if len(mammograms) == len(images):
        rows = [_pair_row(each, number, folder) for number, each in enumerate(mammograms, 1)]
        write_rows(folder / "images.csv", PAIR_COLUMNS, rows)
        return folder / "images.csv", "mammography"
    if len(scans) == len(images):
        rows = [dict(_scan_cells(each, number, folder)) for number, each in enumerate(scans, 1)]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        write_rows(folder / "images.csv", columns, (dict.fromkeys(columns) | row for row in rows))
        return folder / "images.csv", "mri"
    for number, image in enumerate(images, start=1):
        if isinstance(image, Dataset):
            _save(image, folder / f"image-{number}.dcm")
        elif isinstance(image, str | PathLike):
            _link(Path(image), folder / str(number))
        else:
            raise InputError(
                f"Image {number} is a {type(image).__name__}. Give only paths and pydicom data "
                "sets, only api.Mammogram, or only api.Scan. Those two take arrays and volumes."
            )
    return folder, None


def _link(path: Path, folder: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} is not there.")
    folder.mkdir()
    (folder / path.resolve().name).symlink_to(path.resolve())


@without_warnings()
def _save(image: Dataset, path: Path) -> None:
    """Save a data set without changing it. One made in memory may lack a file header."""
    if "PixelData" not in image:
        raise InputError(f"{path.stem} has no pixels. Read it without stop_before_pixels.")
    saved = Dataset(dict(image.items()))
    saved.file_meta = FileMetaDataset(deepcopy(getattr(image, "file_meta", {})))
    saved.file_meta.setdefault("TransferSyntaxUID", ExplicitVRLittleEndian)
    saved.preamble = bytes(128)
    saved.save_as(path)


def _pair_row(image: Mammogram, number: int, folder: Path) -> dict[str, object]:
    row: dict[str, object] = vars(image) | {"prior": None}
    for column, pixels in ("recent", image.pixels), ("prior", image.prior):
        if pixels is not None:
            row[column] = name = f"{column}-{number}.tif"
            PIL.Image.fromarray(_grey_levels(pixels, number)).save(folder / name)
    return row


def _grey_levels(pixels: Any, number: int) -> NDArray[np.uint8 | np.uint16]:
    if hasattr(pixels, "GetSpacing"):
        import SimpleITK as sitk

        pixels = sitk.GetArrayViewFromImage(pixels)
    values = np.squeeze(pixels)
    if values.ndim != 2 or values.dtype.kind not in "uif" or not np.isfinite(values).all():
        raise InputError(
            f"Mammogram {number} has an array of {values.dtype} with the shape {values.shape}. "
            "Give rows and columns of finite grey levels."
        )
    low, high = float(values.min()), float(values.max())
    is_whole = values.dtype.kind != "f" or np.array_equal(values, values.round())
    if is_whole and low >= 0 and high <= WHITE:
        return np.asarray(values, np.uint8 if high <= 255 else np.uint16)
    return np.asarray(
        np.rint((values.astype(float) - low) * (WHITE / (high - low or 1))), np.uint16
    )


def _scan_cells(scan: Scan, number: int, folder: Path) -> Iterator[tuple[str, object]]:
    import SimpleITK as sitk

    phases = list(scan.phases) if isinstance(scan.phases, Sequence) else []
    if len(phases) < 2 or not all(
        isinstance(phase, sitk.Image) and phase.GetDimension() == 3 for phase in phases
    ):
        raise InputError(
            f"Scan {number} needs a list of 3D SimpleITK images: the pre-contrast phase, and at "
            "least one after it. An array does not say where its voxels lie."
        )
    yield "patient", scan.patient or f"scan-{number}"
    yield "study", f"scan-{number}"
    for index, phase in enumerate(phases):
        column = f"post{index}" if index else "pre"
        sitk.WriteImage(phase, folder / (name := f"scan-{number}-{column}.nrrd"))
        yield column, name
