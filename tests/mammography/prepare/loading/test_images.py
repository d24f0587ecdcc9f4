import struct
import sys
import zlib

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.pixels import apply_voi_lut

from breastcad.errors import InputError, UnusableError
from breastcad.mammography.index.headers import MammogramHeader, describe
from breastcad.mammography.index.manifest import Pair
from breastcad.mammography.prepare.loading.images import read_mammogram, read_pair
from breastcad.phantoms.mammography_files import VENDORS, VendorStyle, save
from harness.support import run
from tests.mammography.archives import RAMP, Archive, altered, film, item, source, synthetic
from tests.mri.index.test_build import encode


@pytest.fixture
def shown(tmp_path):
    """A header's displayed image, from 0 to 1."""

    def show(header):
        pixels = read_mammogram(source(save(header, tmp_path / "film.dcm"))).pixels
        return pixels / np.iinfo(pixels.dtype).max

    return show


@pytest.mark.parametrize("windowed", [True, False])
@pytest.mark.parametrize("inverted", [True, False])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_every_depth_and_polarity_shows_the_same(shown, bits, inverted, windowed):
    window = {} if windowed else {"WindowCenter": None, "WindowWidth": None}
    header = film(vendor=VendorStyle("any", bits, inverted, 1), **window)
    assert shown(header) == pytest.approx(RAMP, abs=1 / 2**bits)


@pytest.mark.parametrize("shape", ["INVERSE", "IDENTITY", None])
def test_monochrome1_is_inverted_exactly_once(shown, shape):
    header = film(vendor=VendorStyle("any", 12, True, 1), PresentationLUTShape=shape)
    assert shown(header) == pytest.approx(RAMP, abs=1e-3)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_the_first_window_is_applied_as_pydicom_applies_it(shown, function):
    header = film(WindowCenter=[1500, 900], WindowWidth=[800, 100], VOILUTFunction=function)
    expected = apply_voi_lut(header.pixel_array, header) / 4095
    assert shown(header) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("representation", ["US", "OW"])
def test_a_lookup_table_is_applied(shown, representation):
    entries = np.rint(1023 * np.linspace(0, 1, 4096) ** 2).astype("<u2")
    lookup = item(LUTDescriptor=[4096, 0, 10])
    data = entries.tolist() if representation == "US" else entries.tobytes()
    lookup.add_new("LUTData", representation, data)
    assert shown(film(VOILUTSequence=[lookup])) == pytest.approx(RAMP**2, abs=1e-3)


@pytest.mark.parametrize("sequence", ["VOILUTSequence", "ModalityLUTSequence"])
@pytest.mark.parametrize(("stated", "used"), [(16, 12), (16, 8), (12, 12), (8, 12), (12, 16)])
def test_a_lookup_table_s_entries_give_its_depth(shown, sequence, stated, used):
    lookup = item(LUTDescriptor=[4096, 0, stated])
    lookup.add_new("LUTData", "OW", np.linspace(0, 2**used - 1, 4096).astype("<u2").tobytes())
    header = film(WindowCenter=None, WindowWidth=None, **{sequence: [lookup]})
    assert shown(header) == pytest.approx(RAMP, abs=5e-3)


@pytest.mark.parametrize("vendor", VENDORS)
def test_without_a_window_the_pixels_give_their_depth(shown, vendor):
    header = film(vendor=vendor, WindowCenter=None, WindowWidth=None, BitsStored=16, HighBit=15)
    assert shown(header) == pytest.approx(RAMP, abs=1e-3)


def test_a_synthetic_image_in_a_tomosynthesis_object_is_paired_and_shows_the_same(shown, tmp_path):
    header, archive = (
        synthetic(film(image=RAMP / 2, WindowCenter=1024, WindowWidth=2048)),
        Archive(tmp_path),
    )
    save(header, archive.images / "a.dcm")
    assert archive.index() == {"w_L_CC": ("a.dcm", "")}
    assert shown(header) == pytest.approx(RAMP, abs=1e-3)


def test_signed_and_rescaled_values_do_not_wrap(shown):
    header = film(RescaleSlope=2, RescaleIntercept=4096, WindowCenter=4096, WindowWidth=8192)
    header.set_pixel_data(np.rint(RAMP * 4095 - 2048).astype(np.int16), "MONOCHROME2", 12)
    assert shown(header) == pytest.approx(RAMP, abs=1e-3)


def test_padding_is_black(shown):
    header = film()
    header.add_new("PixelPaddingValue", "US", 4095)
    header.add_new("PixelPaddingRangeLimit", "US", 4000)
    assert shown(header) == pytest.approx(np.where(header.pixel_array < 4000, RAMP, 0), abs=1e-3)


@pytest.mark.parametrize(
    "syntax",
    [
        *(uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless),
        *(uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian),
    ],
    ids=lambda syntax: syntax.keyword,
)
def test_every_transfer_syntax_is_paired_and_shows_the_same(shown, tmp_path, syntax):
    large = np.tile(RAMP, (5, 5))  # Its pixels are past the size up to which a header is read.
    header, archive = film(image=large), Archive(tmp_path)
    encode(header, syntax, tmp_path)
    save(header, archive.images / "a.dcm")
    assert archive.index() == {"w_L_CC": ("a.dcm", "")}
    assert np.array_equal(shown(header), shown(film(image=large)))


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"PixelSpacing": [0.065, 0.065]}, 0.065),
        ({"PixelSpacing": None}, 0.1),
        ({"PixelSpacing": [0, 0]}, 0.1),
        ({"PixelSpacing": None, "ImagerPixelSpacing": None}, 0.3),
    ],
)
def test_the_header_gives_the_pixel_size_and_the_table_stands_in(tmp_path, tags, expected):
    path = save(film(**tags), tmp_path / "film")
    assert read_mammogram(source(path, pixel_mm=0.3)).pixel_mm == expected


@pytest.mark.parametrize(
    ("name", "unfit"),
    [
        ("MG-Im-GE_Seno_1_ForPresentation.dcm", ""),
        ("MG-Im-GE_Seno_2_ForPresentation.dcm", ""),
        ("MG-Im-GE_Seno_1_ForProcessing.dcm", "a raw image (FOR PROCESSING)"),
        ("MG-Im-GE-SenDS-scaled.dcm", "a raw image (FOR PROCESSING)"),
    ],
)
def test_real_headers(data, shown, name, unfit):
    header = pydicom.dcmread(data / "headers" / name)
    facts = MammogramHeader(**describe(header))
    assert (facts.laterality, facts.view, facts.day) == ("L", "CC", "2013-04-12")
    assert (facts.unfit, facts.special, facts.age) == (unfit, "", None)
    assert facts.pixel_mm == pytest.approx(0.0941, abs=1e-4)

    top = 2**header.BitsStored - 1
    stored = np.rint(RAMP * top).astype("<u2")
    altered(header, Rows=64, Columns=48, PixelData=stored.tobytes())
    expected = 1 - RAMP if unfit else apply_voi_lut(stored, header) / 4095 * (stored > 0)
    assert shown(header) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("grey.png", np.rint(RAMP * 255).astype(np.uint8)),
        ("colour.png", np.rint(np.dstack([RAMP] * 3) * 255).astype(np.uint8)),
        ("twelve-bit.png", np.rint(RAMP * 4095).astype(np.uint16)),
        ("deep.tif", np.rint(RAMP * 65535).astype(np.uint16)),
        ("deep.pgm", np.rint(RAMP * 65535).astype(np.uint16)),
        ("lossy.jpg", np.rint(RAMP * 255).astype(np.uint8)),
    ],
)
def test_pictures_show_the_same(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    read = read_mammogram(source(tmp_path / name, 0.2)).pixels
    assert read / np.iinfo(read.dtype).max == pytest.approx(RAMP, abs=0.015)


FRAME = Image.fromarray(np.rint(RAMP * 255).astype(np.uint8))


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def noisy_picture(path):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(99, 99), dtype="u1")).save(path)
    return path


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("a.dcm", lambda path: save(film(image=0 * RAMP), path), "blank"),
        ("a.dcm", lambda path: halve(save(film(), path)), "cut short"),
        ("a.dcm", lambda path: save(film(PixelData=None), path), "cannot be decoded"),
        ("a.dcm", lambda path: save(film(PixelSpacing=[0.1, 0.2]), path), "square pixel"),
        ("a.dcm", lambda path: save(film(Rows=32, NumberOfFrames=2), path), "single grey"),
        ("a.dcm", lambda path: save(film(VOILUTSequence=[item()]), path), "lookup table"),
        ("a.png", lambda path: halve(noisy_picture(path)), "cannot be decoded"),
        ("a.jpg", lambda path: halve(noisy_picture(path)), "cannot be decoded"),
        ("a.png", noisy_picture, "pixel_mm"),
        (
            "a.tif",
            lambda path: FRAME.save(path, save_all=True, append_images=[FRAME] * 3),
            "frames",
        ),
        ("a.png", lambda path: path.write_text("<html>"), "not a DICOM"),
        ("a.png", lambda path: None, "does not exist"),
    ],
)
def test_a_bad_image_is_unusable_and_named(tmp_path, name, spoil, cause):
    spoil(tmp_path / name)
    with pytest.raises(UnusableError, match=f"{name}.*{cause}"):
        read_mammogram(source(tmp_path / name))


@pytest.mark.parametrize("name", ["a.dcm", "a.png"])
def test_an_indexed_image_that_is_out_of_reach_fails_the_job(tmp_path, name):
    path = save(film(), tmp_path / name) if name == "a.dcm" else noisy_picture(tmp_path / name)
    indexed = source(path, 0.1)
    path.unlink()
    with pytest.raises(InputError, match=f"{name} was indexed, but cannot be read now"):
        read_mammogram(indexed)


def test_a_prior_with_the_recent_pixels_is_unusable(tmp_path):
    recent, prior = (
        source(save(film(day=day), tmp_path / day)) for day in ("20240101", "20200101")
    )
    with pytest.raises(UnusableError, match="same image"):
        read_pair(Pair(patient="w", laterality="L", view="CC", recent=recent, prior=prior))


def claiming(path, side):
    """A small file whose header claims `side` pixels each way."""
    if path.suffix == ".dcm":
        return save(film(Rows=side, Columns=side), path)
    data = bytearray(noisy_picture(path).read_bytes())
    if path.suffix == ".png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    else:
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    path.write_bytes(data)
    return path


def test_an_image_past_the_limit_is_refused_under_a_memory_cap(tmp_path):
    names = [(side, kind) for side in (10_001, 60_000) for kind in ("dcm", "png", "jpg")]
    paths = [claiming(tmp_path / f"{side}.{kind}", side) for side, kind in names]
    paths.append(save(film(NumberOfFrames=10**6), tmp_path / "frames.dcm"))
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
from breastcad.mammography.prepare.loading.images import *
from breastcad.io.files import File
for path in sys.argv[1:]:
    try: read_mammogram(ImageSource(file=File.at(path), name=path))
    except UnusableError as error: print(error)
"""
    output = run([sys.executable, "-c", script, *paths]).output
    assert output.count("the limit of 10,000") == len(paths)


def test_reading_a_picture_loads_neither_pydicom_nor_pandas(tmp_path):
    script = """
import sys
from breastcad.mammography.prepare.loading import images
from breastcad.mammography.prepare.loading import marks
from breastcad.mammography.index import manifest as pair
images.read_pixels(pair.ImageSource(file=pair.File.at(sys.argv[1]), name=""))
print({"pydicom", "pandas"} & set(sys.modules))
"""
    assert (
        run([sys.executable, "-c", script, noisy_picture(tmp_path / "a.png")]).output == "set()\n"
    )
