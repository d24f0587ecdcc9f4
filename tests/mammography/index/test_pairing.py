import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from breastcad.mammography.index.headers import months_between
from breastcad.phantoms.mammography_files import VENDORS
from tests.mammography.archives import PRIOR, RECENT, Archive, film, item

NO_VIEW = dict.fromkeys(["ImageLaterality", "ViewPosition", "ViewCodeSequence"])
CLEAN = {"w_L_CC": ("w/LCC-recent.dcm", "w/LCC-prior.dcm")}


@pytest.fixture
def archive(tmp_path):
    archive = Archive(tmp_path)
    archive.add_pair()
    return archive


def view_code(code, *modifiers):
    return [item(CodeValue=code, ViewModifierCodeSequence=list(modifiers))]


def test_headers_decide_and_other_files_are_listed(tmp_path):
    archive = Archive(tmp_path)
    archive.add("a b/é/prior", vendor=VENDORS[1])
    archive.add("recent.DCM", day=PRIOR, PatientAge="050Y")
    archive.add("report", Modality="SR")
    for name in ("LICENSE", "._recent.dcm", "caf\udce9"):
        (archive.images / name).write_text("text")
    assert archive.index() == {"w_L_CC": ("a b/é/prior", "recent.DCM")}
    assert set(archive.unused) == {"report", "LICENSE", "._recent.dcm", "caf\ufffd"}
    assert archive.pairs["w_L_CC"].months_apart == 24
    assert archive.excluded + archive.warnings == ""


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"PresentationIntentType": "FOR PROCESSING"}, "FOR PROCESSING"),
        ({"SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing}, "FOR PROCESSING"),
        ({"EstimatedRadiographicMagnificationFactor": 1.8}, "magnification"),
        ({"ViewCodeSequence": view_code("R-10242", item(CodeMeaning="Spot Compression"))}, "spot"),
        ({"PaddleDescription": "7.5cm SPOT"}, "spot"),
        ({"SOPClassUID": uid.BreastTomosynthesisImageStorage}, "tomosynthesis"),
        ({"ImageType": ["DERIVED", "PRIMARY", "TOMO_PROJ"]}, "tomosynthesis"),
        ({"ImageType": ["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "GENERATED_2D"]}, "same view"),
        ({"ImageType": ["DERIVED", "PRIMARY", "POST_CONTRAST", "SUBTRACTION"]}, "contrast"),
        ({"ImageType": ["DERIVED", "PRIMARY", "", "RECOMBINED"]}, "contrast"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "HIGH_ENERGY"]}, "high-energy"),
        ({"SeriesDescription": "L CC DES"}, "contrast"),
        ({"NumberOfFrames": 50}, "same view"),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage}, "same view"),
        ({"PartialView": "YES"}, "same view"),
        ({"ViewPosition": "XCCL"}, "other than CC and MLO"),
        ({"ImageLaterality": None}, "no side"),
    ],
)
def test_the_standard_image_is_chosen_over_a_later_one_of_another_kind(archive, tags, reason):
    archive.add("w/other.dcm", AcquisitionTime="235900", **tags)
    assert archive.index() == CLEAN
    assert reason in archive.unused["w/other.dcm"]


def test_a_repeat_replaces_the_first_exposure_with_a_warning(archive):
    archive.add("w/A.dcm", AcquisitionTime="101500")
    assert archive.index()["w_L_CC"][0] == "w/A.dcm"
    assert "repeated, or taken in parts" in archive.warnings
    assert "not searched: only w/A.dcm was, and not w/LCC-recent.dcm" in archive.warnings


@pytest.mark.parametrize(
    ("name", "tags", "warning"),
    [
        ("w/tile.dcm", {"PartialView": "YES"}, "taken in parts, so part of the breast was not"),
        ("w/LCC-recent.dcm", {"PartialView": "YES"}, "partial view, so part of the breast was not"),
        ("w/xccl.dcm", {"ViewPosition": "XCCL"}, "exam was not searched: w/xccl.dcm"),
        ("w/r.dcm", {"side": "R", "PresentationIntentType": "FOR PROCESSING"}, "searched: w/r.dcm"),
        ("w/second.dcm", {"StudyInstanceUID": "1.2.3.4"}, "part of the breast was not searched"),
    ],
)
def test_every_result_says_that_a_part_was_not_searched(archive, name, tags, warning):
    archive.add(name, **tags)
    assert set(archive.index()) == {"w_L_CC"}
    assert warning in " ".join(archive.found.warnings_about("w", "w_L_CC"))


def test_a_synthetic_or_raw_copy_of_a_view_leaves_nothing_unsearched(archive):
    archive.add("w/2d.dcm", ImageType=["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "GENERATED_2D"])
    archive.add("w/raw.dcm", PresentationIntentType="FOR PROCESSING")
    assert (archive.index(), archive.warnings) == (CLEAN, "")


def test_a_copy_changes_nothing(archive):
    shutil.copy(archive.images / "w/LCC-recent.dcm", archive.images / "copy.dcm")
    assert archive.index() == CLEAN
    assert archive.unused == {"copy.dcm": "a copy of w/LCC-recent.dcm"}
    assert archive.warnings == ""


@pytest.mark.parametrize(
    "tags",
    [
        {"ImageLaterality": None, "Laterality": "L"},
        {"ViewPosition": None},
        {"ViewPosition": "", "ViewCodeSequence": view_code("R-10242")},
        {"StudyDate": "", "AcquisitionDate": "20240315"},
        dict.fromkeys(["ImageLaterality", "ViewPosition", "ViewCodeSequence"])
        | {"SeriesDescription": "Screening L_CC"},
        NO_VIEW | {"ViewPosition": "LEFT CC"},
        NO_VIEW | {"AcquisitionDeviceProcessingDescription": "L MAMMOGRAPHY,CC", "Modality": "CR"},
        NO_VIEW | {"ProtocolName": "Left cranio-caudal", "Modality": "RG", "ViewPosition": "AP"},
        NO_VIEW | {"PatientOrientation": "CC", "Laterality": "L"},
        {
            "ViewPosition": None,
            "ViewCodeSequence": [item(CodeValue="1", CodeMeaning="cranio-caudal")],
        },
        {"PixelSpacing": None, "ImagerPixelSpacing": None, "SpatialResolution": 0.1},
    ],
)
def test_alternative_tags_give_the_same_pair(archive, tags):
    archive.add("w/LCC-recent.dcm", **tags)
    assert archive.index() == CLEAN


def test_without_a_prior_the_other_breast_stands_in(archive):
    archive.add("rcc", side="R")
    archive.add("lmlo", view="MLO")
    assert archive.index() == CLEAN | {
        "w_R_CC": ("rcc", CLEAN["w_L_CC"][0]),
        "w_L_MLO": ("lmlo", ""),
    }
    kinds = {name: pair.prior_kind for name, pair in archive.pairs.items()}
    assert kinds == {"w_L_CC": "earlier_visit", "w_R_CC": "other_breast", "w_L_MLO": "none"}


def test_a_view_that_the_recent_visit_lacks_is_not_taken_from_an_older_one(archive):
    archive.add("old", view="MLO", day=PRIOR)
    assert archive.index() == CLEAN
    assert "no L MLO" in archive.warnings


@pytest.mark.parametrize(("day", "prior"), [("20230915", "third"), ("20230916", "w/LCC-prior.dcm")])
def test_the_prior_is_the_latest_visit_at_least_six_months_before(archive, day, prior):
    archive.add("third", day=day)
    archive.add("oldest", day="20150101")
    assert archive.index() == {"w_L_CC": ("w/LCC-recent.dcm", prior)}


def test_the_marked_visit_is_the_recent_one(archive):
    archive.add("later", day="20260101")
    masses = archive.masses(f"w,L,CC,benign,9,9,5,,{film().StudyInstanceUID}")
    assert archive.index(masses=masses) == CLEAN
    assert len(archive.pairs["w_L_CC"].marks) == 1
    assert archive.index() == {"w_L_CC": ("later", "w/LCC-recent.dcm")}


@pytest.mark.parametrize(
    "tags",
    [
        {"PaddleDescription": "SPOT"},
        *(
            {"ImageType": ["DERIVED", "PRIMARY", step]}
            for step in ("STEREO_SCOUT", "TOMO_SCOUT", "PREFIRE_PLUS", "POSTMARKER")
        ),
    ],
)
def test_a_later_spot_view_or_biopsy_is_not_a_visit(archive, tags):
    archive.add("recall", day="20240401", **tags)
    assert archive.index() == CLEAN


def test_the_flat_image_of_a_visit_with_tomosynthesis_is_used(archive):
    archive.add("w/LCC-recent.dcm", ImageType=["DERIVED", "PRIMARY", "TOMO_2D", "LEFT"])
    assert archive.index() == CLEAN


@pytest.mark.parametrize(
    ("name", "tags", "cause"),
    [
        ("w/LCC-prior.dcm", {"StudyInstanceUID": "1.2.3"}, "same date"),
        ("w/LCC-prior.dcm", {"day": PRIOR, "StudyDate": ""}, "no date"),
        ("w/LCC-recent.dcm", {"PresentationIntentType": "FOR PROCESSING"}, "FOR PROCESSING"),
    ],
)
def test_a_woman_whose_visits_cannot_be_told_is_excluded(archive, name, tags, cause):
    archive.add(name, **tags)
    archive.add_pair("other")
    assert list(archive.index()) == ["other_L_CC"]
    assert name in archive.excluded
    assert cause in archive.excluded


@pytest.mark.parametrize("kept_bytes", [0, 400, 700])
def test_a_lost_visit_does_not_make_the_prior_recent(archive, kept_bytes):
    archive.add_pair("other")
    recent = archive.images / "w/LCC-recent.dcm"
    recent.write_bytes(recent.read_bytes()[:kept_bytes])
    assert list(archive.index()) == ["other_L_CC"]
    assert {note.patient for note in archive.found.exclusions} == {"w"}
    assert "w/LCC-recent.dcm" in archive.excluded


def test_one_lost_file_leaves_the_other_view(archive):
    archive.add_pair(view="MLO")
    (archive.images / "w/LMLO-recent.dcm").write_bytes(b"")
    assert archive.index() == CLEAN
    assert "w/LMLO-recent.dcm" in archive.excluded


def test_a_pairing_overrules_an_exclusion_and_leaves_a_pair_out(archive):
    archive.add("w/LCC-prior.dcm", StudyInstanceUID="1.2.3")
    archive.add_pair("other")
    row = "w,L,CC,images/w/LCC-recent.dcm,images/w/LCC-prior.dcm"
    pairs = archive.index(pairings=archive.listing(row, "other,L,CC,,", name="pairings.csv"))
    assert pairs == {"w_L_CC": ("images/w/LCC-recent.dcm", "images/w/LCC-prior.dcm")}
    assert [note.case for note in archive.found.exclusions] == ["other_L_CC"]
    assert set(archive.unused) == {"other/LCC-recent.dcm", "other/LCC-prior.dcm"}


@given(st.dates(), st.dates())
def test_months_agree_with_dateutil(first, second):
    from dateutil.relativedelta import relativedelta

    earlier, later = sorted(day.replace(day=min(day.day, 28)) for day in (first, second))
    apart = relativedelta(later, earlier)
    assert months_between(str(earlier), str(later)) == 12 * apart.years + apart.months


@pytest.mark.parametrize(
    "displaced",
    [
        {"ViewCodeSequence": view_code("R-10242", item(CodeValue="R-102D5"))},
        {"ViewPosition": "CCID"},
        {"SeriesDescription": "L CC ID"},
    ],
)
def test_a_displaced_implant_is_compared_only_with_another(archive, displaced):
    archive.add("id-recent", AcquisitionTime="110000", **displaced)
    assert archive.index() == CLEAN
    archive.add("id-prior", day=PRIOR, **displaced)
    archive.add("w/LCC-prior.dcm", day=PRIOR, AcquisitionTime="110000")
    assert archive.index() == {"w_L_CC": ("id-recent", "id-prior")}
    assert "Marks must be those of id-recent" in archive.warnings
    for name in ("id-prior", "w/LCC-recent.dcm"):
        (archive.images / name).unlink()
    archive.add("right", side="R")
    assert archive.index() == {"w_L_CC": ("id-recent", ""), "w_R_CC": ("right", "")}


def test_slices_in_files_of_their_own_are_no_synthetic_image(archive):
    one_frame = {"SOPClassUID": uid.BreastTomosynthesisImageStorage, "NumberOfFrames": 1}
    archive.add("w/LCC-recent.dcm", **one_frame)
    assert archive.index() == CLEAN
    archive.add("w/next-slice.dcm", **one_frame)
    assert archive.index() == {}
    assert "tomosynthesis" in archive.excluded


@pytest.mark.parametrize(
    ("tags", "lacking"),
    [
        ({"PatientID": None}, "patient ID"),
        ({"PixelSpacing": None, "ImagerPixelSpacing": None}, "square pixel size"),
        (NO_VIEW | {"Modality": "CR", "BodyPartExamined": "BREAST"}, "side"),
        (NO_VIEW | {"Laterality": "L", "ProtocolName": "CC and MLO"}, "view"),
    ],
)
def test_a_collection_with_bare_headers_gets_one_message(tmp_path, tags, lacking):
    archive = Archive(tmp_path)
    for number in range(5):
        archive.add(f"{number}/1-1.dcm", f"case-{number}", **tags)
    assert archive.index() == {}
    (reason,) = {note.reason for note in archive.found.exclusions}
    assert f"gives no {lacking} in 0/1-1.dcm, 1/1-1.dcm and 3 more" in reason
    assert "pairs.csv" in reason
    assert len(archive.unused) == 5


@pytest.mark.parametrize("tag", ["PatientBirthDate", "IssuerOfPatientID"])
@pytest.mark.parametrize("listed", [False, True])
def test_two_women_with_one_id_are_never_paired(archive, tag, listed):
    archive.add("w/LCC-recent.dcm", **{tag: "19700102"})
    archive.add("w/LCC-prior.dcm", day=PRIOR, **{tag: "19581130"})
    row = "w,L,CC,images/w/LCC-recent.dcm,images/w/LCC-prior.dcm"
    assert archive.index(**({"pairs": archive.listing(row)} if listed else {})) == {}
    assert tag in archive.excluded
    assert "19581130" not in archive.excluded


@pytest.mark.parametrize("heading", ["study", "StudyInstanceUID"])
def test_marks_of_a_missing_visit_do_not_land_on_the_prior(archive, heading):
    masses = archive.masses(
        f"w,L,CC,benign,9,9,5,,{film().StudyInstanceUID}", "w,L,CC,benign,1,1,5"
    )
    masses.write_text(masses.read_text().replace("study", heading))
    (archive.images / "w/LCC-recent.dcm").unlink()
    archive.index(masses=masses)
    assert (archive.pairs["w_L_CC"].was_read, archive.pairs["w_L_CC"].marks) == (False, ())
    assert "row 2 marks the study" in archive.excluded


def test_an_earlier_run_shows_which_visit_was_marked(archive):
    def marks(row):
        archive.index(masses=archive.masses(row))
        return len(archive.pairs["w_L_CC"].marks), archive.pairs["w_L_CC"].was_read

    row = "w,L,CC,benign,9,9,5"
    assert marks(row) == (1, True)
    (archive.images / "w/LCC-recent.dcm").unlink()
    assert marks(row) == marks(row) == (0, False)
    assert "the visit of 2024-03-15, whose images have gone" in archive.excluded
    archive.add("w/LCC-recent.dcm", day=RECENT)
    assert marks(row) == (1, True)
    (archive.images / "w/LCC-recent.dcm").unlink()
    assert marks(f"{row},,{film(day=PRIOR).StudyInstanceUID}") == (1, True)
