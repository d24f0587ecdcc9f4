import subprocess
import sys

import pytest

from breastcad.io.result_tables import read_frame
from breastcad.phantoms import mri
from harness.seeing import brightness, table, tiles
from harness.support import AWKWARD_IDS, configure, snakemake


def test_the_mri_check_puts_faults_first_and_draws_each_box(tmp_path, visit):
    sound, misplaced, broken = (
        mri.make_study(patient, seed, "ge") for seed, patient in enumerate(AWKWARD_IDS[:3])
    )
    sound.series["t1"][0].SeriesDescription = "<b>t1</b>"
    misplaced.boxes = [misplaced.boxes[0]._replace(start_row=1, end_row=8)]
    del broken.series["post1"][7]
    mri.write_studies(tmp_path, [sound, misplaced, broken])
    with (tmp_path / "boxes.csv").open("a") as boxes:
        boxes.write("Nobody,1,2,1,2,1,2\n")
    snakemake(configure(tmp_path, mri={"images": "images", "boxes": "boxes.csv"}), "mri_check")

    page = visit(tmp_path / "results/mri/check.html")
    first = page.locator("section").first
    counts = {"patients found": "3", "patients used": "2", "patient excluded": "1"}
    assert counts.items() <= tiles(first).items()
    assert [row["Patient"] for row in table(first, "Excluded")] == [broken.patient]
    assert first.locator("figcaption b").all_inner_texts() == [misplaced.patient]
    absent, *doubts = (row["Reason"] for row in table(first, "Warnings"))
    assert "Nobody" in absent
    assert doubts[0].startswith("boxes.csv, row 3: The box")
    assert page.locator("polygon.mask").count()
    roles = [row["Role"] for row in table(page, "Each series") if row["Patient"] == sound.patient]
    assert roles == ["other", "pre", "post1", "post2"]
    frame = page.locator("figure", has_text=sound.patient).first.locator(".frame")
    inside, around = brightness(frame, frame.locator("polygon"))
    assert inside > 1.5 * around
    assert "phantoms" in page.locator("header").inner_text()
    assert str(sound.series["pre"][0].PatientName) not in page.content()


def test_the_mammography_check_puts_faults_first_and_draws_each_mark(women, tmp_path, visit):
    configure(tmp_path, mammography={"pairs": women / "pairs.csv", "masses": women / "masses.csv"})
    snakemake(tmp_path, "mammography_check")

    page, given = (
        visit(tmp_path / "results/mammography/check.html"),
        read_frame(women / "pairs.csv"),
    )
    [excluded] = table(page.locator("section").first, "Excluded")
    assert excluded["Patient"] == AWKWARD_IDS[1]
    assert excluded["Image"] == "Right CC"
    assert given["recent"][2] in excluded["Reason"]
    pairs = [[row["Patient"], row["Prior image"]] for row in table(page, "Each image")]
    assert sorted(pairs) == sorted(
        given.loc[[0, 1, 3, 4], ["patient", "prior"]].to_numpy().tolist()
    )
    frame = (
        page.locator("figure", has_text="Suspicious")
        .filter(has_text="script")
        .first.locator(".frame")
    )
    inside, around = brightness(frame, frame.locator("polygon"))
    assert inside > around + 10


@pytest.mark.parametrize("branch", ["mri", "mammography"])
def test_the_check_is_written_when_nobody_is_usable(tmp_path, visit, branch):
    (tmp_path / "images").mkdir()
    (tmp_path / "images/LICENSE").write_text("No image.")
    snakemake(configure(tmp_path, **{branch: {"images": "images"}}), f"{branch}_check")
    page = visit(tmp_path / f"results/{branch}/check.html")
    assert "No patient can be used" in page.locator(".caution").inner_text()
    assert "LICENSE" in table(page, "Files not used")[0]["Such as"]


def test_checks_and_predictions_load_nothing_heavy():
    modules = [
        f"breastcad.{a}.report.{b}" for a in ("mri", "mammography") for b in ("check", "prediction")
    ]
    program = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"tensorflow", "matplotlib", "sklearn", "scipy", "SimpleITK"} & set(loaded)
