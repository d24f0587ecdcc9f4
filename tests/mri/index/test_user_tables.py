"""The table of boxes, and the studies that it does and does not name."""

import datetime
import shutil

import pytest
from openpyxl import Workbook

from breastcad.cohort.paths import MriPaths
from breastcad.errors import InputError
from breastcad.mri.index.user_tables import read_boxes
from breastcad.mri.prepare.cohort import write_tables
from breastcad.phantoms.mri import BOX_COLUMNS, write_studies
from harness.support import configure, snakemake
from tests.mri.archives import SHAPE, images_of, phantom, prepare, prepare_all, retag

HEADER = ",".join(BOX_COLUMNS)
ROW = "P,10,20,30,40,5,6"


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\r\n{ROW}\r\n".replace(",", ";"),
        f"\ufeff{HEADER.upper()}\n{ROW}",
        f"Boxes, as of May\n\n{HEADER.lower().replace(' ', '_')}\n\n,,,,,,\n{ROW}\n\n",
        f"{HEADER}\nP,10.0,20.0,30.0,40.0,5.0,6.0",
    ],
)
def test_boxes_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "boxes.csv").write_text(text)
    (entry,) = read_boxes(tmp_path / "boxes.csv")
    assert (entry.patient, entry.value) == ("P", (10, 20, 30, 40, 5, 6))


def test_dukes_table_reads_alike_from_xlsx_and_csv(data):
    xlsx, csv = (read_boxes(data / f"duke/Annotation_Boxes.{kind}") for kind in ("xlsx", "csv"))
    assert [entry[:3] for entry in xlsx] == [entry[:3] for entry in csv]
    assert sum(len(entry.value.box().slices) for entry in csv) == 23_426  # The paper's Table 3.


def test_several_boxes_are_all_used_and_a_repeated_row_once(tmp_path):
    study = phantom(lesions=3)
    study.boxes.append(study.boxes[0])
    outcome = prepare(tmp_path, study)
    assert set(map(outcome.scan.to_duke, outcome.scan.lesions)) == set(study.boxes)
    objects = sum(xml.read_text().count("<object>") for xml in outcome.folder.rglob("*.xml"))
    assert objects == sum(box.end_slice - box.start_slice + 1 for box in study.boxes[:3])


def test_unmarked_is_not_normal(tmp_path):
    assert "no row in boxes.csv" in prepare(tmp_path, phantom(lesions=0)).reason
    declared = prepare(tmp_path, unmarked="lesion-free").scan
    assert (declared.marked, declared.lesions) == (True, [])
    assert not prepare(tmp_path, boxes=None, unmarked="lesion-free").scan.marked


@pytest.mark.parametrize(("patient", "typed"), [("007", "7"), ("Breast_01", "breast 1")])
def test_a_misspelt_id_never_makes_a_patient_lesion_free(tmp_path, patient, typed):
    study = phantom(patient)
    study.patient = typed
    assert f"row 2 has the ID '{typed}'" in prepare(tmp_path, study, unmarked="lesion-free").reason


def test_a_row_with_no_box_says_that_the_study_is_free_of_lesions(tmp_path):
    write_studies(tmp_path, [phantom(lesions=0)])
    (tmp_path / "boxes.csv").write_text(f"{HEADER}\nP,,,,,,\n")
    scan = prepare(tmp_path).scan
    assert (scan.marked, scan.lesions) == (True, [])


@pytest.mark.parametrize("row", ["P,10,20,,,,", "P,NA,NA,NA,NA,NA,NA"])
def test_a_row_with_part_of_a_box_does_not(tmp_path, row):
    (tmp_path / "boxes.csv").write_text(f"{HEADER}\n{row}\n")
    with pytest.raises(InputError, match=r"row 2: start_.* is empty"):
        read_boxes(tmp_path / "boxes.csv")


def test_stray_marks_make_nobody_lesion_free_and_stop_training(tmp_path, study):
    mistyped = phantom("Q-17", seed=2)
    mistyped.patient = "Q-71"
    write_studies(tmp_path, [study, mistyped])
    outcomes = prepare_all(tmp_path, unmarked="lesion-free")
    assert outcomes["P"].scan.lesions
    assert "match no images, such as 'Q-71' (boxes.csv, row 3)" in outcomes["Q-17"].reason
    mri = {"images": "images", "boxes": "boxes.csv", "unmarked": "lesion-free", "folds": 2}
    run = snakemake(configure(tmp_path, mri=mri), "mri", presets=["small"], check=False)
    assert run.code
    assert "Training has not started: 1 marked patient ID(s) match no images" in run.output
    assert set(run.rules) == {"mri_index"}


def test_a_few_marked_patients_may_come_with_the_whole_table(tmp_path, study):
    absent = phantom("Q")
    absent.series = {}
    assert not prepare(tmp_path, study, absent, unmarked="lesion-free").index.unsettled


def test_a_hidden_sheet_is_skipped_with_a_warning(tmp_path, study, clean):
    book = Workbook()
    for sheet, box in [(book.active, study.boxes[0]), (book.create_sheet("old"), [1, 2] * 3)]:
        sheet.append(BOX_COLUMNS)
        sheet.append(["P", *box])
    book["old"].sheet_state = "hidden"
    book.save(tmp_path / "boxes.xlsx")
    assert prepare(tmp_path, study, boxes=tmp_path / "boxes.xlsx").result == clean.result
    write_tables(MriPaths(tmp_path / "results"))
    assert "hidden" in (tmp_path / "results/warnings.csv").read_text()


def test_rows_with_no_images_are_counted(tmp_path, study, clean):
    absent = phantom("Q")
    absent.series = {}
    outcome = prepare(tmp_path, study, absent)
    assert outcome.result == clean.result
    assert outcome.index.without_images == ["Q"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"start_row": 30, "end_row": 29}, "reversed"),
        ({"start_slice": 9, "end_slice": 3}, "reversed"),
        ({"end_column": SHAPE[2] + 1}, "columns 1 to 64"),
        ({"end_slice": SHAPE[0] + 1}, "slices 1 to 12"),
        ({"start_slice": 0}, "slices 1 to 12"),
    ],
)
def test_an_impossible_box_excludes_and_names_its_row(tmp_path, study, change, cause):
    study.boxes.append(study.boxes[0]._replace(**change))
    reason = prepare(tmp_path, study).reason
    assert "boxes.csv, row 3" in reason
    assert cause in reason


@pytest.fixture
def visits(tmp_path, study):
    """Two studies of one patient, with the same series numbers."""
    later = phantom(seed=2)
    retag(images_of(later, later.series), StudyDate="20210304")
    write_studies(tmp_path, [study, later])
    return study, later


def name_studies(folder, visits, names):
    book = Workbook()
    book.active.append([*BOX_COLUMNS, "Study"])
    for visit, name in zip(visits, names, strict=False):
        book.active.append(["P", *visit.boxes[0], name])
    book.save(folder / "boxes.xlsx")
    return folder / "boxes.xlsx"


@pytest.mark.parametrize("date", ["2021-03-04", 20210304, datetime.date(2021, 3, 4)])
def test_two_studies_are_never_mixed(tmp_path, visits, clean, date):
    boxes = name_studies(tmp_path, visits, [clean.scan.study, date])
    outcome = prepare(tmp_path, boxes=boxes)
    for scan, visit in zip(outcome.prepared.scans, visits, strict=True):
        assert [scan.to_duke(box) for box in scan.lesions] == visit.boxes
        assert {i.sop_uid for i in scan.images} == {i.SOPInstanceUID for i in visit.series["post1"]}
    assert [(outcome.folder / "images" / f.name).read_bytes() for f in clean.files] == clean.result[
        0
    ]


def test_marks_that_name_neither_study_exclude_both(tmp_path, visits):
    assert "in a column named study" in prepare(tmp_path, unmarked="lesion-free").reason


def test_the_study_that_no_row_names_is_unmarked(tmp_path, visits):
    prepared = prepare(tmp_path, boxes=name_studies(tmp_path, visits, ["2020-01-01"])).prepared
    assert [scan.date for scan in prepared.scans] == ["20200101"]
    assert "of 20210304: the study has no row" in prepared.exclusions[0]


def test_a_wrong_date_never_makes_a_study_lesion_free(tmp_path, visits):
    boxes = name_studies(tmp_path, visits, ["2020-01-02"])
    assert (
        "names the study 20200102" in prepare(tmp_path, boxes=boxes, unmarked="lesion-free").reason
    )


@pytest.mark.parametrize("named", [True, False])
def test_marks_never_move_to_another_visit_when_theirs_is_gone(tmp_path, visits, named):
    boxes = name_studies(tmp_path, visits, ["2021-03-04" if named else None])
    if not named:  # Only the earlier run shows that there was another visit.
        prepare_all(tmp_path, boxes=boxes)
    shutil.rmtree(tmp_path / "images/P/study-2")
    for _ in range(2):
        assert "20210304" in prepare(tmp_path, boxes=boxes, unmarked="lesion-free").reason
    assert prepare(tmp_path, boxes=name_studies(tmp_path, visits, ["2020-01-01"])).scan.lesions


def test_a_date_that_could_be_read_two_ways_stops_the_run(tmp_path, visits):
    with pytest.raises(InputError, match="a date such as 2024-01-31"):
        prepare_all(tmp_path, boxes=name_studies(tmp_path, visits, ["03/04/2021"]))
