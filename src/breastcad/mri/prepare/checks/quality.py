"""This module checks a study's pixels for missing uptake, the wrong body part and motion."""

import re
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from breastcad.errors import UnusableError
from breastcad.geometry.grids import Grid
from breastcad.mri.index.manifest import DynamicRun
from breastcad.mri.prepare.checks.anatomy import unpadded
from breastcad.mri.prepare.scan import Flag
from breastcad.mri.prepare.uptake import SHRINK, Uptake
from breastcad.mri.tissue.body import hollow_depths

MAX_MOTION_MM = 3.0
MIN_BRIGHTENING = 0.6
MIN_GAINED, CLEAR_GAINED, MIN_GAINED_OVER_LOST = 0.15, 0.35, 1.5
"""These are limits on the signal gained, as a log ratio, and on its ratio to the signal lost.

Two real studies gain over 1, and one breast of either gains at least 0.4.
"""

MAY_BE_BREAST = re.compile(r"BREAST|CHEST|THORA|AXILLA|MAMM|BRUST|BODY|UNKNOWN|OTHER|^$")
TISSUE_LEVEL, AIR_LEVEL = 0.15, 0.1
"""These are fractions of the 95th percentile of a slab through the middle of the scan."""
MIN_CLEFT_MM = 25.0
MIN_OVAL_SOLIDITY, MAX_OVAL_AIR, MIN_OVAL_BACK = 0.93, 0.15, 0.5
"""A solid oval fills the first fraction of its convex hull, holds less air than the second, and
has a back half whose signal exceeds the third fraction of its front half's."""


def refuse_without_uptake(run: DynamicRun, uptake: Uptake) -> None:
    """Raise an UnusableError if the first post-contrast phase shows no clear uptake.

    A search of such a study would find nothing, whatever the breasts hold.
    """
    gained, lost = uptake.gained_and_lost()
    is_balanced = gained < MIN_GAINED_OVER_LOST * lost
    if gained < MIN_GAINED or (
        is_balanced and (gained < CLEAR_GAINED or uptake.brightening() < MIN_BRIGHTENING)
    ):
        raise UnusableError(
            f"{run.posts[0]} shows no clear contrast uptake against series "
            f"{run.pre.series_number}: the injection failed, or the pre-contrast phase is missing. "
            "If other series show uptake, give the roles in mri.roles."
        )


def check_anatomy(run: DynamicRun, uptake: Uptake, grid: Grid, body_part: str) -> Iterator[Flag]:
    """Raise an UnusableError if the scan shows a part of the body other than the breasts.

    `body_part` is BodyPartExamined. Yield a flag if it names another part, but two breasts are
    seen.
    """
    first = run.posts[0]
    depth = len(uptake.post)
    slab = unpadded(uptake.post, first)[depth * 2 // 5 : depth * 3 // 5 + 1].mean(axis=0)
    slab = slab / max(float(np.percentile(slab, 95)), 1e-9)
    outlines = _outlines(slab > TISSUE_LEVEL)
    fix = "If it is a breast MRI, give its roles in mri.roles."
    if _is_solid_oval(slab, outlines):
        raise UnusableError(
            f"{first} does not look like a breast MRI: it shows a solid oval, as of a head, an "
            f"abdomen or a limb, with no breasts and no lungs. {fix}"
        )
    if MAY_BE_BREAST.search(body_part.upper()):
        return
    if len(outlines) != 1 or _cleft_px(outlines[0]) * SHRINK * grid.voxel_mm[1] < MIN_CLEFT_MM:
        raise UnusableError(f"{first} is not a breast MRI: BodyPartExamined is {body_part}. {fix}")
    yield Flag(f"BodyPartExamined is {body_part}, but the images seem to show two breasts.")


def quality_flags(run: DynamicRun, uptake: Uptake, motion_mm: float) -> Iterator[Flag]:
    """Yield a flag if the scan shows little uptake, and one if the patient moved."""
    post = f"Series {run.posts[0].series_number}"
    pre = f"series {run.pre.series_number}"
    if run.has_kinetics and uptake.brightening() < MIN_BRIGHTENING:
        yield Flag(
            f"{post} loses about as much signal as it gains against {pre}: the patient moved, or "
            "took up little contrast. Look at her subtraction before you rely on it."
        )
    if motion_mm > MAX_MOTION_MM:
        yield Flag(
            f"The patient moved by about {motion_mm:.1f} mm between phases. Look for false "
            "enhancement at edges in her subtraction, and remove the study if there is much."
        )


def _outlines(tissue: NDArray[np.bool_]) -> list[NDArray[np.int32]]:
    """Return the outlines of the mask's large parts, each as an array of (x, y) points."""
    found, _ = cv2.findContours(tissue.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    largest = max(map(cv2.contourArea, found), default=0)
    large = (part for part in found if cv2.contourArea(part) > largest / 5)
    return [np.asarray(part[:, 0], np.int32) for part in large]


def _is_solid_oval(slab: NDArray[np.floating], outlines: Sequence[NDArray[np.int32]]) -> bool:
    """Return whether the slab shows one solid oval, as of a head, an abdomen or a limb.

    Breasts make a concave outline, or one that the field of view cuts. A chest without breasts
    still has lungs, and a breast coil leaves its back dark.
    """
    if len(outlines) != 1:
        return False
    (outline,) = outlines
    front, back = outline[:, 1].min(), outline[:, 1].max()
    solidity = cv2.contourArea(outline) / cv2.contourArea(cv2.convexHull(outline))
    if front == 0 or back == len(slab) - 1 or solidity < MIN_OVAL_SOLIDITY:
        return False
    inside = cv2.fillPoly(np.zeros(slab.shape, np.uint8), [outline], 1) > 0
    behind = np.arange(len(slab))[:, None] > (front + back) / 2
    is_even = slab[inside & behind].mean() > MIN_OVAL_BACK * slab[inside & ~behind].mean()
    return bool(is_even and (slab[inside] < AIR_LEVEL).mean() < MAX_OVAL_AIR)


def _cleft_px(outline: NDArray[np.int32]) -> int:
    """Return the depth in pixels of the deepest hollow in the front of an outline."""
    columns = outline[:, 0] - outline[:, 0].min()
    front = np.full(columns.max() + 1, outline[:, 1].max())
    np.minimum.at(front, columns, outline[:, 1])
    return int(hollow_depths(front).max())
