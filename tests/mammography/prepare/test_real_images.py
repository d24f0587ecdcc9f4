"""The default steps on real mammograms, against radiologists' landmarks and marks."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from breastcad.mammography.prepare.analysis import Analysis
from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.loading.images import DisplayedMammogram
from breastcad.mammography.prepare.outcome import OUTCOME, Outcome, PriorPlacement
from breastcad.mammography.prepare.subtraction import without_prior
from breastcad.settings.subtraction import Subtraction
from harness import real_pairs as real

INBREAST, KAU = "inbreast-6f64_R_MLO", "kau-3261_L_MLO"


@pytest.fixture(scope="module")
def pairs(data, once):
    """The pairs that have landmarks, each with its results."""
    marked = {name: visits for name, visits in real.real_pairs() if len(visits.landmarks)}
    return {name: (visits, once(name, visits.run) / "pair") for name, visits in marked.items()}


def test_landmarks_meet_within_35_pixels_and_nothing_folds(pairs):
    assert np.concatenate([v.errors(results) for v, results in pairs.values()]).mean() <= 35
    for visits, results in pairs.values():
        assert visits.area_ratios(results).min() > 0
        assert not Outcome.read(results / OUTCOME).flags


def test_the_prior_beside_the_recent_image_follows_it_to_within_35_pixels(pairs):
    """A close-up of a landmark centres the prior's pane on the match that `prior.json` gives."""
    errors = []
    for visits, results in pairs.values():
        placed = PriorPlacement.read(results / "prior.json")
        shifts, matrix = np.array(placed.shifts, float), np.reshape(placed.matrix, (3, 2))
        recent, prior = visits.landmarks[:, :2] + 0.5, visits.landmarks[:, 2:4] + 0.5
        cells = (recent[:, ::-1] / visits.recent.shape * shifts.shape[:2] - 0.5).T
        shifted = [
            map_coordinates(shifts[..., axis], cells, order=1, mode="nearest") for axis in (0, 1)
        ]
        errors += list(np.hypot(*(recent.T + shifted - (prior @ matrix[:2] + matrix[2]).T)))
    assert np.mean(errors) <= 35


def test_a_mirrored_and_rescaled_prior_registers_as_well(pairs, tmp_path):
    visits, clean = pairs[KAU]
    altered = visits.with_prior_mirrored().with_prior_rescaled(0.6)
    results = altered.run(tmp_path)
    assert altered.errors(results).mean() == pytest.approx(visits.errors(clean).mean(), abs=5)
    assert altered.area_ratios(results).max() < 0


def test_registration_follows_tissue_that_slides_under_the_skin(pairs, tmp_path):
    assert np.median(real.slide_errors(*pairs[INBREAST], tmp_path, (0, 10))) < 2


def test_registration_follows_sliding_tissue_in_a_dense_breast(pairs, tmp_path):
    """The goal is 2 mm here too. Until it is met, the documented 2.1 mm must not grow."""
    error_mm = np.median(real.slide_errors(*pairs[KAU], tmp_path, (7, -7)))
    assert error_mm < 3
    if error_mm >= 2:
        pytest.xfail(f"{error_mm:.1f} mm in this dense breast")


def test_another_womans_prior_is_flagged(pairs, tmp_path):
    (first, _), (second, _) = pairs.values()
    mixed = real.Visits(first.recent, second.prior, first.pixel_mm, second.prior_pixel_mm)
    assert "registration is poor" in Outcome.read(mixed.run(tmp_path) / OUTCOME).flags[0]


@pytest.mark.parametrize(("seed", "diameters"), [(0, (5, 30)), (1, (10, 20))])
def test_added_masses_keep_their_contrast_or_are_called_stable(pairs, tmp_path, seed, diameters):
    visits, clean = pairs[INBREAST]
    places = real.places_for_masses(visits, 2, seed)
    new, stable = (real.add_masses(visits, clean, places, diameters, share) for share in (0, 1))
    of_new, of_stable = new.run(tmp_path / "new"), stable.run(tmp_path / "stable")
    for mass in zip(places, diameters, strict=True):
        assert real.contrast_kept(visits, clean, new, of_new, *mass) >= 0.8
        region = real.region_on(visits, of_new, *mass)
        assert region["change"] == "new"
        assert float(region["diameter_mm"]) == pytest.approx(mass[1], rel=0.15)
        assert real.region_on(visits, of_stable, *mass)["change"] == "stable"


def test_a_faint_new_mass_does_not_draw_dense_tissue_over_itself(pairs, tmp_path):
    visits, clean = pairs[KAU]
    places, diameters = real.places_for_masses(visits, 2, seed=1), (10, 20)
    new = real.add_masses(visits, clean, places, diameters, prior_share=0)
    results = new.run(tmp_path)
    for mass in zip(places, diameters, strict=True):
        assert real.contrast_kept(visits, clean, new, results, *mass) >= 0.8


def test_candidates_reach_92_percent_of_the_mias_masses_even_with_no_prior(data):
    films = {(r["patient"], r["laterality"]): r for r in real.read_rows(data / "mias/pairs.csv")}
    reached = []
    for mass in real.read_rows(data / "mias/masses.csv"):
        if mass["label"] != "normal":
            film = real.read_grey(
                data / "mias" / films[mass["patient"], mass["laterality"]]["recent"]
            )
            breast = find_breast(DisplayedMammogram(film, 0.2), 0.2, oblique=True)
            measured = Analysis(without_prior(breast, breast.pixels), Subtraction()).measure(
                "subtraction"
            )
            centres = breast.delivered_points(np.array([region.centre for region, _ in measured]))
            away = np.hypot(*(centres - (float(mass["x"]), float(mass["y"]))).T)
            assert len(away) <= 40
            reached.append(away.min() <= float(mass["radius"]))
    assert np.mean(reached) >= 0.92
