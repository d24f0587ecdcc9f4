import shutil
from base64 import b64decode
from xml.etree import ElementTree

import pytest

from breastcad.cohort.case import Case, Note
from breastcad.cohort.cohort import Cohort
from breastcad.cohort.paths import MammographyPaths, MriPaths
from breastcad.io.result_tables import read_frame, write_frame
from breastcad.report.flow import patient_flow
from breastcad.report.review.patient import PatientRows
from harness.seeing import rewritten, table, tiles, worklist
from harness.support import AWKWARD_IDS, breastcad


def test_nothing_found_and_excluded_are_different_answers(predicted_women, tmp_path, visit):
    out = shutil.copytree(predicted_women, tmp_path / "out")
    paths = MammographyPaths(out / "results/mammography")
    findings = read_frame(paths.predicted.findings)
    write_frame(paths.predicted.findings, findings.assign(above_threshold=False, call="normal"))

    page = visit(rewritten(out, "mammography"))
    answers = {patient: row["Answer"] for patient, row in worklist(page).items()}
    assert answers == dict.fromkeys({*AWKWARD_IDS} - {AWKWARD_IDS[1]}, "Nothing found")
    assert list(tiles(page).values()) == list("031")
    summary = page.locator("section").first
    for words in ("not evaluated", "trained on phantoms", f"1 patient excluded: {AWKWARD_IDS[1]}"):
        assert words in summary.inner_text()
    summary.get_by_role("link", name="See why").first.click()
    assert page.locator(":target").inner_text() == "Excluded"
    assert [row["Patient"] for row in table(page, "Excluded")] == [AWKWARD_IDS[1]]


def test_a_missing_table_is_an_error(predicted_scans, tmp_path):
    out = shutil.copytree(predicted_scans, tmp_path / "out")
    paths = MriPaths(out / "results/mri")
    paths.predicted.lesions.unlink()
    with pytest.raises(FileNotFoundError, match=r"lesions\.csv"):
        rewritten(out, "mri")


def test_with_marks_the_validation_comes_first(finished, women, tmp_path, visit):
    marks = ["--marks", women / "masses.csv"]
    breastcad("predict", finished, women / "pairs.csv", "--out", tmp_path, *marks)
    page = visit(tmp_path / "report.html")
    assert "of 4 marks" in page.locator("section p").first.inner_text()
    assert "The 4 marks lie in 2 breasts" in page.locator("section").first.inner_text()
    assert "not evaluated" not in page.content()
    assert page.get_by_alt_text("FROC").count() == 1
    assert page.locator("polygon.mark").count()


def test_the_flow_says_at_which_stage_each_patient_was_lost():
    def case(patient, was_read=True):
        return Case(patient=patient, name="1", was_read=was_read, lesions=0)

    cases = [case("tested"), case("trained"), case("unread", was_read=False)]
    index = Cohort[Case](cases=[*cases, case("blank")])
    lost = [Note(patient, "why") for patient in ("blank", "no series", "no date")]
    cohort = Cohort[Case](cases=cases, exclusions=lost, has_marks=True)
    thresholds = {"tested": 0.5, "trained": None, "unread": None}
    rows = [PatientRows(name, [], [], [], [], at) for name, at in thresholds.items()]
    diagram = b64decode(patient_flow(index, cohort, rows).source.partition(",")[2])
    assert [text.text for text in ElementTree.fromstring(diagram).findall("{*}text")][:7] == [
        "6 patients with images",
        "2 excluded by their headers or marks",
        "1 excluded by their pixels",
        "1 had no reading",
        "2 included",
        "1 in no test set",
        "1 tested",
    ]
