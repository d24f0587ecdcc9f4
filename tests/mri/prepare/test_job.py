"""Preparation through the workflow, and on real studies."""

import csv
import os
import shutil
import signal
import subprocess
import time
from xml.etree import ElementTree

import numpy as np
import pydicom
import pytest
from PIL import Image

from breastcad.errors import InputError
from breastcad.mri.prepare.job import prepare_patient
from breastcad.mri.prepare.scan import ScanCohort
from breastcad.phantoms.mri import write_studies
from breastcad.settings.mri_preparation import Preparation
from harness.support import configure, snakemake, snakemake_command
from tests.mri.archives import PLAIN, SHAPE, phantom, prepare, repaint

DUKE_BOXES = {"001": (234, 271, 308, 341, 89, 112), "153": (47, 82, 90, 124, 83, 100)}


def read_csv(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def real(data, duke, once):
    def run(folder):
        configure(folder, mri={"images": duke, "boxes": data / "duke/Annotation_Boxes.xlsx"})
        snakemake(folder, "mri_prepare")

    return once("mri-prepared", run) / "results/mri"


@pytest.mark.parametrize("number", DUKE_BOXES)
def test_the_xml_boxes_lie_on_the_real_lesions(real, number):
    folder = real / f"patients/Breast_MRI_{number}"
    top, bottom, left, right, first, last = DUKE_BOXES[number]
    xmls = sorted(folder.glob("annotations/*.xml"))
    assert [int(xml.stem[-3:]) for xml in xmls] == [*range(first, last + 1)]
    root = ElementTree.parse(xmls[len(xmls) // 2]).getroot()
    assert root.findtext("object/name") == "tumor"
    box = {edge.tag: int(edge.text) for edge in root.find("object/bndbox")}
    assert box == {"xmin": left, "ymin": top, "xmax": right, "ymax": bottom}
    files = sorted(folder.glob("images/*.png"))
    uptake = np.stack([np.asarray(Image.open(file))[..., 2] for file in files])
    assert uptake.shape == (160, 448, 448)
    column = uptake[:, top - 1 : bottom, left - 1 : right]
    profile = np.percentile(column, 90, axis=(1, 2))
    inside = range(first - 1, last)
    assert profile.argmax() in inside
    assert profile.max() > 150
    assert profile[inside].mean() > 2 * np.delete(profile, inside).mean()


def test_the_real_t1_and_seg_are_left_out(real):
    rows = read_csv(real / "patients/Breast_MRI_153/series.csv")
    roles = {row["series_number"]: row["role"] for row in rows}
    assert roles == {"2": "pre", "4": "post1", "7": "post2", "26": "other", "300": "other"}


def test_the_study_cut_short_is_excluded_and_the_others_go_on(real):
    (row,) = read_csv(real / "excluded.csv")
    assert row["patient"] == "Breast_MRI_002"
    assert "cut short" in row["reason"]
    cohort = ScanCohort.read(real / "cohort.json")
    assert [patient[-3:] for patient in cohort.by_patient] == [*DUKE_BOXES]
    assert cohort.excluded == 1


def test_the_papers_input_is_one_grey_image_a_slice_and_post_contrast_phase(tmp_path):
    study = phantom(shape=(4, 448, 448))
    outcome = prepare(
        tmp_path, study, preparation={"channels": "post-contrast", "normalise": "slice"}
    )
    assert [image.series_number for image in outcome.scan.images] == [5] * 4 + [8] * 4
    for image, levels in zip(outcome.scan.images, outcome.volume, strict=True):
        pixels = pydicom.dcmread(image.source).pixel_array
        assert np.abs(levels - 255.0 * pixels / pixels.max()).max() < 0.51
    (box,) = study.boxes
    assert len(list(outcome.folder.rglob("*.xml"))) == 2 * (box.end_slice - box.start_slice + 1)


def test_only_a_changed_patient_is_prepared_again(tmp_path):
    studies = [phantom(patient, seed) for seed, patient in enumerate(["A", "B/{1}", "C"])]
    write_studies(tmp_path, studies)
    configure(tmp_path, mri={"images": "images", "boxes": "boxes.csv"})
    snakemake(tmp_path, "mri_prepare")
    before = ScanCohort.read(tmp_path / "results/mri/cohort.json")
    assert not snakemake(tmp_path, "mri_prepare").jobs

    (image,) = repaint(studies[0].series["pre"][:1], np.flipud)
    image.save_as(tmp_path / "images/A/study-1/pre/1-1.dcm", enforce_file_format=True)
    shutil.rmtree(tmp_path / "images/C")
    jobs = snakemake(tmp_path, "mri_prepare").jobs
    assert [job for job in jobs if job[0] == "mri_prepare_patient"] == [
        ("mri_prepare_patient", "A")
    ]
    after = ScanCohort.read(tmp_path / "results/mri/cohort.json")
    assert list(after.by_patient) == ["A", "B/{1}"]
    assert after.digest != before.digest
    kept = sorted(folder.name for folder in (tmp_path / "results/mri/patients").iterdir())
    assert kept == ["A", "B~2F~7B1~7D"]


def test_a_run_killed_half_way_gives_the_same_when_run_again(tmp_path, study, clean):
    write_studies(tmp_path, [study])
    configure(tmp_path, mri={"images": "images", "boxes": "boxes.csv", "preparation": PLAIN})
    images = tmp_path / "results/mri/patients/P/images"
    run = subprocess.Popen(snakemake_command(tmp_path, "mri_prepare"), start_new_session=True)
    while run.poll() is None and not any(images.glob("*.png")):
        time.sleep(0.002)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    assert not (tmp_path / "results/mri/cohort.json").exists()
    snakemake(tmp_path, "mri_prepare")
    assert [(images / file.name).read_bytes() for file in clean.files] == clean.result[0]


def test_a_full_disk_fails_the_job_and_excludes_nobody(tmp_path, study):
    images = tmp_path / "results/patients/P/images"
    images.mkdir(parents=True)
    (images / f"study1-post1-{SHAPE[0] // 2:03}.png").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        prepare(tmp_path, study)
    assert not (images.parent / "patient.json").exists()


@pytest.mark.parametrize("compressed", [False, True])
def test_an_archive_out_of_reach_fails_the_job_and_excludes_nobody(tmp_path, study, compressed):
    if compressed:
        study.series["post1"][-1].compress(pydicom.uid.RLELossless)
    folder = prepare(tmp_path, study).folder
    (folder / "patient.json").unlink()
    (tmp_path / "images").rename(tmp_path / "unmounted")
    with pytest.raises(InputError, match=r"\.dcm was indexed, but cannot be read now"):
        prepare_patient(tmp_path / "results/index/manifests/P.json", Preparation(), folder)
    assert not (folder / "patient.json").exists()


def test_no_usable_patient_is_an_error_that_gives_the_reasons(tmp_path):
    write_studies(tmp_path, [phantom(patient, lesions=0) for patient in "AB"])
    configure(tmp_path, mri={"images": "images", "boxes": "boxes.csv"})
    run = snakemake(tmp_path, "mri_prepare", check=False)
    assert run.code
    assert "2 such as A: the study has no row in boxes.csv" in run.output
    assert len(read_csv(tmp_path / "results/mri/excluded.csv")) == 2
