"""The pixels check the headers: polarity, orientation, and whether an image is a mammogram."""

import json
import re

import cv2
import numpy as np
import pydicom
import pytest

from breastcad.cohort.paths import MammographyPaths
from breastcad.dicom.sources import Uids
from breastcad.errors import UnusableError
from breastcad.io.result_tables import write_frame
from breastcad.mammography.index.manifest import CircleMark, Pair, ViewKey
from breastcad.mammography.prepare.cohort import write_cohort
from breastcad.mammography.prepare.job import subtract_pair
from breastcad.mammography.prepare.loading.appearance import Appearance
from breastcad.mammography.prepare.loading.checks import examine
from breastcad.mammography.prepare.loading.images import read_mammogram, read_pair
from breastcad.mammography.prepare.loading.orientation import Orientation
from breastcad.mammography.report.dicom_results import write_dicom_results
from breastcad.mammography.study.dataset import RegionDataset
from breastcad.mammography.study.findings import PairEvaluation
from breastcad.mammography.study.held_out import PooledScores
from breastcad.phantoms.mammography_breast import PhantomBreast, PhantomLesion, draw_visits
from breastcad.phantoms.mammography_files import VENDORS, mammogram, save
from breastcad.settings.subtraction import Subtraction
from harness import sources
from tests.dicom.judges import items
from tests.mammography.archives import PRIOR, RECENT, Archive, altered, rows, source, synthetic

MM = 0.8
UNCHANGED = (lambda image: image, {})


@pytest.fixture(scope="module")
def drawn():
    breast, lesions = PhantomBreast(99.7, 72.3, 0.3), [PhantomLesion("benign", "new", 16, 0.5)]
    return {
        view: draw_visits(breast, lesions, "L", view, (MM, MM), np.random.default_rng(0))
        for view in ("CC", "MLO")
    }


def process(folder, visits, view, recent=UNCHANGED, prior=UNCHANGED):
    """The outcome and the first region, with each image altered by a function and some tags."""
    key, sources = ViewKey("w", "L", view), []
    for image, day, (change, tags) in zip(
        visits[:2], (RECENT, PRIOR), (recent, prior), strict=True
    ):
        header = mammogram(np.ascontiguousarray(change(image)), MM, key, day, VENDORS[0])
        sources.append(source(save(altered(header, **tags), folder / f"{day}.dcm")))
    centre = np.zeros(visits[0].shape)
    centre[round(visits.masses[0].y), round(visits.masses[0].x)] = 1
    y, x = np.argwhere(recent[0](centre))[0]
    marks = [CircleMark(label="benign", x=x, y=y, radius=visits.masses[0].radius)]
    pair = Pair(
        **key._asdict(),
        recent=sources[0],
        prior=sources[1],
        prior_kind="earlier_visit",
        was_read=True,
        marks=marks,
    )
    outcome = subtract_pair(pair, Subtraction(pixel_mm=MM), folder / "pair")
    return outcome, rows(folder / "pair/features.csv")[0]


@pytest.fixture(scope="module")
def clean(drawn, tmp_path_factory):
    return {view: process(tmp_path_factory.mktemp(view), drawn[view], view) for view in drawn}


def turned(change, *directions):
    return change, {"PatientOrientation": list(directions)}


@pytest.mark.parametrize(
    ("view", "recent", "prior", "warning"),
    [
        ("MLO", UNCHANGED, turned(np.flipud, "A", "HL"), ""),
        ("MLO", turned(lambda image: np.rot90(image, 2), "P", "HL"), UNCHANGED, ""),
        ("MLO", turned(np.rot90, "FR", "P"), turned(np.transpose, "FR", "A"), ""),
        ("CC", turned(np.flipud, "A", "L"), UNCHANGED, ""),
        ("MLO", turned(UNCHANGED[0], "FR", "P"), UNCHANGED, "its pixels are upright"),
        ("MLO", (np.rot90, {"PatientOrientation": None}), UNCHANGED, "is rotated"),
        ("CC", UNCHANGED, (np.flipud, {}), "turned upside down"),
        ("CC", (UNCHANGED[0], {"PresentationLUTShape": "INVERSE"}), UNCHANGED, "is a negative"),
        ("CC", UNCHANGED, (lambda image: 1 - image, {}), "is a negative"),
    ],
)
def test_a_turned_or_inverted_image_gives_the_same(
    drawn, clean, tmp_path, view, recent, prior, warning
):
    outcome, region = process(tmp_path, drawn[view], view, recent, prior)
    expected, expected_region = clean[view]
    assert outcome.quality == pytest.approx(expected.quality, abs=0.02)
    assert (region["mark"], region["change"]) == (expected_region["mark"], "new") == ("0", "new")
    assert outcome.marks[0].contrast_after == pytest.approx(
        expected.marks[0].contrast_after, rel=0.1
    )
    assert [warning in flag for flag in outcome.flags] == ([True] if warning else [])
    x, y, number = round(float(region["x"])), round(float(region["y"])), region["region"]
    assert cv2.imread(tmp_path / "pair/regions.png", cv2.IMREAD_UNCHANGED)[y, x] == int(number)
    outline = np.float32(json.loads((tmp_path / "pair/outlines.json").read_text())[number])
    assert cv2.pointPolygonTest(outline, (x, y), measureDist=False) > 0


def test_a_warning_reaches_the_cases_and_the_dicom_report(drawn, tmp_path):
    archive, paths = Archive(tmp_path), MammographyPaths(tmp_path / "results/mammography")
    header = mammogram(1 - drawn["CC"][0], MM, ViewKey("w", "L", "CC"), RECENT, VENDORS[0])
    save(synthetic(header), archive.images / "a.dcm")
    archive.index()
    subtract_pair(archive.pairs["w_L_CC"], Subtraction(pixel_mm=MM), paths.prepared / "w_L_CC")
    write_cohort(paths, {})
    study = RegionDataset.read(paths, ["subtraction"], unread=True)
    count = len(study.regions["subtraction"])
    scores = PooledScores(np.linspace(1, 0, count), np.arange(count) == 0)
    evaluation = PairEvaluation.of(study, "subtraction", scores, scores)
    assert "a.dcm is a negative" in evaluation.by_image()["warnings"][0]
    write_frame(paths.predicted.findings, evaluation.findings)
    write_dicom_results(paths, tmp_path / "dicom", [], Uids())
    report = pydicom.dcmread(tmp_path / "dicom/w_report-1.dcm")
    assert "L CC: a.dcm is a negative" in next(items(report, "Comment")).TextValue


def ellipses(*shapes):
    image = np.zeros((512, 512), np.float32)
    for x, y, across, down, grey in shapes:
        cv2.ellipse(image, (x, y), (across, down), 0, 0, 360, grey, cv2.FILLED)
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(size=image.shape), (0, 0), 3)
    return (cv2.GaussianBlur(image, (0, 0), 4) * (1 + texture)).clip(0, 1)


CHEST = ellipses((256, 330, 240, 320, 0.8), (150, 250, 75, 150, 0.25), (362, 250, 75, 150, 0.25))
AXIAL = ellipses(
    (256, 390, 230, 120, 0.6),
    (140, 220, 80, 150, 0.5),
    (372, 220, 80, 150, 0.5),
    (256, 410, 180, 80, 0.1),
)


@pytest.mark.parametrize("image", [CHEST, 1 - CHEST, AXIAL], ids=["chest", "negative", "axial"])
def test_another_kind_of_image_is_unusable(tmp_path, image):
    cv2.imwrite(tmp_path / "a.png", np.uint8(255 * image))
    pair = Pair(patient="w", laterality="L", view="CC", recent=source(tmp_path / "a.png", 0.4))
    with pytest.raises(UnusableError, match=r"a\.png does not look like a mammogram"):
        read_pair(pair)


def test_no_real_mammogram_is_refused_or_inverted_and_every_mri_slice_is_refused(data):
    strengths = {name: [] for name in sources.SOURCES}
    for name, values in strengths.items():
        for path, pixels in sources.mammograms(name):
            assert (
                examine(pixels, 250 / max(pixels.shape), Orientation(), path.name).pixels is pixels
            )
            assert Appearance.of(~pixels).is_negative, path
            values.append(sources.strength(pixels))
    others = [sources.strength(pixels) for pixels in sources.mri_slices()]
    assert len(others) > 30
    assert min(others) > 1
    assert sources.refused_when_left_out(strengths, others) == dict.fromkeys(strengths, 0)


def told(folder, image, pixel_mm):
    """The exclusion, or the warnings, of an image from 0 to 1."""
    cv2.imwrite(folder / "a.png", np.uint16(65535 * image))
    pair = Pair(patient="w", laterality="L", view="MLO", recent=source(folder / "a.png", pixel_mm))
    try:
        return " ".join(read_pair(pair)[0].warnings)
    except UnusableError as error:
        return f"Excluded: {error}"


def with_implant(image):
    """A white half ellipse at the chest wall."""
    wall = np.flatnonzero(image.any(axis=0))[-1]
    return cv2.ellipse(image.copy(), (int(wall), 560), (170, 260), 0, 0, 360, 1, cv2.FILLED)


@pytest.mark.parametrize(
    ("change", "pixel_mm", "pattern"),
    [
        (UNCHANGED[0], 0.2, "^$"),
        (with_implant, 0.2, "^$"),
        (UNCHANGED[0], 0.05, r"Excluded.* 0\.05 mm, which makes the breast [45]\d mm long"),
        (UNCHANGED[0], 0.07, r"^a\.png .* makes the breast [67]\d mm long\. That is unusual"),
        (UNCHANGED[0], 0.5, r"Excluded.* makes the breast [45]\d\d mm long"),
        (
            lambda a: np.exp(-2.6 * (a / 0.2 - 0.2).clip(0, 1) - 1.2 * a),
            0.2,
            "Excluded.* raw counts",
        ),
        (lambda a: cv2.equalizeHist(np.uint8(255 * a)) / 255, 0.2, "histogram-equalised"),
        (lambda a: (a > 0.06) * (0.4 + a / 30), 0.2, "almost no contrast"),
        (lambda a: a > 0.5, 0.2, "Excluded.* it is a mask"),
        (lambda a: a[:550], 0.2, "shows only part of the breast"),
    ],
)
def test_a_real_film_with_a_wrong_size_or_grey_scale(tmp_path, data, change, pixel_mm, pattern):
    film = cv2.imread(data / "mias/images/mdb202.png", cv2.IMREAD_GRAYSCALE) / 255
    assert re.search(pattern, told(tmp_path, change(film), pixel_mm))


def test_a_pixel_size_that_cannot_be_gives_way_to_one_that_can(tmp_path, drawn):
    def read(in_table, **tags):
        header = mammogram(drawn["CC"][0], MM, ViewKey("w", "L", "CC"), RECENT, VENDORS[0])
        return read_mammogram(source(save(altered(header, **tags), tmp_path / "a.dcm"), in_table))

    small = [0.07, 0.07]
    assert read(None, PixelSpacing=small).pixel_mm == MM
    assert read(0.7, PixelSpacing=small, ImagerPixelSpacing=small).pixel_mm == 0.7
    assert read(0.7).pixel_mm == MM
