import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from breastcad.errors import InputError
from breastcad.io.user_tables import read_table, refuse_altered_ids
from harness.support import run

CLEAN = "patient,start_row,note\n007,12.5,Zoë\n"


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return read_table(path, ["patient", "start_row"], ["note"])

    return read


def values(rows):
    return [(row["patient"], row.number("start_row"), row["note"]) for row in rows]


def workbook(path, *sheets):
    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "patient;start_row;note\n007;12,5;Zoë",
        "sep=;\npatient;start_row;note\n007;12,5;Zoë",
        "My study,,\n\nPatient ID,Start Row,NOTE\n,,\n007,12.50,Zoë\n,,\n",
        '"note", "patient", "start_row",\n"Zoë\u00a0", " 007", 1.25E1,\n',
        ",patient,start_row,note\n0,007\0,12.5,Zoë\n,patient,start_row,note\n",
    ],
)
def test_text_as_people_save_it(read, text, encoding):
    assert values(read(text, encoding)) == [("007", 12.5, "Zoë")]


def test_r_s_missing_values_are_empty_but_an_id_is_kept(read):
    assert values(read("patient,start_row,note\nNA,1,NA")) == [("NA", 1, "")]


def test_every_sheet_with_the_header_is_read(tmp_path):
    header = ["Patient ID", "Start Row"]
    workbook(tmp_path / "t.xlsx", [["notes"]], [["Title"], header, ["a", 1]], [header, [2, 2.5]])
    rows = read_table(tmp_path / "t.xlsx", ["patient", "start_row"])
    assert values(rows) == [("a", 1, ""), ("2", 2.5, "")]


def test_zeros_that_a_cell_s_format_shows_are_kept(tmp_path):
    book = workbook(tmp_path / "t.xlsx", [["patient"], [7]])
    book.worksheets[1]["A2"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", ["patient"])[0]["patient"] == "007"


def test_zeros_that_a_spreadsheet_dropped_are_named(read):
    with pytest.raises(InputError, match=r"row 2: patient is '7', but the images have '007'"):
        refuse_altered_ids(read("patient,start_row\n7,1"), {"007"})
    refuse_altered_ids(read("patient,start_row\n7,1"), {"007", "7"})
    refuse_altered_ids(read("patient,start_row\n7,1\n007,1"), {"007"})


def test_a_heading_that_comes_twice_keeps_both_columns(read):
    (row,) = read("patient,start_row,Shape,Shape\na,1,oval,round")
    assert (row["Shape"], row["Shape (2)"]) == ("oval", "round")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column patient, start_row"),
        ("patient,row\na,1", "no column start_row"),
        ("patient,start_row,Start Row\na,1,2", "start_row twice"),
        ("patient,start_row,notes\na,1,b", "'notes'. Did you mean note"),
        ("patient,start_row\na,1,5", "row 2 has more cells"),
        ("patient,start_row\n\na,", "row 3: start_row is empty"),
        ("patient,start_row\na,12 px", "'12 px', which is not a plain number"),
        ("patient,start_row\na,inf", "not a plain number"),
        ('patient,start_row\na,"1,234"', "thousands or a fraction"),
        ("patient;start_row\na;1.234", "thousands or a fraction"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(range(256)), "CSV.* xlsx"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        values(read(content))


@pytest.mark.parametrize(
    "parts", [{"content.xml": ""}, {"xl/workbook.xml": ""}, {"xl/worksheets/sheet2.xml": "<a"}]
)
def test_a_damaged_workbook_is_named(tmp_path, parts):
    if "xl/worksheets/sheet2.xml" in parts:
        workbook(tmp_path / "t.xlsx", [["patient"]])
        with zipfile.ZipFile(tmp_path / "t.xlsx") as whole:
            parts = {name: whole.read(name) for name in whole.namelist()} | parts
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    with pytest.raises(InputError, match=r"t\.xlsx"):
        read_table(tmp_path / "t.xlsx", ["patient"])


@given(st.binary() | st.text(',;"\n\r\0 a1').map(lambda text: (CLEAN + text).encode()))
def test_any_bytes_give_rows_or_a_message(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content)
    try:
        outcome = str(read_table(path, ["patient"])[0])
    except InputError as error:
        outcome = str(error)
    assert "any.csv" in outcome


def test_tables_past_a_limit_are_refused_under_a_memory_cap(tmp_path):
    wide = ",".join(f"c{number}" for number in range(899))
    (tmp_path / "rows.csv").write_text("patient\n" + "a\n" * 200_001)
    (tmp_path / "cells.csv").write_text(f"patient,{wide}\n" + f"a,{wide}\n" * 2_300)
    (tmp_path / "columns.csv").write_text("patient" + ",a" * 5_000_000)
    with (tmp_path / "bytes.csv").open("wb") as file:
        file.truncate(3 * 10**9)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(21 * 10**6))
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
from breastcad.io.user_tables import *
for path in sys.argv[1:]:
    try: read_table(Path(path), ["patient"])
    except InputError as error: print(error)
"""
    assert run([sys.executable, "-c", script, *tmp_path.iterdir()]).output.count("limit") == 5


@pytest.mark.parametrize("note", ["№ 5", "左乳", "שד שמאל", "Ünal"])
def test_utf_8_is_never_taken_for_another_encoding(read, note):
    assert values(read(f"patient,start_row,note\n{note},1,{note}\n")) == [(note, 1, note)]


@pytest.mark.parametrize("delimiter", [",", ", ", ";", "\t"])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(
    "notes",
    [
        ["new", '"spiculated', "old", "old"],
        ["new", '"', '"', "old"],
        ["new", '"', "old", '"'],
        ["new", '"spiculated', "old", '"very large"'],
        ["new", '"spiculated', "old", 'about 1"'],
        ["new", '"spiculated', *["x" * 50] * 3000],
    ],
)
def test_a_stray_quote_that_would_swallow_rows_is_refused(read, notes, place, delimiter):
    rows = [["patient", "start_row"], *([f"p{row}", "1"] for row in range(len(notes)))]
    for cells, note in zip(rows, ["comment", *notes], strict=True):
        cells.insert(place, note)
    with pytest.raises(InputError, match=r"table\.csv, row 3 has a quotation mark"):
        read("\n".join(map(delimiter.join, rows)))


@pytest.mark.parametrize(
    ("cell", "note"),
    [
        ('"round, dense,\nnew, and near, too"', "round, dense,\nnew, and near, too"),
        ('about 1" wide', 'about 1" wide'),
        ('"big" mass', "big mass"),
    ],
)
def test_quotes_that_lose_nothing_are_read(read, cell, note):
    rows = read(f"patient,start_row,note\na,1,{cell}\nb,2,\n")
    assert values(rows) == [("a", 1, note), ("b", 2, "")]


def test_a_ditto_mark_is_not_a_patient(tmp_path):
    workbook(tmp_path / "t.xlsx", [["patient", "x"], ["a", 1], ['"', 2]])
    with pytest.raises(InputError, match=r"row 3: patient is .* a ditto mark"):
        read_table(tmp_path / "t.xlsx", ["patient"])


@pytest.mark.parametrize("last", [["Total:", "=SUM(B2:B3)"], ["Yhteensä", 30], [None, 30]])
def test_hidden_sheets_and_totals_are_skipped_and_reported(tmp_path, last):
    header, said = ["patient", "x"], []
    book = workbook(tmp_path / "t.xlsx", [header, ["p1", 10], ["p2", 20], last], [header, ["old"]])
    book.worksheets[2].sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    rows = read_table(tmp_path / "t.xlsx", ["patient"], warn=said.append)
    assert [row["patient"] for row in rows] == ["p1", "p2"]
    assert "row 4 is a row of totals" in said[0]
    assert "'Sheet2' of t.xlsx is hidden" in said[1]


@pytest.mark.parametrize("patients", [["p1", "p2", "p3"], ["a", "b", "c"]])
def test_a_patient_whose_numbers_happen_to_be_the_sums_is_kept(read, patients):
    rows = read("patient,start_row\n{},1\n{},2\n{},3\n".format(*patients))
    assert [row["patient"] for row in rows] == patients


@pytest.mark.parametrize("name", ["Sum", "Mean", "count"])
@pytest.mark.parametrize("cells", ["7,", "15,left", ","])
def test_a_patient_who_is_named_like_a_total_is_kept(read, name, cells):
    rows = read(f"patient,start_row,note\nLee,10,left\nKim,20,\n{name},{cells}\nRoy,5,\n")
    assert [row["patient"] for row in rows] == ["Lee", "Kim", name, "Roy"]


def test_true_totals_under_such_names_are_skipped_and_the_warning_names_the_label(tmp_path):
    patients, said = [["Lee", 10], ["Kim", 20], ["Roy", 5]], []
    totals = [["Sum", 35], ["Mean", 11.7], ["Count", 3]]
    workbook(tmp_path / "t.xlsx", [["patient", "x"], *patients, *totals])
    rows = read_table(tmp_path / "t.xlsx", ["patient"], warn=said.append)
    assert [row["patient"] for row in rows] == ["Lee", "Kim", "Roy"]
    assert len(said) == 3
    assert "row 6 is a row of totals, so it is not read. If Mean is a patient's ID" in said[1]
