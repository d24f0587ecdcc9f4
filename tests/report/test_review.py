"""A reader corrects a prediction in Chromium, from the disk, and a study takes her table."""

import shutil
from dataclasses import replace

import pydicom
import pytest
import yaml

from breastcad.cohort.paths import MammographyPaths, MriPaths, ReportPaths
from breastcad.geometry.grids import DukeBox
from breastcad.io.result_tables import read_frame
from breastcad.mammography.report.results import read_results
from breastcad.mri.index.user_tables import read_boxes
from breastcad.mri.prepare.scan import read_scans
from breastcad.report.page import Page
from harness.seeing import (
    brightness,
    click,
    drag,
    load,
    on_screen,
    open_patient,
    pane,
    press,
    rewritten,
    saved,
    states,
    type_keys,
    worklist,
)
from harness.support import AWKWARD_IDS, configure, snakemake

SCRIPT, EXCLUDED, SPACED, FORMULA = AWKWARD_IDS


def test_a_reviewed_mri_prediction_gives_a_study_its_boxes(scans, predicted_scans, tmp_path, visit):
    truth = {entry.patient: entry.value for entry in read_boxes(scans / "boxes.csv")}[SCRIPT]
    [scan] = read_scans(MriPaths(predicted_scans / "results/mri"), [SCRIPT])
    lesion = scan.delivered.carry(truth.box(), scan.grid)
    page = visit(predicted_scans / "report.html")
    assert worklist(page).keys() == {SCRIPT, SPACED, FORMULA}

    # The reader takes the first patient's lesion for missed, and draws it.
    open_patient(page, SCRIPT)
    axial, (top, left, bottom, right) = pane(page, "Axial"), lesion.rectangle
    axial.get_by_label("Slice").fill("0")
    page.keyboard.press("o")
    page.mouse.click(*on_screen(pane(page, "projection"), lesion.centre[:0:-1]))
    assert int(axial.get_by_label("Slice").input_value()) in lesion.slices
    page.keyboard.press("o")
    axial.get_by_label("Slice").fill(str(lesion.slices[0]))
    click(page, "Add lesion")
    drag(axial, (left, top), (right, bottom))
    page.keyboard.press("[")
    for _ in lesion.slices[1:]:
        page.keyboard.press("ArrowUp")
    page.keyboard.press("]")
    page.reload()
    page.get_by_text("Added 1").click()
    contrasts = {}
    for layer in ("Pre-contrast", "Post-contrast", "Subtraction"):
        click(page, layer)
        inside, around = brightness(pane(page, layer + " · Slice"), axial.locator("polygon.saved"))
        contrasts[layer] = inside - around
    assert (
        min(contrasts["Post-contrast"], contrasts["Subtraction"]) > contrasts["Pre-contrast"] + 40
    )
    click(page, "mark as read")
    press(page, "w")

    open_patient(page, FORMULA)
    click(page, "Accept")
    click(page, "benign")
    page.keyboard.press("m")
    press(page, "w")
    open_patient(page, SPACED)
    page.keyboard.press("m")
    press(page, "w")
    assert states(page) == {
        SCRIPT: "Read: 1 mark",
        FORMULA: "Read: 1 mark",
        SPACED: "Read: no lesion",
    }

    table = saved(page, tmp_path)
    assert "\n\"'=" in table.read_text()
    assert read_frame(table).set_index("patient")["label"][FORMULA] == "benign"
    plain = {"mask": "none", "motion": "none"}
    configure(tmp_path, mri={"images": scans / "images", "boxes": table, "preparation": plain})
    snakemake(tmp_path, "mri_prepare")
    marked = {
        scan.patient: [scan.to_duke(box) for box in scan.lesions]
        for scan in read_scans(MriPaths(tmp_path / "results/mri"), AWKWARD_IDS)
        if scan.marked
    }
    findings = read_frame(predicted_scans / "findings.csv").query("rank == 1").set_index("patient")
    accepted = DukeBox(*findings.loc[FORMULA, list(DukeBox._fields)])
    assert marked == {SCRIPT: [truth], FORMULA: [accepted], SPACED: []}


def test_a_reviewed_mammography_prediction_gives_a_study_its_masses(
    women, predicted_women, tmp_path, visit
):
    page = visit(predicted_women / "report.html")
    open_patient(page, SCRIPT)
    # One verdict and one label serve both views of a mass.
    page.keyboard.press("a")
    click(page, "benign")
    page.keyboard.press("m")
    press(page, "w")

    open_patient(page, FORMULA)
    missed = read_frame(women / "masses.csv").query("patient == @FORMULA").iloc[0]
    image = pydicom.dcmread(read_frame(women / "pairs.csv")["recent"].iloc[-1])
    page.keyboard.press("d")
    centre = missed["x"] + 0.5, missed["y"] + 0.5
    drag(pane(page, "CC"), centre, (centre[0] + 20, centre[1]))
    press(page, "w")
    assert states(page) == {SCRIPT: "Read: 2 marks", FORMULA: "Begun", SPACED: ""}
    assert set(read_frame(saved(page, tmp_path))["patient"]) == {SCRIPT}
    for patient in (FORMULA, SPACED):
        open_patient(page, patient)
        page.keyboard.press("m")
        press(page, "w")

    table = saved(page, tmp_path)
    configure(tmp_path, mammography={"pairs": women / "pairs.csv", "masses": table})
    snakemake(tmp_path, "mammography_subtract")
    marks = read_frame(tmp_path / "results/mammography/marks.csv")
    findings = read_frame(predicted_women / "findings.csv").query(
        "patient == @SCRIPT and rank == 1"
    )
    accepted, added = marks.query("patient == @SCRIPT"), marks.query("patient == @FORMULA")
    place = ["x", "y", "diameter_mm"]
    assert accepted[place].to_numpy() == pytest.approx(findings[place].to_numpy(), abs=0.5)
    assert list(accepted["label"]) == ["benign"] * 2
    assert added[place].to_numpy()[0] == pytest.approx(
        [missed["x"], missed["y"], 40 * image.ImagerPixelSpacing[0]], abs=0.5
    )
    pairs = read_frame(tmp_path / "results/mammography/pairs.csv").set_index("patient")
    assert pairs.loc[SPACED, ["status", "marks"]].tolist() == ["read", 0]
    assert len(marks) == 3

    # In another browser, the table brings her work back.
    page.evaluate("localStorage.clear()")
    assert "Loaded 3 patients" in load(visit(predicted_women / "report.html"), table)
    assert saved(page, tmp_path / "again").read_bytes() == table.read_bytes()
    open_patient(page, SCRIPT)
    assert page.locator("li.accepted h3 a").all_text_contents() == ["Finding 1"] * 2


@pytest.mark.slow
def test_the_saved_tables_train_a_study_of_each_branch(finished, tmp_path, visit):
    """A reader corrects a study's own marks: one box gains a neighbour, and one mass its label."""
    study = shutil.copytree(finished, tmp_path / "study", symlinks=True)
    page = visit(study / "results/report/mri/Phantom_002.html", "#scan-1-mark-1")
    box = page.locator("polygon.mark").last.bounding_box()
    page.keyboard.press("d")
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 2 * box["width"], box["y"] + 2 * box["height"])
    page.mouse.up()
    visit(study / "results/report/mammography/woman-001.html", "#left-cc-mark-1")
    page.keyboard.press("l")

    settings = yaml.safe_load((study / "config.yaml").read_text())
    visit(study / "results/report.html")
    for branch, key in ("mri", "boxes"), ("mammography", "masses"):
        settings[branch][key] = saved(page, tmp_path, f"#{branch}")
    jobs = snakemake(configure(study, **settings), presets=["small"], cores=2).rules
    assert any("train" in rule for rule in jobs)

    before, after = (
        {
            "boxes": read_frame(next(folder.glob("results/mri/experiments/*/lesions.csv"))),
            "masses": read_frame(folder / "results/mammography/lesions.csv"),
        }
        for folder in (finished, study)
    )
    assert sorted(after["boxes"]["patient"]) == sorted([*before["boxes"]["patient"], "Phantom_002"])
    changed = after["masses"][after["masses"]["label"] != before["masses"]["label"]]
    assert changed[["patient", "view"]].to_numpy().tolist() == [["woman-001", "CC"]]
    assert set(states(visit(study / "results/report.html").locator("#mri")).values()) <= {
        f"Given: {words}" for words in ("no lesion", "1 mark", "2 marks", "3 marks")
    }


def test_a_masss_views_stand_side_by_side_and_a_link_opens_at_it(predicted_women, visit):
    findings = read_frame(predicted_women / "findings.csv").query(
        "patient == @SCRIPT and rank == 1"
    )
    assert findings["mass"].nunique() == 1
    page = visit(predicted_women / "report.html")
    page.get_by_role("link", name=f"{SCRIPT}, Left MLO").first.click()
    assert "Finding 1 Left MLO" in " ".join(page.locator("li.selected").inner_text().split())
    boxes = []
    for frame in pane(page, "Left CC"), pane(page, "Left MLO"):
        outline = frame.locator("polygon.selected")
        inside, around = brightness(frame, outline)
        assert inside > around + 10
        boxes.append(outline.bounding_box())
    assert boxes[0]["x"] + boxes[0]["width"] < boxes[1]["x"]
    assert min(box["width"] for box in boxes) > 100
    for fact in ("Threshold", "2024-03-15", "2022-03-01"):
        assert fact in page.locator("aside").inner_text()
    assert page.evaluate("document.body.scrollHeight <= innerHeight")


def test_next_and_previous_follow_the_worklist_and_lead_back_to_her_row(predicted_women, visit):
    page = visit(predicted_women / "report.html")
    scores = read_frame(predicted_women / "findings.csv").groupby("patient")["suspicion"].max()
    by_score = list(scores.sort_values(ascending=False).index)
    assert list(worklist(page)) == by_score
    click(page, "Suspicion")
    open_patient(page, by_score[2])
    seen = []
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        press(page, key)
        seen.append(page.locator("h1").inner_text())
    assert seen == [by_score[1], by_score[0], by_score[1]]
    press(page, "w")
    assert page.locator("tr.current a:focus").inner_text() == by_score[1]
    assert list(worklist(page)) == by_score[::-1]


def test_work_follows_a_copy_of_the_folder_that_is_reported_again(predicted_women, tmp_path, visit):
    other = shutil.copytree(predicted_women, tmp_path / "other")
    page = visit(other / "report.html")
    open_patient(page, SCRIPT)
    type_keys(page, "a m")
    assert states(visit(rewritten(other, "mammography")))[SCRIPT] == "Read: 2 marks"
    assert states(visit(predicted_women / "report.html"))[SCRIPT] == "Read: 2 marks"


def test_a_missed_mark_is_in_her_headline_and_stays_in_the_table(finished, tmp_path, visit):
    paths = MammographyPaths(
        shutil.copytree(finished / "results/mammography", tmp_path / "results")
    )
    results = read_results(paths, paths, 2.0, ReportPaths(tmp_path))
    missed = replace(results, lesions=[row._replace(found=False) for row in results.lesions])
    Page("", [missed.write_pages("Patients")], False).write(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    page.get_by_label("Show").select_option("With a missed mark")
    assert "woman-003" not in worklist(page)
    open_patient(page, "woman-001")
    assert "2 of 2 marks missed" in page.locator(".lead").inner_text()
    page.keyboard.press("m")
    press(page, "w")
    given = read_frame(finished / "phantoms/mammography/masses.csv").query("patient == 'woman-001'")
    table, place = read_frame(saved(page, tmp_path)), ["x", "y", "radius"]
    hers = table.query("patient == 'woman-001'")
    assert hers[place].to_numpy() == pytest.approx(given[place].to_numpy(), abs=0.01)
    assert set(table["patient"]) == set(results.patients)
