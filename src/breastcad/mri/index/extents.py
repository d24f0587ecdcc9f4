"""This module checks that a volume's stated size is possible for a breast MRI."""

from breastcad.errors import UnusableError
from breastcad.geometry.grids import Grid

MIN_VOXEL_MM = 0.15
MIN_FIELD_MM, MAX_FIELD_MM, MAX_HEIGHT_MM = 40.0, 650.0, 520.0
"""No scanner images a field of view of more than about 550 mm, or 500 mm from feet to head."""


def refuse_impossible_grid(grid: Grid, name: str) -> None:
    """Raise an UnusableError for a default affine matrix, or for a size that no scanner gives.

    The message begins with `name`.
    """
    if grid.is_default:
        raise UnusableError(
            f"{name} has lost its geometry: it has the default matrix, with voxels of exactly "
            "1 mm and a corner at zero. Save it with the voxel size, orientation and origin of "
            "the original images."
        )
    extents_mm = grid.extents_mm
    if (
        min(grid.voxel_mm) < MIN_VOXEL_MM
        or not MIN_FIELD_MM <= max(extents_mm) <= MAX_FIELD_MM
        or extents_mm[grid.axial_axis] > MAX_HEIGHT_MM
    ):
        raise UnusableError(
            f"{name} {stated_size(grid)}, which no breast MRI has. Correct its voxel size, which "
            "may be in other units or in another order."
        )


def stated_size(grid: Grid) -> str:
    """Describe the voxel size and the field of view, in words that can follow a file's name."""
    voxel = " × ".join(f"{mm:.3g}" for mm in reversed(grid.voxel_mm))
    # The field is rounded to three figures too, but is written without an exponent.
    field = " × ".join(f"{float(f'{mm:.3g}'):.7g}" for mm in reversed(grid.extents_mm))
    return f"has a voxel size of {voxel} mm, and so a field of {field} mm"
