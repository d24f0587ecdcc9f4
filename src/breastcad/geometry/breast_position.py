"""This module locates a finding in the terms of the ACR BI-RADS Atlas (5th edition)."""

from math import atan2, hypot, pi
from typing import Literal, NamedTuple

CENTRAL_MM = 10.0
"""A finding nearer than this to the line from the nipple to the chest wall has no quadrant."""
RETROAREOLAR_MM = 20.0
"""A central finding is retroareolar up to this far behind the nipple."""


class BreastPosition(NamedTuple):
    quadrant: str
    """This is `upper outer`, `upper inner`, `lower outer`, `lower inner`, `central` or
    `retroareolar`."""
    clock: int | None
    """This is the nearest hour, from 1 to 12, as seen when facing the patient. It is None for a
    central or retroareolar finding."""


def breast_position(
    side: Literal["left", "right"], outward_mm: float, upward_mm: float, behind_mm: float
) -> BreastPosition:
    """Return the quadrant and clock position of a point, from its offsets from the nipple.

    Args:
        side: The patient's side. Outward is 3 o'clock on her left, and 9 o'clock on her right.
        outward_mm: The offset away from her midline.
        upward_mm: The offset towards her head.
        behind_mm: The offset towards her chest wall.
    """
    if hypot(outward_mm, upward_mm) < CENTRAL_MM:
        return BreastPosition("retroareolar" if behind_mm <= RETROAREOLAR_MM else "central", None)
    angle = atan2(outward_mm if side == "left" else -outward_mm, upward_mm)
    quadrant = f"{'upper' if upward_mm >= 0 else 'lower'} {'outer' if outward_mm >= 0 else 'inner'}"
    return BreastPosition(quadrant, round(angle * 6 / pi) % 12 or 12)
