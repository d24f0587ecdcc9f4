import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from breastcad.mammography.index.manifest import CircleMark
from breastcad.mammography.prepare.outcome import FEATURE_FILES, OUTCOME, REGION_COLUMNS, Outcome
from breastcad.settings.subtraction import Subtraction
from harness.real_pairs import (
    PHANTOM_MM,
    Visits,
    phantom,
    read_grey,
    read_rows,
    region_on,
)
from harness.support import ROOT

MM = PHANTOM_MM
QUICK = Subtraction(pixel_mm=MM)


def circles(masses):
    return [CircleMark(label=mass.label, x=mass.x, y=mass.y, radius=mass.radius) for mass in masses]


def outcome(results):
    return Outcome.read(results / OUTCOME)


@pytest.mark.parametrize("laterality", ["L", "R"])
def test_every_file_is_in_the_geometry_of_the_delivered_images(tmp_path, laterality):
    visits, (mass,) = phantom("new", laterality=laterality)
    results = visits.run(tmp_path, marks=circles([mass]), was_read=True)
    x, y = round(mass.x), round(mass.y)
    first, *others = read_rows(results / "features.csv")
    assert np.hypot(float(first["x"]) - mass.x, float(first["y"]) - mass.y) * MM < 1.5
    assert float(first["diameter_mm"]) == pytest.approx(16, rel=0.2)
    assert (first["mark"], first["label"], others[-1]["label"]) == ("0", "benign", "normal")
    assert read_grey(results / "regions.png")[y, x] == 1
    polygon = np.float32(json.loads((results / "outlines.json").read_text())["1"])
    assert cv2.pointPolygonTest(polygon, (mass.x, mass.y), measureDist=True) > mass.radius / 2

    subtraction = read_grey(results / "subtraction.png")
    assert subtraction[y, x] > 128 + 30
    assert np.median(subtraction[visits.recent > 60]) == pytest.approx(128, abs=2)
    assert visits.errors(results).mean() * MM < 1
    points = np.rint(visits.landmarks[:, :2]).astype(int)
    there = np.rint(visits.in_prior(results, points)).astype(int)
    registered = read_grey(results / "registered_prior.png")[*points.T[::-1]]
    assert np.median(abs(registered.astype(int) - visits.prior[*there.T[::-1]])) <= 2

    (mark,) = outcome(results).marks
    assert mark.contrast_after > 2 * mark.contrast_before > 2
    assert not outcome(results).flags


@pytest.mark.parametrize("change", ["new", "grown", "stable"])
def test_a_mass_is_found_first_and_its_change_is_told(tmp_path, change):
    visits, (mass,) = phantom(change, seed=1)
    region = region_on(visits, visits.run(tmp_path, QUICK), (mass.x, mass.y), 16)
    assert (region["region"], region["change"], region["label"]) == ("1", change, "")
    assert (region["prior_diameter_mm"] == "") == (change == "new")
    if change == "stable":
        assert float(region["prior_diameter_mm"]) == pytest.approx(16, rel=0.2)


def test_labels_tape_and_the_edge_of_the_film_hold_no_region(tmp_path):
    visits, _ = phantom(laterality="L")
    film = np.pad(visits.recent, [(0, 0), (40, 60)])
    clutter = np.zeros_like(film)
    tip = np.flatnonzero(film[len(film) // 2] > 20)[-1]
    clutter[180:240, tip + 8 : tip + 48] = clutter[:10, 40:] = clutter[:, -8:] = 255
    clutter[:, 40:44] = 255
    cv2.putText(clutter, "L MLO", (tip - 20, 60), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 3)
    results = replace(visits, recent=np.maximum(film, clutter)).run(tmp_path, QUICK)
    rows = read_rows(results / "features.csv")
    x, y = np.rint([[float(row[axis]) for row in rows] for axis in "xy"]).astype(int)
    assert len(rows) > 10
    assert not clutter[y, x].any()
    assert (film[y, x] > 10).all()


def test_the_other_breast_is_recorded_and_tells_no_change(tmp_path):
    visits, _ = phantom()
    mixed = replace(visits, prior=phantom(seed=5)[0].prior)
    results = mixed.run(tmp_path, QUICK, prior_kind="other_breast")
    assert (outcome(results).prior_kind, outcome(results).flags) == ("other_breast", [])
    assert {row["change"] for row in read_rows(results / "features.csv")} == {""}


def test_a_damaged_other_breast_is_done_without_but_a_copy_is_refused(tmp_path):
    visits, _ = phantom()
    blank, copy = (
        outcome(replace(visits, prior=prior).run(tmp_path, QUICK, prior_kind="other_breast"))
        for prior in (0 * visits.prior, visits.recent)
    )
    assert (blank.reason, blank.prior_kind) == (None, "none")
    assert blank.regions == outcome(replace(visits, prior=None).run(tmp_path, QUICK)).regions > 0
    assert "prior.pgm is blank" in blank.flags[-1]
    assert "same image" in copy.reason


def test_a_lone_image_is_searched_and_leaves_no_earlier_file(tmp_path):
    visits, (mass,) = phantom("new")
    visits.run(tmp_path, QUICK)
    results = replace(visits, prior=None).run(tmp_path, QUICK)
    assert region_on(visits, results, (mass.x, mass.y), 16)["region"] == "1"
    assert outcome(results).prior_kind == "none"
    assert not (results / "transform.h5").exists()


@pytest.mark.parametrize(
    ("pixel_mm", "reason"),
    [(2.0, "makes the breast 841 mm long"), (0.02, "makes the breast 8 mm long")],
)
def test_a_wrong_pixel_size_makes_the_pair_unusable(tmp_path, pixel_mm, reason):
    results = replace(phantom()[0], prior_pixel_mm=pixel_mm).run(tmp_path, QUICK)
    assert outcome(results).reason.startswith("prior.pgm")
    assert reason in outcome(results).reason
    assert read_rows(results / "features.csv") == []


@pytest.mark.parametrize("seed", range(6))
def test_pictures_of_no_breast_give_finite_features_or_a_reason(tmp_path, seed):
    random = np.random.default_rng(seed)
    shapes = random.integers(1, 12, (2, 2))
    recent, prior = (
        np.kron(random.integers(0, 3, shape) * 120, np.ones((16, 16))).astype(np.uint8)
        for shape in shapes
    )
    results = Visits(recent, prior, MM, MM).run(tmp_path, QUICK)
    rows = read_rows(results / "features.csv")
    assert len(rows) == outcome(results).regions
    assert np.isfinite(
        [float(v) for row in rows for v in list(row.values())[len(REGION_COLUMNS) :]]
    ).all()


def test_the_papers_settings_give_96_features_by_each_method(tmp_path):
    preset = yaml.safe_load((ROOT / "config/paper.yaml").read_text())
    visits, masses = phantom("new", seed=2)
    settings = Subtraction(**preset["mammography"]["subtraction"])
    results = visits.run(tmp_path, settings, marks=circles(masses), was_read=True)
    tables = {method: read_rows(results / name) for method, name in FEATURE_FILES.items()}
    for rows in tables.values():
        assert len(rows[0]) == len(REGION_COLUMNS) + 96
        assert "benign" in {row["label"] for row in rows}
    alone, change = (
        next(row for row in tables[method] if row["mark"])
        for method in ("recent_only", "temporal_analysis")
    )
    assert (change["x"], change["y"], float(change["area"])) == (alone["x"], alone["y"], 0)
    assert 0 < float(change["average_intensity"]) < float(alone["average_intensity"])
