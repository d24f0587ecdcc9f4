"""The manual's steps for MAMA-MIA, on phantoms in its layout."""

import pytest

from breastcad.io.result_tables import read_frame
from breastcad.phantoms.mri import SHAPE, make_study
from harness.support import breastcad, configure, snakemake
from tests.mri.archives import PLAIN
from tests.mri.volume_files import box_mask, itk_image, save, save_phases


def write_download(folder, seeds):
    for seed in seeds:
        patient = f"DUKE_{seed:03}"
        study = make_study(patient, seed)
        axes = ["RAS", "PSR"][seed % 2]
        save_phases(study, folder / "images" / patient, f"{patient}_000{{}}.nii.gz", axes)
        mask = itk_image(study.series["post1"], box_mask(SHAPE, *study.boxes))
        save(mask, folder / f"segmentations/expert/{patient}.nii.gz")
    return folder / "images", folder / "segmentations/expert"


@pytest.mark.slow
def test_from_the_download_to_a_report_and_a_prediction(tmp_path):
    images, masks = write_download(tmp_path / "download", range(4))
    mri = {"images": images, "masks": masks, "folds": 2, "training": {"steps": 2}}
    study = configure(tmp_path / "study", mri=mri | {"preparation": PLAIN})
    snakemake(study, "mri_check", "all", presets=["small"])
    assert "DUKE_003" in (study / "results/mri/check.html").read_text()
    assert "Dice" in (study / "results/report.html").read_text()
    lesions = read_frame(study / "results/mri/experiments/default/lesions.csv")
    assert (len(lesions), "dice" in lesions) == (4, True)

    images, masks = write_download(tmp_path / "new", [5])
    out = tmp_path / "out"
    breastcad("predict", study, images, "--marks", masks, "--out", out, "--cores", 1)
    assert list(read_frame(out / "cases.csv")["lesions"]) == [1]
    assert "dice" in set(read_frame(out / "metrics.csv")["metric"])
    assert [path.name for path in out.glob("volumes/D*")] == ["DUKE_005_study1_findings.nii.gz"]
