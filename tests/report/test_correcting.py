"""What a reader's keys and clicks save, and that no work is lost or overruled in silence."""

import hashlib
import json
import shutil

import pytest

from harness.exams import (
    BOXES,
    MASSES,
    STUDIES,
    Exam,
    Found,
    lines,
    slice_index,
    write_report,
)
from harness.seeing import (
    click,
    drag,
    load,
    open_patient,
    pane,
    press,
    saved,
    states,
    type_keys,
    worklist,
)

MASS = [Found("Left CC", (30, 30, 8), mass=1), Found("Left MLO", (35, 40, 9), mass=1, score=0.8)]
WOMEN = [Exam("A", MASS), Exam("B"), Exam("C")]
BENIGN = ["A L CC 30 30 8 benign", "A L MLO 35 40 9 benign"]
SUSPICIOUS = [line.replace("benign", "suspicious") for line in BENIGN]


@pytest.fixture
def reading(tmp_path, visit):
    """`reading(exams, marks)` writes a report, and opens its first patient."""

    def opened(exams=WOMEN, marks="", folder="out"):
        page = visit(write_report(tmp_path / folder, exams, marks))
        open_patient(page, exams[0].patient)
        return page

    return opened


@pytest.fixture
def table(tmp_path):
    """`table(page)` goes to the worklist if need be, and returns the lines that it saves."""

    def lines_saved(page):
        if page.locator("#panes").count():
            press(page, "w")
        return lines(saved(page, tmp_path))

    return lines_saved


def tags(page):
    return page.locator("#panes .outlines text").all_text_contents()


@pytest.mark.parametrize(("call", "label"), [("suspicious", "benign"), ("benign", "suspicious")])
def test_a_label_holds_when_the_mass_is_accepted_again(reading, table, call, label):
    page = reading([Exam("A", [MASS[0]._replace(kind=call), MASS[1]._replace(kind="weak")])])
    type_keys(page, "j a")
    click(page, label)
    type_keys(page, "j a m")
    assert tags(page) == [f"1 ✓ {label}"] * 2
    assert table(page) == [line.replace("benign", label) for line in BENIGN]


def test_the_keys_after_a_click_on_a_label_or_the_slider_never_change_the_label(reading, table):
    page = reading()
    click(page, "benign")
    page.get_by_role("button", name="suspicious").first.focus()
    type_keys(page, "m")
    press(page, "ArrowRight")
    assert page.locator("h1").inner_text() == "B"
    assert table(page) == BENIGN


@pytest.mark.parametrize("title", STUDIES)
@pytest.mark.parametrize("ends", [(4, 10), (10, 4), (14, 18), (3, 1)])
def test_a_box_spans_its_two_ends_whichever_way_the_slices_are_numbered(
    reading, table, title, ends
):
    page = reading([Exam("A", titles=(title,))])
    axial = pane(page, "Axial")
    axial.get_by_label("Slice").fill(str(slice_index(title, 7)))
    type_keys(page, "d")
    drag(axial, (10, 20), (19, 29))
    for key, number in zip("[]", ends, strict=True):
        axial.get_by_label("Slice").fill(str(slice_index(title, number)))
        assert f"Slice {number}" in axial.inner_text()
        type_keys(page, key)
    type_keys(page, "m")
    assert table(page) == [f"A {STUDIES[title]} 21 29 11 19 {min(ends)} {max(ends)} lesion"]


@pytest.mark.parametrize("keys", ["a r m", "a m", "r m", "m"])
def test_no_verdict_on_a_finding_touches_the_given_mark_that_it_lies_in(reading, table, keys):
    finding = Found("Left CC", (30, 30, 8), "benign", mark_index=0)
    page = reading([Exam("A", [finding])], MASSES + "A,L,CC,31.5,29,12.25,suspicious")
    type_keys(page, keys)
    assert table(page) == ["A L CC 31.5 29 12.25 suspicious"]


def test_a_finding_replaces_a_given_mark_that_is_rejected(reading, table):
    finding = Found("Left CC", (30, 30, 8), "benign", mark_index=0)
    page = reading([Exam("A", [finding])], MASSES + "A,L,CC,31,29,12,suspicious")
    type_keys(page, "j j r k a")
    assert table(page) == ["A L CC 30 30 8 suspicious"]


def test_rejecting_a_mass_rejects_both_views_until_they_are_split(reading, table):
    page = reading()
    type_keys(page, "a r m")
    assert tags(page) == ["1 ✗ rejected"] * 2
    assert table(page) == ["A normal"]
    open_patient(page, "A")
    type_keys(page, "s a")
    assert table(page) == SUSPICIOUS[:1]


def test_a_double_click_acts_once_and_can_be_undone_after_a_reload(reading, table):
    page = reading([Exam("A")])
    for x in (20, 50, 80):
        type_keys(page, "d")
        drag(pane(page, "Left CC"), (x + 0.5, 60.5), (x + 10.5, 60.5))
    click(page, "Remove", click_count=2)
    click(page, "Mark as read", click_count=2)
    assert table(page) == [f"A L CC {x} 60 10 suspicious" for x in (50, 80)]
    open_patient(page, "A")
    type_keys(page, "Control+z Control+z Control+z Control+y m")
    assert table(page) == [f"A L CC {x} 60 10 suspicious" for x in (20, 50, 80)]


def test_a_drag_that_is_cancelled_or_misplaced_adds_nothing(reading, table):
    page = reading([Exam("A", titles=("Left CC",))])
    type_keys(page, "d")
    drag(pane(page, "Left CC"), (20, 20), (40, 40), release=False)
    type_keys(page, "Escape")
    page.mouse.up()
    type_keys(page, "p d")
    drag(pane(page, "Prior"), (20, 20), (40, 40))
    assert "not on the prior" in page.get_by_role("status").inner_text()
    type_keys(page, "m")
    assert table(page) == ["A normal"]


def test_an_accepted_candidate_is_listed_and_outlined_on_return(reading):
    page = reading([Exam("A", [Found("Left CC", (30, 30, 8), "weak")])])
    assert not tags(page)
    type_keys(page, "j a m")
    press(page, "w")
    open_patient(page, "A")
    assert page.locator("section > ol > li.accepted").is_visible()
    assert "Read: 1 mark" in page.locator("header").inner_text()
    assert tags(page) == ["1 ✓ suspicious"]


def test_saving_keeps_every_row_of_the_given_table(reading, table):
    """B has no right MLO image, and Z has no image at all."""
    kept = ["B,R,MLO,9,9,5,benign", "C,,,,,,normal", "Z,L,CC,500,600,70,suspicious"]
    page = reading([WOMEN[0], Exam("B", titles=("Left CC",)), WOMEN[2]], MASSES + "\n".join(kept))
    type_keys(page, "a m")
    assert table(page) == SUSPICIOUS + [" ".join(filter(None, row.split(","))) for row in kept]
    assert "3 patients came from a given" in page.get_by_role("status").inner_text()


def test_saving_keeps_a_given_boxs_label_and_does_not_clear_an_unread_scan(reading, table):
    page = reading([Exam("A", titles=tuple(STUDIES))], BOXES + "A,2024-02-29,1,2,3,4,5,6,Benign")
    box = "A 1.2.3.2 1 2 3 4 5 6 benign"
    assert table(page) == [box]
    open_patient(page, "A")
    type_keys(page, "m")
    assert table(page) == ["A 1.2.3.1 normal", box]


def test_labels_of_whole_breasts_are_kept_and_yield_to_a_reading(reading, table):
    given = "patient,laterality,label\nA,L,normal\nB,R,malignant\nC,L,benign\nC,R,normal"
    page = reading(marks=given)
    others = ["B R suspicious", "C L benign", "C R normal"]
    type_keys(page, "a")
    assert "A L CC 30 30 8 suspicious" not in table(page)  # Her right breast would pass for normal.
    open_patient(page, "A")
    type_keys(page, "m")
    assert table(page) == [*SUSPICIOUS, "A R normal", *others]


def test_the_worklist_counts_what_is_unsaved(reading, table):
    page = reading()
    type_keys(page, "a m")
    press(page, "ArrowRight")
    type_keys(page, "d")
    drag(pane(page, "Left CC"), (20, 20), (30, 20))
    press(page, "w")
    assert page.locator(".unsaved").inner_text() == "1 patient unsaved, 1 begun"
    assert table(page) == SUSPICIOUS
    assert page.locator(".unsaved").inner_text() == "1 begun"
    open_patient(page, "A")
    type_keys(page, "l")
    press(page, "w")
    assert page.locator(".unsaved").inner_text() == "1 patient unsaved, 1 begun"


@pytest.mark.parametrize(
    ("choice", "expected"),
    [("Keep mine", SUSPICIOUS), ("Take the table's", ["A R CC 70 70 9 benign"])],
)
def test_a_colleagues_table_is_a_conflict_until_the_reader_chooses(
    reading, table, choice, expected
):
    type_keys(reading(), "a m")
    page = reading(marks=MASSES + "A,R,CC,70,70,9,benign")
    assert "Right CC, benign. 9 mm" in page.get_by_role("alert").inner_text()
    assert "Table: benign" in tags(page)
    type_keys(page, "r")
    press(page, "w")
    assert states(page)["A"] == "Conflict"
    click(page, "Save marks")
    assert "Nothing was saved" in page.get_by_role("status").inner_text()
    open_patient(page, "A")
    click(page, choice, click_count=2)
    assert table(page) == expected
    open_patient(page, "A")
    type_keys(page, "Control+z")
    assert page.get_by_role("alert").is_visible()


def test_a_table_that_the_reader_saved_or_began_from_is_no_conflict(reading, table, tmp_path):
    page = reading()
    type_keys(page, "a m")
    table(page)
    inside = [Exam("A", [finding._replace(mark_index=0) for finding in MASS])]
    own = (tmp_path / "masses.csv").read_text()
    type_keys(reading(inside, own), "l")
    assert table(reading(inside, own)) == BENIGN


def test_a_loaded_table_that_differs_is_a_conflict_and_can_be_undone(reading, table, tmp_path):
    page = reading()
    type_keys(page, "a m")
    press(page, "w")
    (tmp_path / "other.csv").write_text(
        MASSES + "A,,,,,,normal\nB,L,CC,5,5,3,benign\nZ,,,,,,normal"
    )
    assert "For 1, it differs from your work" in load(page, tmp_path / "other.csv")
    assert states(page) == {"A": "Conflict", "B": "Read: 1 mark", "C": ""}
    click(page, "Take the table's for all")
    assert table(page) == ["A normal", "B L CC 5 5 3 benign", "Z normal"]
    page.reload()
    click(page, "Undo")
    click(page, "Undo")
    assert table(page) == SUSPICIOUS


def test_work_follows_a_moved_folder_and_another_models_findings(reading, table, tmp_path, visit):
    type_keys(reading(), "a l m")
    shutil.move(tmp_path / "out", tmp_path / "moved")
    assert table(visit(tmp_path / "moved/report.html")) == BENIGN
    page = reading([Exam("A", [Found("Right CC", (70, 70, 9))])], folder="moved")
    assert sorted(tags(page)) == ["+ ✓ benign", "+ ✓ benign", "1 ✗ not accepted"]
    assert table(page) == BENIGN


def test_a_new_view_keeps_her_marks_but_must_be_read(reading, table):
    type_keys(reading([Exam("A", MASS, ("Left CC", "Left MLO"))]), "a l m")
    page = reading()
    assert page.locator("#status").inner_text() == "Begun"
    type_keys(page, "m")
    assert table(page) == BENIGN


def test_another_cohorts_patient_of_the_same_id_is_kept_apart(reading, table):
    type_keys(reading([Exam("A", MASS, ("Left CC", "Left MLO"))]), "a m")
    page = reading([Exam("A", titles=("Right CC",))], folder="other")
    assert page.locator("#status").inner_text() == ""


def test_work_from_the_pages_of_the_last_release_is_taken_over(tmp_path, visit, table):
    """They stored { read, marks, rejected } under breastcad/<folder and model>/<her images>."""

    def stored(run, exam, **work):
        images = [exam.patient, *([f"pixels of {title}"] for title in exam.titles)]
        key = hashlib.sha256(json.dumps(images).encode()).hexdigest()[:24]
        return f"breastcad/{run * 24}/{key}", json.dumps({"rejected": [], **work})

    marks = [
        {"case": 2, "x": 30, "y": 30, "radius": 8, "label": "benign"},
        {"case": 0, "x": 7, "y": 8, "radius": 5, "label": "suspicious"},
    ]
    entries = [
        stored("a", WOMEN[0], read=True, marks=marks, rejected=["3,35,40,9"]),
        stored("a", WOMEN[1], read=True, marks=[]),
        stored("b", WOMEN[1], read=True, marks=marks[1:]),
        stored("a", WOMEN[2], read=False, marks=marks[1:]),
    ]
    report = write_report(tmp_path / "out", WOMEN)
    visit(report).evaluate("all => all.forEach(entry => localStorage.setItem(...entry))", entries)
    page = visit(report)
    assert states(page) == {"A": "Read: 2 marks", "B": "Conflict", "C": "Begun"}
    click(page, "Keep mine for all")
    open_patient(page, "A")
    assert sorted(tags(page)) == ["+ ✓ suspicious", "1 ✓ benign", "1 ✗ rejected"]
    assert table(page) == [BENIGN[0], "A R CC 7 8 5 suspicious", "B normal"]


def test_two_tabs_show_the_same_work_and_undo_overrules_neither(reading, table):
    first = reading()
    second = first.context.new_page()
    second.goto(first.url)
    type_keys(first, "a")
    second.locator("li.accepted").wait_for()
    type_keys(second, "l m")
    first.get_by_text("Read: 2 marks").wait_for()
    type_keys(first, "Control+z")
    first.get_by_role("status").filter(has_text="another page has changed").wait_for()
    assert table(first) == BENIGN


FILL_STORAGE = """() => {
    for (let size = 1 << 22, count = 0; size; ) {
        try { localStorage.setItem(count++, "x".repeat(size)); } catch { size >>= 1; }
    }
}"""


def test_a_change_that_full_storage_cannot_keep_is_not_shown_as_made(reading, table):
    page = reading()
    type_keys(page, "a m")
    press(page, "ArrowRight")
    page.evaluate(FILL_STORAGE)
    type_keys(page, "m")
    page.get_by_role("status").filter(has_text="storage is full").wait_for()
    assert page.locator("#status").inner_text() == ""
    assert table(page) == SUSPICIOUS


def test_the_filter_lasts_and_enter_opens_the_only_match(tmp_path, visit):
    page = visit(write_report(tmp_path, WOMEN))
    page.get_by_label("Show").select_option("Unread")
    page.get_by_label("Search patients").fill("b")
    press(page, "Enter")
    type_keys(page, "m")
    press(page, "w")
    assert page.get_by_label("Show").input_value() == "Unread"
    assert page.locator("tr.current a:focus").inner_text() == "B"
    page.get_by_label("Search patients").fill("")
    assert list(worklist(page)) == ["A", "C"]
