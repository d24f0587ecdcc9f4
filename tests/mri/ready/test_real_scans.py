"""The ready model, the mask and motion correction on real scans that it never learnt from."""

import tarfile

import numpy as np
import pydicom
import pytest

from breastcad.cohort.paths import MriPaths
from breastcad.geometry.fields import warp
from breastcad.geometry.nifti import read_labels
from breastcad.io.result_tables import read_frame
from breastcad.mri.index.manifest import DynamicRun
from breastcad.mri.prepare.motion import PhaseRegistration
from breastcad.mri.prepare.scan import RUN_FILE, read_marked_scans
from breastcad.mri.prepare.uptake import Uptake
from breastcad.mri.prepare.volumes import read_volume
from breastcad.mri.tissue.sites import Site
from harness.support import breastcad
from tests.dicom.judges import assert_valid
from tests.mri.prepare.test_motion import bent

pytestmark = pytest.mark.slow

PATIENTS = ["Breast_MRI_001", "Breast_MRI_153"]
HEART = {"Breast_MRI_001": (62, 335, 280), "Breast_MRI_153": (80, 300, 240)}
"""A place in each one's heart, on the prepared grid."""


@pytest.fixture(scope="module")
def out(data, duke, once):
    def run(folder):
        marks = data / "duke/Annotation_Boxes.csv"
        breastcad("predict", duke, "--marks", marks, "--out", folder / "out", "--cores", 1)

    return once("ready-mri", run) / "out"


def prepared(out, patient):
    """The scan, and its mask on the prepared grid."""
    paths = MriPaths(out / "results/mri")
    (scan,) = read_marked_scans(paths, [patient])
    mask = read_labels(paths.patient(patient) / scan.mask) > 0
    return scan, mask.repeat(4, axis=1).repeat(4, axis=2)


@pytest.mark.parametrize("patient", PATIENTS)
def test_the_cancer_comes_first_with_few_false_findings(out, patient):
    findings = read_frame(out / "findings.csv").query("patient == @patient")
    assert findings.iloc[0][["hit", "above_threshold"]].all()
    assert len(findings.query("above_threshold and not hit and site != 'axilla'")) <= 1
    assert findings.query("above_threshold and site == 'chest wall'").empty


def predicted(data, name, folder):
    with tarfile.open(data / f"mri-scans/{name}.tar.xz") as archive:
        archive.extractall(folder / "in", filter="data")
    breastcad("predict", folder / "in", "--out", folder / "out", "--cores", 1)
    return read_frame(folder / "out/findings.csv").query("above_threshold")


def test_another_hospital_s_scan_has_no_finding_in_the_chest_wall(data, tmp_path):
    """It did not set the threshold. Nothing in it stands out but a focus at the right nipple."""
    findings = predicted(data, "lisbon-01", tmp_path)
    assert len(findings) <= 2
    assert (findings["from_nipple_mm"] < 60).all()
    (case,) = read_frame(tmp_path / "out/cases.csv").itertuples()
    assert 0 < case.left_background_percent < 50
    assert 0 < case.right_background_percent < 50


def test_a_sagittal_scan_s_large_cancer_is_one_finding(data, tmp_path):
    """It did not set the threshold. The cancer's span is model-labelled, by a threshold."""
    first, *others = predicted(data, "UCSF-BR-06", tmp_path).itertuples()
    assert (first.side, first.site) == ("left", "breast")
    assert (first.x_mm, first.y_mm, first.z_mm) == pytest.approx((102, -38.5, -17.5), abs=10)
    assert 20_000 < first.volume_mm3 < 45_000
    assert len(others) <= 2
    assert_valid(tmp_path / "out/dicom", files=2)


@pytest.mark.parametrize("patient", PATIENTS)
def test_the_mask_holds_the_cancer_and_not_the_heart(out, patient):
    scan, mask = prepared(out, patient)
    assert mask[scan.lesions[0].voxels].all()
    assert not mask[tuple(slice(at - 25, at + 25) for at in HEART[patient])].any()


def test_the_mask_holds_the_radiologists_breast(out, duke):
    scan, mask = prepared(out, PATIENTS[1])
    seg = pydicom.dcmread(next(duke.rglob("*Segmentation*/*.dcm")))
    breast = np.zeros_like(mask)
    for about, frame in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
        index, *_ = scan.grid.from_mm(about.PlanePositionSequence[0].ImagePositionPatient)
        breast[int(index)] |= frame > 0
    assert mask[breast].mean() >= 0.98
    sites = read_labels(out / "results/mri/patients" / PATIENTS[1] / scan.mask)
    named = (sites.repeat(4, axis=1).repeat(4, axis=2) == Site.BREAST) & breast
    # Two of the four outlined slices are above and below the breasts, where fat passes for muscle.
    assert named.sum() >= 0.8 * breast.sum()
    assert named[40:120].sum() >= 0.95 * breast[40:120].sum() > 0


@pytest.mark.parametrize("patient", PATIENTS)
def test_the_outline_lies_in_the_radiologists_box(out, patient):
    scan, _ = prepared(out, patient)
    outline = read_labels(next(out.glob(f"volumes/{patient}*findings.nii.gz"))) == 1
    inside = outline[scan.grid.carry(scan.lesions[0], scan.delivered).voxels]
    assert inside.sum() >= 0.98 * outline.sum()
    assert inside.mean() > 0.2


def test_the_dicom_results_are_valid(out):
    assert_valid(out / "dicom", files=5)


@pytest.mark.parametrize("patient", PATIENTS)
def test_a_bent_pre_contrast_phase_is_restored(out, patient):
    """Voxels count as falsely enhancing by 25 grey levels more than in the scan as it was taken."""
    scan, mask = prepared(out, patient)
    study = DynamicRun.read(MriPaths(out / "results/mri").patient(patient) / RUN_FILE.format(0))
    pre, post = (np.stack(list(read_volume(phase)[0])) for phase in (study.pre, study.posts[0]))
    moved = bent(pre, scan.voxel_mm, 5, seed=1)
    registration = PhaseRegistration(post, scan.grid, mask[:, ::4, ::4], finest_mm=0)
    still, restored = (
        warp(volume, registration.displacements(volume), scan.voxel_mm) for volume in (pre, moved)
    )
    level = 25 / 255 * Uptake(pre, post).white_enhancement

    def brighter(a, b):
        return np.count_nonzero((a - b > level) & mask)

    assert brighter(still, restored) < brighter(pre, moved) / 10
    assert brighter(still, post) <= brighter(pre, post)
    box = scan.lesions[0].voxels
    gain = (post - pre)[box]
    cancer = gain > np.percentile(gain, 95) / 2
    assert (post - restored)[box][cancer].mean() == pytest.approx(gain[cancer].mean(), rel=0.1)
