"""This module stores label volumes as NIfTI files, which record their position in the patient."""

from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from breastcad.geometry.grids import Grid


def write_labels(labels: NDArray[np.unsignedinteger[Any]], grid: Grid, path: Path) -> None:
    """Write a [slice, row, column] label volume. The file's indices are column, row and slice."""
    image = sitk.GetImageFromArray(labels)
    spacing = grid.voxel_mm[::-1]
    image.SetSpacing(spacing)
    image.SetOrigin(grid.to_mm((0.5, 0.5, 0.5)))
    image.SetDirection((np.transpose(grid.steps_mm[::-1]) / spacing).ravel().tolist())
    sitk.WriteImage(image, path)


def read_labels(path: Path) -> NDArray[np.unsignedinteger[Any]]:
    """Read a file that `write_labels` wrote, as [slice, row, column]."""
    return np.asarray(sitk.GetArrayFromImage(sitk.ReadImage(path)))
