import os
import sys

import numpy as np
import pytest

from breastcad.errors import InputError
from breastcad.io.files import listing_digest
from breastcad.mammography.index.manifest import CircleMark
from breastcad.mammography.index.user_tables import list_inputs
from breastcad.mammography.prepare.loading.marks import read_marks
from breastcad.phantoms.mammography_files import BIRTH_DATE, PATIENT_NAME
from breastcad.settings.mammography_input import MammographyInput
from breastcad.settings.run import check
from harness.support import ROOT, run
from tests.mammography.archives import PRIOR, Archive, film, table

LISTED = "w,L,CC,images/w/LCC-recent.dcm,images/w/LCC-prior.dcm"


@pytest.fixture
def archive(tmp_path):
    archive = Archive(tmp_path)
    archive.add_pair()
    return archive


def test_mini_mias_has_its_women_and_masses(data, tmp_path):
    archive = Archive(tmp_path)
    pairs = archive.index(pairs=data / "mias/pairs.csv", masses=data / "mias/masses.csv")
    assert pairs["mias-002_R_MLO"] == ("images/mdb003.png", "images/mdb004.png")
    assert len({pair.patient for pair in archive.pairs.values()}) == 56
    assert sum(len(pair.marks) for pair in archive.pairs.values()) == 32
    assert {(pair.prior_kind, pair.was_read) for pair in archive.pairs.values()} == {
        ("other_breast", True)
    }


def test_a_prior_has_its_own_pixel_size_or_the_recent_one(data, tmp_path):
    archive = Archive(tmp_path)
    archive.index(pairs=data / "temporal/pairs.csv")
    sizes = {
        name: (pair.recent.pixel_mm, pair.prior.pixel_mm) for name, pair in archive.pairs.items()
    }
    assert sizes["kau-3301_L_MLO"] == (0.528, 0.085)
    assert sizes["inbreast-6f64_R_MLO"] == (0.07, 0.07)


def test_a_table_from_windows_or_r_gives_the_same_pair(archive):
    listing = archive.listing(r"w,left,cc,images\w\LCC-recent.dcm,NA,NA,NA")
    assert archive.index(pairs=listing) == {"w_L_CC": ("images/w/LCC-recent.dcm", "")}
    assert archive.pairs["w_L_CC"].study == film().StudyInstanceUID


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        ("gone.png", "gone.png is not there"),
        ("images/../images/w/LCC-recent.dcm", "both recent and prior"),
        ("images/twin.dcm", "same date"),
        ("images/slice.dcm", "is MR, not a mammogram"),
    ],
)
def test_a_listed_pair_that_cannot_be_one_is_excluded(archive, prior, cause):
    archive.add("twin.dcm")
    archive.add("slice.dcm", day=PRIOR, Modality="MR")
    assert archive.index(pairs=archive.listing(f"w,L,CC,images/w/LCC-recent.dcm,{prior}")) == {}
    assert cause in archive.excluded


@pytest.mark.parametrize(
    ("tags", "doubt"),
    [
        ({"day": PRIOR, "side": "R"}, "says R CC"),
        ({"day": PRIOR, "patient": "another"}, "different patient IDs"),
        ({"day": "20260101"}, "dated later"),
        ({"day": PRIOR, "PresentationIntentType": "FOR PROCESSING"}, "is a raw image"),
        ({"day": PRIOR, "PaddleDescription": "SPOT"}, "is a spot"),
    ],
)
def test_a_header_that_contradicts_the_table_is_a_warning(archive, tags, doubt):
    archive.add("w/LCC-prior.dcm", **tags)
    assert len(archive.index(pairs=archive.listing(LISTED))) == 1
    assert doubt in archive.warnings


@pytest.mark.parametrize(
    ("pair", "mass", "message"),
    [
        ("w,L,CC,other.png", "", "row 3 is for w L CC, as row 2 is"),
        ("v,L,CC,a.png,,70", "", "pixel_mm is '70', but must be from 0.01 to 2 mm"),
        ("v,L,XCCL,a.png", "", "view is 'XCCL'"),
        ("", "w,L,CC,cyst,1,1,1", "row 2: label is 'cyst'"),
        ("", "w,L,CC,benign", "neither x, y and radius nor a mask"),
        ("", "w,L,CC,benign,1,1,-4", "radius is '-4'"),
        ("", "w,,,benign,1,1,4", "laterality is empty"),
        ("", "w,L,CC,normal,1,1,4", "the row has a mark"),
        ("", "W,,,normal", "the images have 'w'"),
        ("007,L,CC,a.png", "7,,,normal", "the images have '007'.*leading zeros"),
        ("W,L,CC,a.png", "", "differ only by case"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(archive, pair, mass, message):
    with pytest.raises(InputError, match=message):
        archive.index(pairs=archive.listing(LISTED, pair), masses=archive.masses(mass))


def test_settings_that_contradict_each_other_are_refused(archive):
    both = {"images": archive.images, "pairs": archive.listing(LISTED)}
    with pytest.raises(InputError, match="mammography: images and pairs are both set"):
        check({"mammography": both})
    with pytest.raises(InputError, match="overlay_colours: benign and suspicious are both red"):
        check({"mammography": {"overlay_colours": {"benign": "red"}}})


def test_unmarked_is_not_normal(archive):
    for patient in ("normal", "unread"):
        archive.add_pair(patient)
    archive.add_pair(view="MLO")
    mass = "w,L,CC,benign,10,20,5"
    archive.index(masses=archive.masses(mass, mass, "normal,,,normal"))
    assert {name: (pair.was_read, pair.marks) for name, pair in archive.pairs.items()} == {
        "w_L_CC": (True, (CircleMark(label="benign", x=10, y=20, radius=5),)),
        "w_L_MLO": (True, ()),
        "normal_L_CC": (True, ()),
        "unread_L_CC": (False, ()),
    }


@pytest.mark.parametrize(
    ("row", "cause", "was_read"),
    [
        ("nobody,L,CC,benign,1,1,5", "the patient nobody has no pair", False),
        ("w,R,MLO,benign,1,1,5", "she has no R MLO pair", False),
    ],
)
def test_a_mark_that_finds_no_image_is_named(archive, row, cause, was_read):
    archive.index(masses=archive.masses(row))
    assert f"masses.csv, row 2 is not used: {cause}" in archive.warnings
    assert (archive.pairs["w_L_CC"].was_read, archive.pairs["w_L_CC"].marks) == (was_read, ())


def test_marks_of_two_studies_are_not_put_on_one_picture(archive):
    (archive.folder / "a.png").touch()
    masses = archive.masses("w,L,CC,benign,1,1,5,,first", "w,L,CC,benign,9,9,5,,second")
    archive.index(pairs=archive.listing("w,L,CC,a.png,,0.1"), masses=masses)
    assert (archive.pairs["w_L_CC"].was_read, archive.pairs["w_L_CC"].marks) == (False, ())
    assert "several of her studies" in archive.excluded


def test_any_id_has_a_manifest_of_its_own(tmp_path):
    archive = Archive(tmp_path)
    patients = ["../up", "a/b", "a b", "{x}", "Zoë", "007", "7", "<script>", "=1+1"]
    for number, patient in enumerate(patients):
        archive.add(str(number), patient)
    archive.index(masses=archive.masses(*(f"{patient},,,normal" for patient in patients)))
    assert {pair.patient for pair in archive.pairs.values() if pair.was_read} == set(patients)


def test_no_name_or_birth_date_is_written_and_no_input_is(archive):
    before = listing_digest(list_inputs(MammographyInput(images=archive.images)))
    archive.index()
    written = b"".join(path.read_bytes() for path in (archive.folder / "results").rglob("*.*"))
    assert PATIENT_NAME.encode() not in written
    assert BIRTH_DATE.encode() not in written
    assert listing_digest(list_inputs(MammographyInput(images=archive.images))) == before


def test_a_change_to_one_woman_rewrites_her_manifest_alone(archive):
    archive.add_pair("gone")
    archive.index(masses=archive.masses("w,L,CC,benign,10,20,5"))
    manifest = archive.folder / "results/mammography/index/manifests/w_L_CC.json"
    os.utime(manifest, (0, 0))
    digest = archive.found.digest
    for path in (archive.images / "gone").iterdir():
        path.unlink()
    archive.add_pair("new")
    archive.index(masses=archive.masses("new,,,normal", "w,L,CC,benign,10,20,5"))
    assert set(archive.pairs) == {"w_L_CC", "new_L_CC"}
    assert manifest.stat().st_mtime == 0
    assert archive.found.digest != digest


@pytest.mark.parametrize("name", ["images/w/LCC-prior.dcm", "mask.png"])
def test_a_listed_file_that_is_replaced_removed_or_added_is_noticed(archive, name):
    (archive.folder / "mask.png").touch()
    tables = {
        "pairs": archive.listing(LISTED),
        "masses": archive.masses("w,L,CC,benign,,,,mask.png"),
    }
    path, states = archive.folder / name, []
    for change in (
        lambda: None,
        lambda: os.utime(path, (1, 1)),
        path.unlink,
        lambda: path.write_text("x"),
    ):
        change()
        archive.index(**tables)
        states.append(
            (listing_digest(list_inputs(MammographyInput(**tables))), archive.found.digest)
        )
    assert [len(set(digests)) for digests in zip(*states, strict=True)] == [4, 4]


def test_a_row_of_another_visit_is_named(archive):
    rows = (f"w,L,CC,benign,1,1,5,,{study}" for study in ("1.2.3", film().StudyInstanceUID))
    archive.index(masses=archive.masses(*rows))
    assert "row 2 is not used: its study, 1.2.3, is not" in archive.warnings
    assert len(archive.pairs["w_L_CC"].marks) == 1


def test_a_cancer_under_a_mistyped_id_does_not_leave_her_benign(archive):
    archive.index(masses=archive.masses("w,L,CC,benign,1,1,5", "W_,L,CC,suspicious,9,9,5"))
    assert "If it means w, spell it so" in archive.warnings
    assert not archive.pairs["w_L_CC"].was_read


@pytest.mark.parametrize("column", ["prior_path", "previous", "Voraufnahme"])
def test_priors_under_another_heading_are_refused(archive, column):
    pairs = table(archive.folder / "p.csv", f"patient,laterality,view,recent,{column}", LISTED)
    with pytest.raises(InputError, match=f"images in the column '{column}', and no column prior"):
        archive.index(pairs=pairs)


def test_other_columns_and_a_row_of_totals_are_no_priors(archive):
    header = "patient,laterality,view,recent,mask,prior_date,file"
    row = "w,L,CC,images/w/LCC-recent.dcm,m.png,2022-03-01,LCC-recent.dcm"
    pairs = table(archive.folder / "p.csv", header, row, "Total,,,1")
    assert archive.index(pairs=pairs) == {"w_L_CC": ("images/w/LCC-recent.dcm", "")}
    assert "p.csv, row 3 is a row of totals" in archive.warnings


def test_the_manual_s_script_reads_a_tree_like_cbis_ddsm(tmp_path):
    name, mask = "Mass-Test_P_00016_LEFT_CC", np.pad(np.ones((8, 8)), [(8, 16), (4, 12)])
    bare = dict.fromkeys(["PixelSpacing", "ImagerPixelSpacing", "ViewPosition", "ViewCodeSequence"])
    archive = Archive(tmp_path)
    archive.add(f"{name}/study/series/1-1.dcm", name, **bare)
    for file, image in {"1-1": np.eye(8), "1-2": mask}.items():
        archive.add(f"{name}_1/study/series/{file}.dcm", f"{name}_1", image=image, **bare)
    table(
        tmp_path / "cases.csv",
        "patient_id,left or right breast,image view,pathology,image file path,ROI mask file path",
        f'P_00016,LEFT,CC,MALIGNANT,{name}/1.2/1.3/000000.dcm,"{name}_1/1.4/1.5/000001.dcm\n"',
    )
    manual = (ROOT / "docs/mammography-data.md").read_text()
    script = manual.partition("```python")[2].partition("```")[0]
    run([sys.executable, "-c", script, "images", "cases.csv"], cwd=tmp_path)
    archive.index(pairs=tmp_path / "pairs.csv", masses=tmp_path / "masses.csv")
    (mark,) = read_marks(archive.pairs["P_00016_L_CC"], (64, 48))
    assert (mark.label, mark.x, mark.y) == ("suspicious", 15.5, 23.5)


def test_a_row_of_another_study_makes_no_breast_normal(archive):
    archive.add_pair(side="R")
    rows = f"w,L,,suspicious,,,,,{film().StudyInstanceUID}", "w,,,normal,,,,,1.1"
    archive.index(masses=archive.masses(*rows))
    assert {name: pair.was_read for name, pair in archive.pairs.items()} == {
        "w_L_CC": True,
        "w_R_CC": False,
    }
