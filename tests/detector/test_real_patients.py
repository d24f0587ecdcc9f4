import numpy as np
import pydicom
import pytest

from breastcad.cohort.paths import EvaluationPaths, MriPaths
from breastcad.io.result_tables import read_frame
from breastcad.mri.prepare.scan import read_scans
from breastcad.mri.study.detect import detect_scans
from breastcad.mri.study.findings import link_and_match
from breastcad.mri.study.measuring import write_measured
from breastcad.settings.detector import Detector, Linking
from harness.support import configure, snakemake

pytestmark = pytest.mark.slow

EXPERIMENT = "results/mri/experiments/default"
PATIENT = "Breast_MRI_001"
PLACE = ["x_mm", "y_mm", "z_mm"]


@pytest.fixture(scope="session")
def experiment(data, duke, once):
    def run(folder):
        study = {"images": duke, "boxes": data / "duke/Annotation_Boxes.csv", "folds": 2}
        snakemake(configure(folder, mri=study), f"{EXPERIMENT}/findings.csv", presets=["small"])

    return once("two real patients", run) / EXPERIMENT


def turn_by_180_degrees(image):
    axes = np.reshape(image.ImageOrientationPatient, (2, 3))
    lengths = np.multiply((image.Columns - 1, image.Rows - 1), image.PixelSpacing[::-1])
    image.ImagePositionPatient = (image.ImagePositionPatient + lengths @ axes).round(6).tolist()
    image.ImageOrientationPatient = (-axes).ravel().round(8).tolist()
    image.PixelData = image.pixel_array[::-1, ::-1].tobytes()


def number_the_other_way(image):
    image.InstanceNumber = 161 - image.InstanceNumber


def test_each_patients_lesion_is_the_first_finding_of_the_others_model(experiment):
    first = read_frame(experiment / "findings.csv").query("rank == 1")
    assert first.set_index("patient").lesion.to_dict() == {PATIENT: 1, "Breast_MRI_153": 1}


@pytest.mark.parametrize("change", [turn_by_180_degrees, number_the_other_way])
def test_the_finding_stays_in_its_place_however_the_study_is_stored(
    change, experiment, duke, tmp_path
):
    (tmp_path / "images").mkdir()
    for number, path in enumerate(next(duke.rglob(PATIENT)).rglob("*.dcm")):
        change(image := pydicom.dcmread(path))
        image.save_as(tmp_path / f"images/{number}.dcm")
    snakemake(configure(tmp_path, mri={"images": tmp_path / "images"}), "mri_prepare")
    before = read_frame(experiment / "findings.csv").query("rank == 1 and patient == @PATIENT")
    model = experiment / f"fold-{before.fold.item():02}/model"
    paths = MriPaths(tmp_path / "results/mri")
    boxes = detect_scans(model, Detector(), paths, [PATIENT])
    scans, tables = list(read_scans(paths, [PATIENT])), EvaluationPaths(tmp_path / "after")
    measured = write_measured(
        link_and_match(scans, [boxes], 0, Linking()), paths, scans, tables, "outline"
    )
    after = measured.findings.query("rank == 1")
    assert np.linalg.norm(after[PLACE].to_numpy(float) - before[PLACE].to_numpy(float)) < 3
    assert after[["start_row", "start_slice"]].values.tolist() != (
        before[["start_row", "start_slice"]].values.tolist()
    )
