"""This module holds the paper's registration: Thirion's Demons on an image pyramid."""

import numpy as np
import SimpleITK as sitk

from breastcad.mammography.prepare import filters
from breastcad.mammography.prepare.filters import FloatImage
from breastcad.settings.subtraction import Registration

DIFFUSION_SDS = 4
MAX_STEP_PX = 0.5
"""One iteration of Demons moves a pixel by at most this much."""


def demons(recent: FloatImage, prior: FloatImage, settings: Registration) -> FloatImage:
    """Return the (x, y) in `prior` of each pixel of `recent`, starting from no displacement.

    Both images must have the same pixel size.
    """
    grid = filters.coordinates(recent.shape)
    prior = filters.sample(prior, grid)
    shifts = np.zeros((2, 2, 2), np.float32)
    for level, iterations in enumerate(settings.demons_iterations, start=1):
        factor = 2.0 ** (level - len(settings.demons_iterations))
        fixed, moving = filters.rescale(recent, factor), filters.rescale(prior, factor)
        shifts = 2 * filters.resize(shifts, fixed.shape)
        diffusion = DIFFUSION_SDS * settings.demons_smoothing_px * iterations**0.5
        reach = max(diffusion, abs(shifts).max() + MAX_STEP_PX * iterations)
        # The forces follow the fixed image's gradient, so flat air, often half of it, has none.
        box = filters.corner_box(fixed != fixed[-1, -1], int(reach) + 2)
        algorithm = sitk.DemonsRegistrationFilter()
        algorithm.SetNumberOfIterations(iterations)
        algorithm.SetStandardDeviations(settings.demons_smoothing_px)
        # Its test for convergence would end a level early wherever most of the image is air.
        algorithm.SetMaximumRMSError(0)
        found = algorithm.Execute(
            sitk.GetImageFromArray(fixed[box]),
            sitk.GetImageFromArray(moving[box]),
            sitk.GetImageFromArray(shifts[box].astype(np.float64), isVector=True),
        )
        shifts[box] = sitk.GetArrayViewFromImage(found)
    return grid + shifts
