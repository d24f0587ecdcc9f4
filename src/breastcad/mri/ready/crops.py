"""This module reads the crops around real cancers that `crops.csv` lists."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from breastcad.errors import InputError
from breastcad.geometry.linking import EDGES

PIXEL_MM = 0.8
DUKE = "Duke"


class Cancer(NamedTuple):
    """A Cancer holds a few cropped slices through one patient's cancer, in the order of `z_mm`."""

    patient: str
    collection: str
    z_mm: NDArray[np.float64]
    phases: NDArray[np.float32]
    """The axes are [slice, row, column, (pre-contrast, early, late)].

    The value 1 is the signal of the study's brightest voxel.
    """
    boxes: NDArray[np.float64]
    """Each row has the `EDGES` of the cancer's box on one slice, in pixels."""


def read_cancers(table: Path) -> list[Cancer]:
    """Read the crops that `table` lists, as one `Cancer` for each patient."""

    def read(name: str) -> NDArray[np.float32]:
        image = cv2.imread(str(path := table.parent / name), cv2.IMREAD_COLOR_RGB)
        if image is None:
            raise InputError(f"{path} is missing or is not an image. Correct its row in {table}.")
        return np.divide(image, 255, dtype=np.float32)

    rows = pd.read_csv(table, usecols=["patient", "collection", "image", "z_mm", *EDGES])
    return [
        Cancer(
            str(patient),
            str(collection),
            slices["z_mm"].to_numpy(float),
            np.stack([read(name) for name in slices["image"]]),
            slices[EDGES].to_numpy(float),
        )
        for (patient, collection), slices in rows.sort_values("z_mm").groupby(
            ["patient", "collection"]
        )
    ]


def training_cancers(table: Path) -> list[Cancer]:
    """Read all cancers but Duke's, so that a Duke study can fine-tune without a leak."""
    return [cancer for cancer in read_cancers(table) if cancer.collection != DUKE]
