"""Quadrant, clock and distance, on projections of a breast whose geometry is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.loading.images import DisplayedMammogram
from breastcad.mammography.prepare.loading.orientation import Orientation
from breastcad.mammography.prepare.nipple import find_nipple
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.held_out import PooledScores
from breastcad.mammography.study.location import locate
from harness.synthetic import random_study

PIXEL_MM, RADIUS_MM, CENTRE_MM = 0.8, 80, 110
TILTS = {"CC": 0.0, "MLO": np.radians(20)}


def on_breast(angle, behind_mm=0.0, above_mm=0.0):
    """The x and y in mm of a place from the point of the skin that lies `angle` downwards."""
    forward, up = np.array([[np.cos(angle), np.sin(angle)], [np.sin(angle), -np.cos(angle)]])
    return np.array([0, CENTRE_MM]) + (RADIUS_MM - behind_mm) * forward + above_mm * up


def half_disc(nipple_angle=None):
    """A breast with its chest wall on the left, and perhaps a nipple in profile."""
    places = np.stack(np.meshgrid(np.arange(150), np.arange(275)), axis=-1) * PIXEL_MM
    inside = np.linalg.norm(places - (0, CENTRE_MM), axis=-1) < RADIUS_MM
    if nipple_angle is not None:
        inside |= np.linalg.norm(places - on_breast(nipple_angle, -1), axis=-1) < 5
    return (150 * inside).astype(np.uint8)


def seen_in(view, side, hour, mirrored, orientation):
    """The row of a mass that lies 40 mm behind the nipple and 30 mm from its line."""
    # The patient's left, her front and her head. Someone who faces her has her left on the right.
    place = 30 * np.array([np.sin(hour * np.pi / 6), 0, np.cos(hour * np.pi / 6)])
    outward = np.array([1 if side == "L" else -1, 0, 0])
    # For an MLO view the detector's outer edge swings up towards the axilla.
    swing = Rotation.from_euler("y", 0 if view == "CC" else -50 * outward[0], degrees=True)
    upright = half_disc(TILTS[view])
    column, row = (on_breast(TILTS[view], 40, place @ swing.apply(outward)) / PIXEL_MM).round()
    upright[int(row), int(column)] = 255
    pixels = orientation.delivered(upright[:, ::-1] if mirrored else upright)
    image = DisplayedMammogram(np.ascontiguousarray(pixels), PIXEL_MM, orientation=orientation)
    breast = find_breast(image, PIXEL_MM, view == "MLO")
    centre = np.argwhere(breast.pixels == breast.pixels.max())[0, ::-1] * PIXEL_MM
    behind, above = find_nipple(breast, view == "MLO").offsets(centre)
    keys = {"patient": "w", "laterality": side, "view": view, "mass": hour}
    return keys | {"behind_nipple_mm": behind, "above_nipple_mm": above}


@pytest.mark.parametrize("side", "LR")
@pytest.mark.parametrize(
    ("mirrored", "orientation"),
    [(False, Orientation()), (True, Orientation()), (True, Orientation(True, True))],
)
def test_every_hour_is_told_from_both_views(side, mirrored, orientation):
    rows = [
        seen_in(view, side, hour, mirrored, orientation) for hour in range(1, 13) for view in TILTS
    ]
    found = pd.DataFrame(rows)
    located = locate(found).set_index(found["mass"])
    assert located["clock"].tolist() == found["mass"].tolist()
    first, second = ("outer", "inner") if side == "L" else ("inner", "outer")
    expected = [f"upper {first}", f"lower {first}", f"lower {second}", f"upper {second}"]
    for hours, quadrant in zip([[1, 2], [4, 5], [7, 8], [10, 11]], expected, strict=True):
        assert set(located.loc[hours, "quadrant"]) == {quadrant}
    in_views = np.hypot(40, [0, 30 * np.sin(np.radians(50))])
    assert located.loc[12, "from_nipple_mm"].tolist() == pytest.approx([in_views.mean()] * 2, abs=2)


def test_the_findings_of_a_study_have_their_place():
    study = random_study(patients=2, regions=1, masses=1)
    images = study.images.assign(patient="w", laterality="R", view=["CC", "MLO"])
    regions = study.regions["subtraction"].assign(above_nipple_mm=[30.0, 40.0])
    scores = PooledScores(np.array([0.9, 0.8]), np.array([True, True]))
    study = replace(study, images=images, regions={"subtraction": regions})
    found = PairEvaluation.of(study, "subtraction", scores, scores).findings
    place = found[["quadrant", "clock", "from_nipple_mm"]].to_numpy().tolist()
    assert place == [["upper outer", 10, round((50 + 40 * np.sqrt(2)) / 2)]] * 2


def test_one_view_gives_a_distance_and_no_quadrant():
    rows = [
        seen_in("CC", "L", 3, False, Orientation()),
        seen_in("MLO", "L", 9, False, Orientation()),
    ]
    located = locate(pd.DataFrame(rows))
    assert (located["quadrant"].tolist(), located["clock"].count()) == (["", ""], 0)
    assert located["from_nipple_mm"][0] == pytest.approx(50, abs=2)


@pytest.mark.parametrize("degrees", [-18, -7, 0, 12, 18, None])
def test_a_nipple_is_found_off_the_tip_and_the_tip_serves_without_one(degrees):
    angle = None if degrees is None else np.radians(degrees)
    breast = find_breast(DisplayedMammogram(half_disc(angle), PIXEL_MM), PIXEL_MM, oblique=False)
    assert find_nipple(breast, False).point == pytest.approx(on_breast(angle or 0), abs=2.5)
