"""What the panes show: a mammogram's own pixels, true lengths, the usual hanging, and slices."""

import io
from math import nan

import cv2
import numpy as np
import pytest
from PIL import Image

from breastcad.cohort.paths import MammographyPaths, ReportPaths
from breastcad.io.files import File
from breastcad.mammography.index.manifest import ImageSource, IndexedPair, Pair
from breastcad.mammography.prepare.job import subtract_pair
from breastcad.mammography.report.views import TERMS, PairView
from breastcad.report.review.patient import PatientPages, PatientRows
from breastcad.report.views import location_words
from breastcad.settings.subtraction import Subtraction
from harness.exams import STUDIES, Exam, Found, write_report
from harness.seeing import drag, on_screen, open_patient, pane, type_keys

PIXEL_MM, SHAPE, SPOT = 0.1, (1500, 1100), (400, 700)
"""The spot is a white disc of 10 mm, at this x and y."""


def breast():
    """A half disc of smooth tissue with fine noise, whose chest wall is at the left."""
    rng, (rows, columns) = np.random.default_rng(0), np.indices(SHAPE)
    tissue = 120 + cv2.resize(rng.normal(0, 15, (30, 22)), SHAPE[::-1], interpolation=2)
    image = (tissue + rng.normal(0, 6, SHAPE)) * (np.hypot(rows - 750, columns / 1.2) < 680)
    return cv2.circle(image.clip(0, 200).astype(np.uint8), SPOT, 50, 255, -1)


@pytest.fixture(scope="module")
def woman(tmp_path_factory):
    """The page of a right breast that came mirrored. Its prior did not, and has half the size."""
    folder = tmp_path_factory.mktemp("woman")
    prior = cv2.resize(breast()[:, ::-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    sources = {}
    for name, image, pixel_mm in ("recent", breast(), PIXEL_MM), ("prior", prior, 2 * PIXEL_MM):
        cv2.imwrite(folder / f"{name}.png", image)
        sources[name] = ImageSource(
            file=File.at(folder / f"{name}.png"), name=name, pixel_mm=pixel_mm
        )
    pair = Pair(patient="A", laterality="R", view="CC", prior_kind="earlier_visit", **sources)
    paths, case = MammographyPaths(folder / "results"), IndexedPair.of(pair)
    assert not subtract_pair(pair, Subtraction(pixel_mm=0.4), paths.record(pair.name).parent).reason
    pages = PatientPages(ReportPaths(folder), "mammography", TERMS)
    pages.write(
        [PatientRows("A", [case], [], [], [], 0.5)], lambda _: [PairView(paths, case)], None
    )
    (folder / "report.html").write_text('<p id="mammography">')
    return pages.paths.patient_page("mammography", "A")


def screen(figure):
    return np.asarray(Image.open(io.BytesIO(figure.screenshot())).convert("L"))


def disc(figure):
    """The x, y and diameter of the white disc in a pane, in pixels of the screen."""
    white = cv2.morphologyEx((screen(figure) > 235).view(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9)))
    rows, columns = np.nonzero(white)
    return columns.mean(), rows.mean(), 2 * np.sqrt(len(rows) / np.pi)


def test_a_mammogram_zooms_to_exactly_its_own_pixels(woman, visit):
    page = visit(woman)
    type_keys(page, "x")
    figure = pane(page, "Recent")
    assert figure.locator(".scale").inner_text() == "10 mm · 100 %"
    shown, hung = screen(figure)[100:400, 300:700], breast()[:, ::-1]
    _, _, (left, top), _ = cv2.minMaxLoc(cv2.matchTemplate(hung, shown, cv2.TM_SQDIFF))
    assert np.array_equal(shown, hung[top : top + 300, left : left + 400])


def test_prior_and_recent_stand_at_one_scale_which_the_bar_and_the_caliper_give(woman, visit):
    page = visit(woman)
    type_keys(page, "p")
    prior, recent = pane(page, "· Prior"), pane(page, "Recent")
    assert prior.bounding_box()["x"] < recent.bounding_box()["x"]
    assert disc(prior) == pytest.approx(disc(recent), abs=3)
    bar = recent.locator(".scale")
    screen_px_per_mm = bar.bounding_box()["width"] / float(bar.inner_text().split()[0])
    assert disc(recent)[2] / screen_px_per_mm == pytest.approx(10, abs=0.6)
    # Her right breast's chest wall is at the pane's right edge, 40 mm from the disc.
    from_wall = recent.bounding_box()["width"] - disc(recent)[0]
    assert from_wall / screen_px_per_mm == pytest.approx(40, abs=0.6)
    type_keys(page, "c")
    drag(recent, (100, 300), (400, 700))
    assert recent.locator("text.caliper").text_content() == "50.0 mm"


def test_a_close_prior_is_centred_on_the_tissue_that_the_registration_matches(woman, visit):
    page = visit(woman)
    type_keys(page, "p x")
    # From the left half of the image to the right, the match moves from 0 to 40 pixels lower.
    page.evaluate("viewer.hung[0].layer.shifts = [[[0, 0], [0, 40]]]; viewer.draw()")
    middle = SHAPE[1] / 2, SHAPE[0] / 2
    prior, recent = (on_screen(pane(page, name), middle) for name in ("· Prior", "Recent"))
    centre_x = page.evaluate("viewer.hung[0].camera.centre[0]")
    assert recent[1] - prior[1] == pytest.approx(40 * (2 * centre_x / SHAPE[1] - 0.5), abs=0.5)


def test_a_mark_on_a_mirrored_image_is_saved_in_the_files_own_pixels(woman, visit):
    page = visit(woman)
    type_keys(page, "d")
    figure = pane(page, "Recent")
    (x, y, diameter), frame = disc(figure), figure.bounding_box()
    page.mouse.move(frame["x"] + x + 0.5, frame["y"] + y + 0.5)
    page.mouse.down()
    page.mouse.move(frame["x"] + x + 0.5, frame["y"] + y + 0.5 + diameter / 2)
    page.mouse.up()
    at = page.evaluate("reading.marks[0].view.at")
    assert at == pytest.approx({"x": SPOT[0], "y": SPOT[1], "radius": 50}, abs=3)


def test_four_views_hang_with_the_right_breast_on_the_left(tmp_path, visit):
    page = visit(write_report(tmp_path, [Exam("A", [Found("Left CC", (30, 30, 8))])]))
    open_patient(page, "A")
    hung = []
    for key in ("Shift", "v", "j"):
        type_keys(page, key)
        hung.append([text.split(" · ")[0] for text in page.locator("figcaption").all_inner_texts()])
    assert hung == [
        ["Right MLO", "Left MLO", "Right CC", "Left CC"],
        ["Right CC", "Left CC"],
        ["Left CC", "Left MLO"],
    ]


def test_each_scan_has_its_own_list_and_a_click_on_its_projection_finds_a_slice(tmp_path, visit):
    findings = [Found(title, (5, 9, 5, 9, 8, 9), "finding") for title in reversed(STUDIES)]
    page = visit(write_report(tmp_path, [Exam("A", findings, tuple(STUDIES))]))
    open_patient(page, "A")
    for section, title in zip(page.locator("#cards section").all(), STUDIES, strict=True):
        assert section.locator("h2").inner_text() == title
        assert section.locator(".view").get_attribute("id")[:6] == f"scan-{title[-1]}"
    projection = pane(page, "Projection")
    for number in (4, 17):  # Scan 2 counts its slices from the head.
        page.mouse.click(*on_screen(projection, (30, 80)))
        assert f"Slice {number}" in pane(page, "Axial").inner_text()
        type_keys(page, "v")
    type_keys(page, "d")
    drag(projection, (30, 80), (50, 100))
    assert "projection has no depth" in page.get_by_role("status").inner_text()


@pytest.mark.parametrize(
    ("place", "words"),
    [
        (("upper outer", 2, 44.6), ", upper outer quadrant, 2 o'clock, 45 mm from the nipple"),
        (("retroareolar", nan, 8), ", retroareolar, 8 mm from the nipple"),
        (("", nan, nan), ""),
    ],
)
def test_a_place_is_worded_as_in_a_report(place, words):
    assert location_words("Left breast", *place) == f"Left breast{words}"
