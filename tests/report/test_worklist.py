"""The worklist's rows, and that Load marks agrees with a study on every table."""

from datetime import date

import openpyxl
import pytest

from breastcad.errors import InputError
from breastcad.mammography.index.user_tables import read_mass_table
from breastcad.mri.index.user_tables import read_boxes
from breastcad.mri.report.views import MARKS
from breastcad.report.page import Link, Page, Section, Worklist, WorklistEntry
from harness.exams import BOXES, BRANCHES, MASSES, STUDIES, Exam, lines, write_report
from harness.seeing import click, load, saved, states, worklist

EXAMS = {
    "mammography": [Exam("P1"), Exam("P2"), Exam("007"), Exam("Zoë")],
    "mri": [Exam("P1", titles=tuple(STUDIES)), Exam("P2", titles=("Scan 1",))],
}
MARK = "P1,L,CC,30,40,5,benign\n"
BOX = "P2,,1,2,3,4,5,6,\n"
DUKE = "Patient ID,Start Row,End Row,Start Column,End Column,Start Slice,End Slice"
TAKEN = {
    "mammography": [
        "Masses of 2024\n\n"
        + MASSES
        + MARK
        + MASSES
        + "P2,NA,NA,NA,NA,NA,Normal\nTotal,,,30,40,5,",
        'Patient ID;Laterality;View;X;Y;Radius;Label\r\n"P1";left;cc;30,5;40;5;Malignant',
        (MASSES + "Zoë,R,MLO,3,4,5,suspicious").replace(",", "\t").encode("utf-16"),
        (MASSES + "Zoë,R,MLO,3,4,5,suspicious\n007,R,CC,0,119,1,benign").encode("cp1252"),
        "patient,laterality,view,x_min,y_min,x_max,y_max,label\nP1,R,CC,1,2,30,40,benign",
        "patient,laterality,pathology\nP1,L,malignant\nP1,R,normal\nP2,right,normal",
        MASSES[:-1] + ',note\nP1,L,CC,30,40,5,benign,"two\nlines"\nElse,R,CC,900,9,9,benign,',
        [
            MASSES[:-1].split(","),
            [7, "L", "CC", 30.5, 40, 5, "benign"],
            ["P2", *[None] * 5, "normal"],
        ],
    ],
    "mri": [
        f"{DUKE},Study\nP1,1,2,3,4,5,20,2024-02-29\nP1,,,,,,,20230131\nP2,1,120,3,4,5,6,NA",
        f'Boxes\n{DUKE.replace(",", ";")}\n"P2";1;2;3;4;5;6,0\n\nElse;1;2;3;4;5;600',
        f"{DUKE},StudyInstanceUID,Label\nP1,1,2,3,4,5,6,1.2.3.2,<b>cancer</b>",
        [[*DUKE.split(","), "Study"], ["P1", 1, 2, 3, 4, 5, 6, date(2024, 2, 29)]],
    ],
}
REFUSED = {
    "mammography": {
        MASSES + MARK + "P2,L,CC,two,40,5,benign": "row 3, x",
        MASSES + "P1,L,CC,30,40,5,<img src=x>": "<img src=x>",
        MASSES + "P1,L,CC,30,40,5,": "label is empty",
        MASSES + "P1,L,CC,30,40,0.5,benign": "at least 1 pixel",
        MASSES + "P1,L,CC,30,40,5,normal": "has a mark",
        MASSES + "P1,L,CC,,,,benign": "no place",
        MASSES + "P1,L,XCCL,30,40,5,benign": "one of CC, MLO",
        MASSES + MARK + "P2,L,CC,30,40,5,benign,more": "more cells",
        MASSES + MARK + "P2,ditto,CC,30,40,5,benign": "ditto",
        MASSES + 'P1,L,CC,30,40,5,"benign\n' + MARK: "quotation mark",
        MASSES.replace("radius", "radus") + MARK: "Did you mean radius",
        MASSES.replace(",", ";") + "P1;L;CC;1.234;40;5;benign": "thousands",
        "patient,laterality,label\nP1,L,benign\nP1,L,normal": "calls normal",
        "patient,laterality,view,x_min,y_min,x_max,y_max,label\nP1,R,CC,9,2,3,40,benign": "Swap",
        BOXES + BOX: "no column laterality",
    },
    "mri": {
        BOXES + "P2,,NA,NA,NA,NA,NA,NA,": "start_row is empty",
        BOXES + "P2,,1,2,3,4,5,6.5,": "whole number",
        BOXES + "P2,Monday,1,2,3,4,5,6,": "StudyInstanceUID or a date",
        MASSES + MARK: "no column start_row",
    },
}
MISFITS = {
    "mammography": {
        MASSES + "P1,L,CC,120,40,5,benign": "outside its image",
        MASSES + "P1,L,CC,30,-1,5,benign": "outside its image",
        MASSES + MARK + "7,L,CC,30,40,5,benign": 'the images have "007"',
        MASSES + "Else,L,CC,30,40,5,benign": "no patient of this run",
    },
    "mri": {
        BOXES + "P2,,1,2,3,4,6,5,": "reversed",
        BOXES + "P2,,1,2,3,4,5,21,": "slices 1 to 20",
        BOXES + "P2,,0,2,3,4,5,6,": "rows 1 to 120",
        BOXES + BOX + "P1,,1,2,3,4,5,6,": "any of 2 studies",
    },
}
"""A study reads these, but then stops or leaves the patient out, as they do not fit her images."""


def written(folder, content):
    if isinstance(content, list):
        workbook = openpyxl.Workbook()
        for row in content:
            workbook.active.append(row)
        workbook.active["A2"].number_format = "000"
        workbook.save(folder / "table.xlsx")
        return folder / "table.xlsx"
    (folder / "table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "table.csv"


def as_a_study_reads(modality, path):
    """A table's rows by the study's own reader. A date stands for the study of that day."""
    studies = {"20230131": "1.2.3.1", "20240229": "1.2.3.2"}
    rows = list(BRANCHES[modality].read_given(path))
    for row in rows:
        only = "1.2.3.1" if (modality, row["patient"]) == ("mri", "P2") else row["study"]
        row["study"] = studies.get(row["study"], only)
    return sorted(sorted(row.items()) for row in rows)


@pytest.mark.parametrize("modality", EXAMS)
def test_a_table_that_a_study_takes_is_loaded_and_saved_with_its_meaning(modality, tmp_path, visit):
    page = visit(write_report(tmp_path, EXAMS[modality]))
    for content in TAKEN[modality]:
        table = written(tmp_path, content)
        assert load(page, table).startswith("Loaded"), content
        again = saved(page, tmp_path)
        assert as_a_study_reads(modality, again) == as_a_study_reads(modality, table), content
        click(page, "Undo")


@pytest.mark.parametrize("modality", EXAMS)
def test_a_table_that_a_study_refuses_is_named_and_nothing_is_loaded(modality, tmp_path, visit):
    page = visit(write_report(tmp_path, EXAMS[modality]))
    for content, cause in (REFUSED[modality] | MISFITS[modality]).items():
        table = written(tmp_path, content)
        assert cause in load(page, table)
        assert set(states(page).values()) == {""}
        if content in REFUSED[modality]:
            with pytest.raises(InputError):
                (read_boxes if modality == "mri" else read_mass_table)(table)


def test_a_loaded_mask_is_listed_and_saved_as_it_came(tmp_path, visit):
    page = visit(write_report(tmp_path, EXAMS["mammography"]))
    load(page, written(tmp_path, "patient,laterality,view,label,mask\nP1,L,CC,benign,masks/a.png"))
    assert lines(saved(page, tmp_path)) == ["P1 L CC masks/a.png benign"]
    assert "masks/a.png" in visit(tmp_path / "report/mammography/P1.html").inner_text("li.accepted")


def worklist_of(folder, count):
    entries = [
        WorklistEntry(
            f"P{n}",
            f"key-{n}",
            [{"cells": {"patient": f"P{n}", "study": "1.2.3.4"}}],
            [],
            {"Patient": Link(f"P{n}", "report.html"), "Score": n * 7 % count / count},
            ["With findings"] if n % 2 else [],
        )
        for n in range(count)
    ]
    page = Page("", [Section("", [Worklist("mri", "run", MARKS, entries)])], False)
    page.write(folder / "report.html")
    return folder / "report.html"


def test_a_worklist_of_5000_draws_one_page_of_rows(tmp_path, visit):
    page = visit(worklist_of(tmp_path, 5000), "#mri/P4321")
    assert page.locator("tbody tr").count() == 50
    assert page.locator("tr.current a").inner_text() == "P4321"
    click(page, "Patient")
    assert list(worklist(page))[:11] == [f"P{n}" for n in range(11)]
    click(page, "Next rows")
    assert next(iter(worklist(page))) == "P50"
    page.get_by_label("Show").select_option("With findings")
    page.get_by_label("Search patients").fill("p499")
    assert list(worklist(page)) == ["P499", "P4991", "P4993", "P4995", "P4997", "P4999"]
