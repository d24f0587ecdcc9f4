"""This module segments the body and the chest with a U-Net.

The chest is the chest wall from the pectoral muscles inwards, and all that it encloses.
"""

from functools import cache

import numpy as np
from scipy import ndimage

from breastcad.geometry.resampling import Volume, resize
from breastcad.learning.lite import LiteNetwork
from breastcad.models.ready import SHIPPED
from breastcad.mri.tissue.body import brighter_than_air

CHEST_NETWORK = SHIPPED / "chest.tflite"
SIGNATURE = "map"
PIXEL_MM = 3.0
COARSEST_PX = 16
"""The height and width of a U-Net's input must be multiples of this."""
SMOOTHING_MM = 6.0
"""The chest's logits are smoothed across slices by a Gaussian with this SD."""
MAX_LOGIT = 4.0


def chest_and_body(pre: Volume, post: Volume) -> tuple[Volume, Volume]:
    """Return the logits of the chest and of the body, for volumes whose voxels are `PIXEL_MM` wide.

    The logits of the two phases are averaged. Before contrast a cancer cannot be mistaken for the
    heart, and after contrast the heart cannot be mistaken for gland tissue.
    """
    maps = [slice_logits(_network(), normalised(volume)[..., None]) for volume in (pre, post)]
    chest, body = np.mean(np.clip(maps, -MAX_LOGIT, MAX_LOGIT), axis=0)
    return ndimage.gaussian_filter1d(chest, SMOOTHING_MM / PIXEL_MM, axis=0), body


def normalised(volume: Volume) -> Volume:
    """Scale a volume for the network, so that bright tissue is 1, and take its square root."""
    bright = volume[brighter_than_air(volume)]
    white = max(float(np.percentile(bright, 90)), 1e-9)
    return np.asarray(np.sqrt((volume / white).clip(0, 3)))


def slice_logits(network: LiteNetwork, slices: Volume) -> list[Volume]:
    """Run a U-Net on each slice of an array that is [slice, row, column, channel].

    Return one volume of logits for each output channel, enlarged to the size of the input.
    """
    depth, rows, columns, _ = slices.shape
    padding = [(0, 0), (0, -rows % COARSEST_PX), (0, -columns % COARSEST_PX), (0, 0)]
    halved = np.concatenate(
        [network.run(SIGNATURE, images=np.pad(each[None], padding))["logits"] for each in slices]
    )
    shape = depth, 2 * halved.shape[1], 2 * halved.shape[2]
    return [resize(each, shape)[:, :rows, :columns] for each in np.moveaxis(halved, -1, 0)]


@cache
def _network() -> LiteNetwork:
    return LiteNetwork(CHEST_NETWORK.read_bytes())
