import subprocess
from math import nan
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from breastcad.cohort.case import Case
from breastcad.io.files import write_if_changed
from breastcad.report import page as blocks
from breastcad.report.pictures import Picture, Shape, Window, cut, embedded, pointer
from breastcad.report.provenance import commit
from breastcad.report.review.patient import PatientRows
from breastcad.report.words import Measure, counted, number, percent
from harness.seeing import brightness, table

MARKUP = '"><script>alert(1)</script><img src=x onerror=alert(2)>{{ 7 * 7 }}&amp;'
WHOLE = Window(0, 0, 1200, 1600)
SQUARE = Shape("mark", [(800, 200), (960, 200), (960, 360), (800, 360)])


def written(folder, *content, title="A page"):
    path = folder / "page.html"
    blocks.Page(title, [blocks.Section(title, content)], phantoms=False).write(path)
    return path


def spot():
    """A quarter-size image of `WHOLE` that is white in `SQUARE` alone."""
    image = Image.new("L", (300, 400))
    ImageDraw.Draw(image).rectangle((200, 50, 239, 89), fill=255)
    return image


def test_markup_stays_text_in_every_block(tmp_path, visit):
    picture = Picture(embedded(spot()), WHOLE, [SQUARE._replace(label=MARKUP)], MARKUP, MARKUP)
    row = {MARKUP: MARKUP, "link": blocks.Link(MARKUP, "page.html"), "n": Measure(MARKUP)}
    every_kind = [
        MARKUP,
        *(kind(MARKUP) for kind in (blocks.Lead, blocks.Caution, blocks.Heading)),
        blocks.Listing(MARKUP, MARKUP),
        blocks.Table(MARKUP, [row], MARKUP),
        blocks.Tiles([blocks.Tile(Measure(MARKUP, MARKUP), MARKUP)]),
        blocks.Charts([blocks.Chart(picture.source, MARKUP, MARKUP)]),
        blocks.Gallery(MARKUP, [picture], MARKUP),
        blocks.Linked(MARKUP, blocks.Link(MARKUP, "page.html")),
    ]
    page = visit(written(tmp_path, *every_kind, title=MARKUP))
    assert page.locator("script").count() == 1
    assert page.locator("h1").inner_text() == MARKUP
    assert table(page, MARKUP) == [dict.fromkeys(row, MARKUP)]


def test_a_file_name_that_is_not_utf8_is_shown_escaped(tmp_path):
    name = b"caf\xe9.dcm".decode(errors="surrogateescape")
    assert r"caf\udce9.dcm" in written(tmp_path, name).read_text()


def test_an_outline_lies_on_its_pixels_however_the_picture_is_cut(tmp_path, visit):
    window = WHOLE.around(SQUARE, 700)
    whole = Picture(embedded(spot()), WHOLE, [SQUARE], "whole")
    cut_out = Picture(embedded(cut(spot(), WHOLE, window)), window, [SQUARE], "cut")
    gallery = blocks.Gallery("Spots", [whole, cut_out])
    frames = visit(written(tmp_path, gallery)).locator(".frame").all()
    assert len(frames) == 2
    for frame in frames:
        assert brightness(frame, frame.locator("polygon")) == pytest.approx((255, 0), abs=3)


def test_a_gallerys_outlines_can_be_hidden(tmp_path, visit):
    gallery = blocks.Gallery("Spots", [Picture(embedded(spot()), WHOLE, [SQUARE], "A")])
    first, second = visit(written(tmp_path, gallery, gallery)).locator(".outlined").all()
    first.get_by_label("Outlines").uncheck()
    assert [each.locator("polygon:visible").count() for each in (first, second)] == [0, 1]


@pytest.mark.parametrize(
    ("kinds", "score", "threshold", "answer"),
    [
        (["weak"], 0.1, 0.5, "Nothing found"),
        (["benign", "weak"], 0.9, 0.5, "1 finding, none called suspicious"),
        (["benign", "suspicious"], 0.9, 0.5, "2 findings, 1 called suspicious"),
        (["finding"], 0.9, 0.5, "1 finding"),
        (["weak"], nan, nan, "Not scored: the training patients had one class"),
        ([], nan, None, "In no test set, so not searched"),
    ],
)
def test_an_answer_claims_no_more_than_was_scored(kinds, score, threshold, answer):
    rows = [SimpleNamespace(kind=k, score=score, above_threshold=k != "weak") for k in kinds]
    assert PatientRows("P", [], rows, [], [], threshold).answer == answer


def test_a_finding_is_false_only_above_the_threshold_in_no_mark_of_a_case_that_was_read():
    cases = [
        Case(patient="P", name=name, was_read=name == "read", lesions=1)
        for name in ("read", "unread")
    ]
    rows = [
        SimpleNamespace(
            patient="P", case=case.name, score=0.5, above_threshold=above, mark_index=mark
        )
        for case in cases
        for above in (True, False)
        for mark in (None, 0)
    ]
    assert PatientRows("P", cases, rows, [], [], 0.5).false == 1
    assert PatientRows("P", cases[1:], rows, [], [], 0.5).false is None


@given(st.integers(0, 1199), st.integers(0, 1599), st.integers(0, 600), st.integers(1, 3000))
def test_a_close_up_holds_its_outline_and_stays_inside_the_image(x, y, size, least):
    corner = min(x + size, WHOLE.width), min(y + size, WHOLE.height)
    left, top, width, height = WHOLE.around(Shape("mark", [(x, y), corner]), least)
    assert 0 <= left <= x <= corner[0] <= left + width <= WHOLE.width
    assert 0 <= top <= y <= corner[1] <= top + height <= WHOLE.height


@pytest.mark.parametrize(("top", "outside"), [(200, 360), (1400, 1400)])
def test_a_pointer_stands_beside_its_outline_and_inside_the_picture(top, outside):
    subject = Shape("mark", [(800, top), (960, top + 160)])
    tip, *base = pointer(subject, WHOLE).points
    assert tip == pytest.approx((880, outside), abs=20)
    assert all(0 < y < WHOLE.height and not top <= y <= top + 160 for _, y in (tip, *base))


def test_numbers_read_as_a_person_writes_them():
    assert percent(0.9446, 0.9, 1) == ("94.5\xa0%", "90.0 to 100.0")
    assert [number(each) for each in (77963, 0.5, float("nan"), None)] == [
        "77,963",
        "0.50",
        "–",
        "–",
    ]
    assert [counted(each, "scan") for each in (1, 0.5, 5031)] == [
        "1 scan",
        "0.5 scans",
        "5,031 scans",
    ]


def test_the_commit_is_the_checkouts_and_never_that_of_a_repository_around_an_install(tmp_path):
    def git(*arguments):
        author = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        return subprocess.check_output(["git", "-C", tmp_path, *author, *arguments], text=True)

    git("init", "-q")
    (tmp_path / "file").write_text("one")
    git("add", "file")
    git("commit", "-qm", "One")
    head = git("rev-parse", "HEAD").strip()
    assert commit(tmp_path / "src/breastcad") == head
    assert commit(tmp_path / "lib/breastcad") == ""
    origin = tmp_path / "lib/breastcad-1.dist-info/direct_url.json"
    write_if_changed(origin, '{"url": "file:///x", "vcs_info": {"vcs": "git", "commit_id": "abc"}}')
    assert commit(tmp_path / "lib/breastcad") == "abc"
    (tmp_path / "file").write_text("two")
    assert commit(tmp_path / "src/breastcad") == f"{head}, with changes"
