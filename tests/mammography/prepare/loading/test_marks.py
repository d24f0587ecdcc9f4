import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom.sr.codedict import codes
from scipy.ndimage import gaussian_filter
from skimage.draw import disk, ellipse

from breastcad.dicom.outlines import describe_segment, segmentation
from breastcad.dicom.sources import Uids
from breastcad.errors import UnusableError
from breastcad.mammography.index.manifest import BoxMark, CircleMark, MaskMark, OutlineMark, Pair
from breastcad.mammography.prepare.loading.marks import read_marks
from breastcad.phantoms.mammography_files import save
from tests.mammography.archives import Archive, film, source, table

SHAPE = (400, 300)


def marks_of(*drawn, shape=SHAPE):
    pair = Pair(patient="w", laterality="L", view="CC", recent=source("recent.png"), marks=drawn)
    return read_marks(pair, shape)


def mask_file(path, pixels, **options):
    Image.fromarray(pixels).save(path, **options)
    return MaskMark(label="suspicious", source=source(path))


def blobs(*centres):
    pixels = np.zeros(SHAPE, np.uint8)
    for row, column in centres:
        pixels[ellipse(row, column, 16, 25)] = 1
    return pixels


@given(st.integers(0, 299), st.integers(0, 399), st.integers(1, 500))
def test_a_circle_covers_what_scikit_image_draws(x, y, radius):
    (mark,) = marks_of(CircleMark(label="benign", x=x, y=y, radius=radius))
    expected = np.zeros(SHAPE, bool)
    expected[disk((y, x), radius + 1e-6, shape=SHAPE)] = True
    assert np.array_equal(mark.mask(SHAPE), expected)
    assert mark.contains(x, y)
    assert not mark.contains(x + radius + 1, y)
    assert not mark.contains(x, y - radius - 1)


def test_a_circle_off_the_image_is_named():
    with pytest.raises(UnusableError, match=r"x 350, y 20 lies outside recent\.png"):
        marks_of(CircleMark(label="benign", x=350, y=20, radius=5))


@pytest.mark.parametrize(
    ("name", "white"),
    [("m.png", np.uint8(1)), ("m.png", np.uint8(255)), ("m.tif", np.uint16(1)), ("m.jpg", 255)],
)
def test_a_mask_in_any_form_gives_its_mass(tmp_path, name, white):
    (mark,) = marks_of(mask_file(tmp_path / name, blobs((100, 200)) * white))
    assert (mark.x, mark.y) == pytest.approx((200, 100), abs=0.1)
    assert mark.diameter_px == pytest.approx(2 * np.sqrt(16 * 25), rel=0.02)
    assert np.array_equal(mark.mask(SHAPE), blobs((100, 200)))


def test_each_piece_of_a_mask_is_a_mass_but_a_speck_is_not(tmp_path):
    pixels = blobs((100, 200), (300, 60))
    pixels[5, 5] = 1
    marks = marks_of(mask_file(tmp_path / "m.png", pixels))
    assert [(mark.x, mark.y) for mark in marks] == [(200, 100), (60, 300)]


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (blobs((100, 200)).T, "400 pixels wide and 300 high, but recent.png is 300"),
        (blobs(), "empty"),
        (1 - blobs((100, 200)), "not a mask"),
        ((255 * np.linspace(0, 1, 400 * 300) ** 4).astype(np.uint8).reshape(SHAPE), "not a mask"),
    ],
)
def test_a_bad_mask_is_named(tmp_path, pixels, cause):
    with pytest.raises(UnusableError, match=f"m.png is {cause}"):
        marks_of(mask_file(tmp_path / "m.png", pixels))


def test_an_outline_is_scaled_to_the_image_and_never_stretched():
    square = [(10, 20), (30, 20), (30, 40), (10, 40)]
    outline = OutlineMark(label="benign", overlay="o.jpg", shape=(80, 60), points=square)
    (mark,) = marks_of(outline)
    assert (mark.x, mark.y) == (102, 152)
    with pytest.raises(UnusableError, match=r"o\.jpg .* not in proportion"):
        marks_of(outline, shape=(400, 400))


def test_a_box_includes_both_ends_and_stops_at_the_edge(tmp_path):
    archive = Archive(tmp_path)
    archive.add_pair()
    header = "patient,laterality,view,label,xmin,ymin,xmax,ymax"
    archive.index(masses=table(tmp_path / "m.csv", header, "w,L,CC,benign,260,20,310,59.2"))
    (mark,) = read_marks(archive.pairs["w_L_CC"], SHAPE)
    expected = np.zeros(SHAPE, bool)
    expected[20:60, 260:] = True
    assert np.array_equal(mark.mask(SHAPE), expected)
    assert (mark.x, mark.y, mark.diameter_px) == (279.5, 39.5, 40)
    with pytest.raises(UnusableError, match="x 405, y 5 lies outside"):
        marks_of(BoxMark(label="benign", x_min=400, y_min=0, x_max=410, y_max=10))


SQUARES = {
    "breast": np.array([[0, 0], [200, 0], [200, 399], [0, 399]]),
    "Mass A": np.array([[40, 100], [60, 100], [60, 140], [40, 140]]),
}


@pytest.fixture
def segmented(tmp_path):
    """The marks that a segmentation gives on the first of a woman's two visits."""

    def read(names, segment="", view="CC"):
        archive = Archive(tmp_path)
        archive.add("later.dcm", day="20260101")
        save(film(view="MLO", image=np.eye(*SHAPE)), archive.images / "mlo.dcm")
        save(image := film(image=np.eye(*SHAPE)), archive.images / "cc.dcm")
        segments = [
            describe_segment(n, name, codes.SCT.Mass, Uids()) for n, name in enumerate(names, 1)
        ]
        drawn = segmentation(image, [SQUARES[name] for name in names], segments, 0.1, 1, Uids())
        save(drawn, tmp_path / "seg.dcm")
        row = f"w,L,{view},benign,seg.dcm,{segment}"
        header = "patient,laterality,view,label,mask,segment"
        archive.index(masses=table(tmp_path / "m.csv", header, row))
        return read_marks(archive.pairs[f"w_L_{view}"], SHAPE)

    return read


@pytest.mark.parametrize(
    ("names", "segment"), [(["Mass A"], ""), (list(SQUARES), "2"), (list(SQUARES), "mass a")]
)
def test_a_segmentation_marks_the_visit_that_it_was_drawn_on(segmented, names, segment):
    (mark,) = segmented(names, segment)
    assert (mark.x, mark.y, mark.inside.shape) == (50, 120, (41, 21))


@pytest.mark.parametrize(
    ("names", "segment", "view", "message"),
    [
        (list(SQUARES), "", "CC", r"segments 1 \(breast\), 2 \(Mass A\)"),
        (["breast"], "", "CC", "column named segment"),
        (["Mass A"], "3", "CC", "column named segment"),
        (["Mass A"], "", "MLO", "drawn on another image than mlo.dcm"),
    ],
)
def test_a_segmentation_that_may_not_be_the_mass_is_unusable(
    segmented, names, segment, view, message
):
    with pytest.raises(UnusableError, match=message):
        segmented(names, segment, view)


def test_a_mask_that_numbers_its_masses_loses_none(tmp_path):
    rows = 50, 150, 250, 350
    pixels = sum(number * blobs((row, 100)) for number, row in enumerate(rows, start=1))
    marks = marks_of(mask_file(tmp_path / "mask.png", pixels))
    assert sorted(mark.y for mark in marks) == pytest.approx(rows, abs=0.5)


@pytest.mark.parametrize(
    ("name", "greys"),
    [
        ("m.png", np.uint8([255, 50])),
        ("m.png", np.uint8([1, 255])),
        ("m.jpg", np.uint8([255, 50])),
        ("m.png", np.uint8([255, 60, 10, 1])),
        ("m.png", np.uint16([1, 2, 3, 4])),
    ],
)
def test_a_mass_in_a_faint_grey_is_kept(tmp_path, name, greys):
    rows, pixels = [100, 300, 500, 700][: len(greys)], np.zeros((800, 600), greys.dtype)
    for row, grey in zip(rows, greys, strict=True):
        pixels[disk((row, 100), 20)] = grey
    marks = marks_of(mask_file(tmp_path / name, pixels), shape=pixels.shape)
    for mark, row in zip(marks, rows, strict=True):
        assert (mark.x, mark.y, mark.diameter_px) == pytest.approx((100, row, 40), abs=0.5)


def test_a_large_faint_area_is_named(tmp_path):
    pixels = 255 * blobs((100, 200))
    pixels[250:350, 50:150] = 50
    with pytest.raises(UnusableError, match=r"m\.png is not a mask: more than 2% of it is grey"):
        marks_of(mask_file(tmp_path / "m.png", pixels))


@pytest.mark.parametrize(
    ("name", "quality", "blur", "background", "noise"),
    [
        ("m.jpg", 10, 0, 0, 0),
        ("m.jpg", 50, 0, 16, 0),
        ("m.png", 0, 4, 0, 0),
        ("m.png", 0, 0, 16, 0),
        ("m.png", 0, 0, 0, 12),
    ],
)
def test_echoes_soft_edges_and_noise_are_no_mass(tmp_path, name, quality, blur, background, noise):
    pixels = gaussian_filter(200 * blobs((100, 200)), blur) + background
    pixels += np.random.default_rng(0).integers(0, noise + 1, SHAPE, np.uint8)
    (mark,) = marks_of(mask_file(tmp_path / name, pixels, quality=quality))
    assert (mark.x, mark.y) == pytest.approx((200, 100), abs=0.5)
    assert mark.diameter_px == pytest.approx(40, abs=1.5 + blur)
