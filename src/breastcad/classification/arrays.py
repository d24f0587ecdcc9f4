"""This module stores arrays in JSON, so that a saved model holds no code and loading runs none."""

from base64 import b64decode, b64encode
from io import BytesIO
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

Floats = NDArray[np.float64]
Labels = NDArray[np.bool_]


def _decoded(given: object) -> NDArray[Any]:
    if isinstance(given, str):
        return np.lib.format.read_array(BytesIO(b64decode(given)), allow_pickle=False)
    return np.asarray(given)


def _encoded(array: NDArray[Any]) -> str:
    file = BytesIO()
    np.lib.format.write_array(file, array, allow_pickle=False)
    return b64encode(file.getvalue()).decode()


Array = Annotated[NDArray[Any], PlainValidator(_decoded), PlainSerializer(_encoded)]
"""An Array is a pydantic field that is stored in JSON as a base64-encoded .npy file."""
