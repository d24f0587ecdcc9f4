"""No table, page or DICOM object passes an exam that was not read for a normal one."""

import shutil

import pydicom

from breastcad.io.result_tables import read_frame
from breastcad.phantoms import mammography
from tests.dicom.judges import assert_valid, items
from tests.prediction.folders import predict


def cut_short(paths):
    for path in paths:
        path.write_bytes(path.read_bytes()[:5000])


def said_by(path):
    """A report's completion flag, its summary and its comments."""
    report = pydicom.dcmread(path)
    summary = next(items(report, "CAD Processing and Findings Summary")).ConceptCodeSequence[0]
    comments = " ".join(item.TextValue for item in items(report, "Comment"))
    return report.CompletionFlag, summary.CodeMeaning, comments


def test_an_exam_with_an_unread_breast_says_so_everywhere(tmp_path):
    mammography.write_cohort(tmp_path, 1, seed=9, both_breasts=True)
    cut_short(tmp_path.glob("images/*/2024*/L*.dcm"))
    predict(tmp_path / "images", out := tmp_path / "out", "--threshold", 1)

    flag, summary, comments = said_by(out / "dicom/woman-001_report-1.dcm")
    assert (flag, summary) == ("PARTIAL", "Not all algorithms succeeded; without findings")
    for words in "Left CC could not be read", "Left MLO could not", "Searched: Right CC and Right":
        assert words in comments
    assert "Calcifications are not looked for" in comments
    assert_valid(out / "dicom", files=3)
    cases = read_frame(out / "cases.csv").set_index(["laterality", "view"])
    assert cases["findings"].isna().to_dict() == {
        (side, view): side == "L" for side in "LR" for view in ("CC", "MLO")
    }
    assert list(cases["searched_for"]) == ["", ""] + ["masses, not calcifications"] * 2
    (woman,) = read_frame(out / "patients.csv").itertuples()
    assert (woman.unread, woman.left_score != woman.left_score) == (2, True)
    page = (out / "report/mammography/woman-001.html").read_text()
    assert "Only partly read. Nothing found in the rest." in page
    assert "Calcifications are not looked for" in page
    assert "patient only partly read" in (out / "report.html").read_text()


def test_when_every_image_is_damaged_the_results_say_only_that(exams, tmp_path):
    images, out = shutil.copytree(exams / "images/woman-001", tmp_path / "images"), tmp_path / "out"
    predict(images, out)
    cut_short(images.rglob("*.dcm"))
    assert predict(images, out, "--marks", exams / "masses.csv", check=False).code == 1
    assert read_frame(out / "findings.csv").empty
    assert len(read_frame(out / "excluded.csv")) == 2
    cases = read_frame(out / "cases.csv")
    assert list(cases["warnings"].str.startswith("Could not be read")) == [True, True]
    assert not [*out.glob("metrics.csv"), *out.glob("report/mammography/*.html")]
    assert [path.name for path in out.glob("dicom/*.dcm")] == ["woman-001_unread-1.dcm"]
    assert said_by(out / "dicom/woman-001_unread-1.dcm")[:2] == ("PARTIAL", "Could not be read")


def test_the_empty_tables_have_the_columns_of_full_ones(exams, scored_exams, tmp_path):
    images = shutil.copytree(exams / "images/woman-001", tmp_path / "images")
    cut_short(images.rglob("*.dcm"))
    predict(images, tmp_path / "out", check=False)
    for name in "findings.csv", "cases.csv", "patients.csv":
        assert list(read_frame(tmp_path / "out" / name)) == list(read_frame(scored_exams / name))


def test_a_scan_that_cannot_be_read_has_its_row_and_its_report(scan, tmp_path):
    images, out = shutil.copytree(scan / "images", tmp_path / "images"), tmp_path / "out"
    for series in {path.parent for path in images.rglob("*.dcm")}:
        for image in sorted(series.iterdir())[7:8]:
            image.unlink()
    assert predict(images, out, "--marks", scan / "boxes.csv", check=False).code == 1
    (case,) = read_frame(out / "cases.csv").itertuples()
    assert case.warnings.startswith("Could not be read")
    assert said_by(out / "dicom/Phantom_001_unread-1.dcm")[:2] == ("PARTIAL", "Could not be read")
