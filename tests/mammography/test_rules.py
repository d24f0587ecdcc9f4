import os

import numpy as np
import pydicom
from PIL import Image

from breastcad.phantoms.mammography import write_cohort
from harness.support import configure, snakemake
from tests.mammography.archives import Archive, rows


def subtracted(run):
    return [job[1] for job in run.jobs if job[0] == "mammography_subtract_pair"]


def test_bad_input_is_listed_and_a_mended_file_reruns_its_pair_alone(tmp_path):
    cc, mlo = write_cohort(tmp_path, 1, seed=0, pixel_mm=0.8)
    archive, results = Archive(tmp_path), tmp_path / "results/mammography"
    listed = [f"{','.join(each.key)},{each.recent},{each.prior}" for each in (cc, mlo)]
    masses = archive.masses(
        "woman-001,L,CC,benign,170,230,4", "woman-001,L,MLO,benign,,,,mask.png", "stray,,,normal"
    )
    mask = np.zeros(pydicom.dcmread(mlo.recent).pixel_array.shape, np.uint8)
    mask[110:130, 50:70] = 255
    Image.fromarray(mask[1:]).save(tmp_path / "mask.png")
    configure(tmp_path, mammography={"pairs": archive.listing(*listed), "masses": masses})

    first = snakemake(tmp_path, "mammography_subtract")
    assert "the patient stray has no pair" in first.output
    (excluded,) = rows(results / "excluded.csv")
    assert excluded["pair"] == mlo.key.name
    assert "The mask mask.png is" in excluded["reason"]
    assert "x 170, y 230 lies outside the breast" in (results / "warnings.csv").read_text()
    assert snakemake(tmp_path, "mammography_subtract").jobs == []

    Image.fromarray(mask).save(tmp_path / "mask.png")
    os.utime(tmp_path / "mask.png", (1, 1))
    assert subtracted(snakemake(tmp_path, "mammography_subtract")) == [mlo.key.name]
    assert rows(results / "excluded.csv") == []
    assert [(mark["x"], mark["y"]) for mark in rows(results / "marks.csv")][1] == ("59.5", "119.5")
