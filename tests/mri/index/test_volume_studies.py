"""Scans as NIfTI or NRRD give what their DICOM gives."""

import gzip
import struct

import numpy as np
import pytest
import SimpleITK as sitk

from breastcad.cohort.folds import people_of
from breastcad.errors import InputError
from breastcad.geometry.grids import DukeBox
from breastcad.io.files import listing_digest
from breastcad.mri.index.user_tables import input_files
from breastcad.phantoms.mri import BOX_COLUMNS, write_studies
from breastcad.settings.mri_preparation import MriInput
from tests.mri.archives import DYNAMIC, SHAPE, merge_phases, phantom, prepare, prepare_all
from tests.mri.volume_files import box_mask, dcm2niix, itk_image, save, save_phases


def joined(study, names=DYNAMIC):
    return sitk.JoinSeries([itk_image(study.series[name]) for name in names])


def read(folder, **settings):
    return prepare(folder, **{"boxes": None, **settings})


def listed(folder, text):
    (folder / "scans.csv").write_text(text)
    return {"images": None, "boxes": None, "scans": folder / "scans.csv"}


@pytest.mark.parametrize(
    ("name", "axes"),
    [
        ("P/P_000{}.nii.gz", None),
        ("imagesTr/P_000{}.nii.gz", "RAS"),
        ("P_000{}.nii", "PSR"),
        ("phase {0}/P_000{0}.nrrd", "IRA"),
        ("P_000{}.nii.gz", "LIP"),
        ("P_000{}.nrrd", "ALS"),
    ],
)
def test_any_axis_order_gives_the_images_and_the_boxes_of_the_dicom(
    tmp_path, study, clean, name, axes
):
    save_phases(study, tmp_path / "images", name, axes)
    marked = itk_image(study.series["post1"], box_mask(SHAPE, *study.boxes))
    voxels = np.argwhere(sitk.GetArrayFromImage(sitk.DICOMOrient(marked, axes) if axes else marked))
    (k0, j0, i0), (k1, j1, i1) = voxels.min(axis=0) + 1, voxels.max(axis=0) + 1
    box = DukeBox(j0, j1, i0, i1, k0, k1)
    (tmp_path / "boxes.csv").write_text(f"{','.join(BOX_COLUMNS)}\nP,{','.join(map(str, box))}")
    outcome = prepare(tmp_path)
    scan = outcome.scan
    assert outcome.result == clean.result
    assert [scan.to_duke(lesion) for lesion in scan.lesions] == [box]
    assert sorted(scan.duke_slice(image.slice) for image in scan.images) == [*range(1, 13)]
    assert set(scan.fingerprints) == set(clean.scan.fingerprints)
    assert not scan.is_dicom


@pytest.mark.parametrize("name", ["P.nii.gz", "P_0000.nii", "P.nrrd", "P.seq.nrrd"])
def test_a_4d_file_with_two_baselines(tmp_path, study, clean, name):
    phases = [itk_image(study.series[phase]) for phase in ("pre", *DYNAMIC)]
    save((sitk.Compose if "seq" in name else sitk.JoinSeries)(phases), tmp_path / "images" / name)
    outcome = read(tmp_path)
    assert (outcome.scan.patient, outcome.result[0]) == ("P", clean.result[0])
    assert [series.role for series in outcome.prepared.series] == ["other", *DYNAMIC]


def test_the_number_in_a_4d_files_name_may_be_its_patients(tmp_path, study):
    save(joined(study), tmp_path / "images/Duke_0001.nii")
    assert read(tmp_path).scan.patient == "Duke_0001"


def test_dcm2niix_4d_file(tmp_path, study, clean):
    merge_phases(study)
    for count, name in enumerate(DYNAMIC):
        for image in study.series[name]:
            image.AcquisitionNumber = count + 1
    del study.series["t1"]
    study.write(tmp_path / "dicom")
    (images := tmp_path / "images").mkdir()
    dcm2niix("-z", "y", "-f", "%i", "-o", images, tmp_path / "dicom")
    assert [path.name for path in images.glob("*.nii.gz")] == ["P.nii.gz"]
    assert read(tmp_path).result[0] == clean.result[0]


def test_a_table_of_scans_with_visits_and_masks(tmp_path, study, clean):
    save_phases(study, tmp_path / "data", "a{}.nrrd")
    save(joined(phantom(seed=2)), tmp_path / "data/b.nii")
    save(itk_image(study.series["pre"], box_mask(SHAPE, *study.boxes)), tmp_path / "data/m.nii")
    settings = listed(
        tmp_path,
        "Patient ID,Study,Pre,Post 1,Post 2,Mask\n"
        "P,first,data/a0.nrrd,data/a1.nrrd,data/a2.nrrd,data/m.nii\n"
        f"P,second,{tmp_path}/data/b.nii,,,\n",
    )
    outcome = prepare(tmp_path, **settings)
    (scan,) = outcome.prepared.scans
    assert (scan.study, scan.lesions) == ("first", clean.scan.lesions)
    assert "study second: the study has no mask" in outcome.prepared.exclusions[0]
    assert len(prepare(tmp_path, **settings, unmarked="lesion-free").prepared.scans) == 2
    before = listing_digest(input_files(MriInput(**settings)))
    save(itk_image(study.series["pre"], box_mask(SHAPE)), tmp_path / "data/m.nii")
    assert listing_digest(input_files(MriInput(**settings))) != before


def test_patients_whose_visits_have_one_name_are_not_one_person(tmp_path):
    for seed, patient in enumerate("AB"):
        save(joined(phantom(seed=seed)), tmp_path / f"{patient}.nii")
    outcomes = prepare_all(tmp_path, **listed(tmp_path, "patient,study,pre\nA,1,A.nii\nB,1,B.nii"))
    assert len(people_of((p, o.scan.case.fingerprints) for p, o in outcomes.items())) == 2


def test_two_rows_for_one_study_are_refused(tmp_path):
    with pytest.raises(
        InputError, match=r"row 2 and scans\.csv, row 3 are both of the patient 'P'"
    ):
        prepare_all(tmp_path, **listed(tmp_path, "patient,pre\nP,a.nii\nP,b.nii"))


def test_a_listed_file_that_is_not_there_excludes(tmp_path):
    outcome = prepare(tmp_path, **listed(tmp_path, "patient,pre,post1\nP,a.nii,b.nii"))
    assert "a.nii is not there" in outcome.reason


@pytest.mark.parametrize(("lost", "cause"), [(0, "lacks a pre-contrast"), (1, "is missing")])
def test_a_missing_phase_is_never_stood_in_for(tmp_path, study, lost, cause):
    save_phases(study, tmp_path / "images")[lost].unlink()
    assert cause in read(tmp_path).reason


def test_a_channel_that_is_not_a_phase_is_left_out(tmp_path, study, clean):
    save_phases(study, tmp_path / "images")
    pre, post = (sitk.Cast(itk_image(study.series[n]), sitk.sitkFloat32) for n in DYNAMIC[:2])
    save(post - pre, tmp_path / "images/P_0003.nii.gz")
    assert read(tmp_path).roles == {0: "pre", 1: "post1", 2: "post2", 3: "other"}


def test_volumes_beside_dicom_or_without_a_number_are_listed_as_unused(tmp_path, study, clean):
    save_phases(study, tmp_path / "images", "Q_000{}.nii")
    save(itk_image(study.series["pre"]), tmp_path / "images/t2.nii")
    assert "list it in mri.scans" in read(tmp_path).index.unused[0].reason
    write_studies(tmp_path, [study])
    assert prepare(tmp_path).result == clean.result


def patched(offset, layout, *values):
    """A change to a NIfTI-1 header."""
    return lambda data: (
        data[:offset] + struct.pack(layout, *values) + data[offset + struct.calcsize(layout) :]
    )


def garbled(data):
    return data[: len(data) // 2] + bytes(8) + data[len(data) // 2 + 8 :]


@pytest.mark.parametrize(
    ("suffix", "damage", "cause"),
    [
        ("nii", lambda data: data[:-2], "cut short"),
        ("nii", lambda data: b"", "damaged"),
        ("nii.gz", lambda data: data[: len(data) // 2], "cut short"),
        ("nii.gz", lambda data: gzip.compress(gzip.decompress(data)[:-999]), "cut short"),
        ("nii.gz", garbled, "damaged"),
        ("nii.gz", lambda data: b"<html>Sign in</html>", "damaged"),
        ("nrrd", lambda data: data[:-999], "cut short"),
        ("nrrd", garbled, "damaged"),
        ("nrrd", lambda data: data.replace(b"sizes: 64 64", b"sizes: 99999 64"), "voxels a side"),
        ("nii", patched(42, "<3h", 9000, 9000, 900), "limit of 300,000,000 voxels a volume"),
        ("nii", patched(40, "<5h", 4, 64, 64, 12, 30_000), "past the limit"),
        ("nii", patched(42, "<3h", 100, 100, 60), "cut short"),
        ("nii", patched(252, "<2h", 0, 0), "does not say how it lies"),
    ],
)
def test_an_oversize_or_damaged_volume_is_named(tmp_path, study, suffix, damage, cause):
    path = save_phases(study, tmp_path / "images", f"P_000{{}}.{suffix}")[1]
    path.write_bytes(damage(path.read_bytes()))
    reason = read(tmp_path).reason
    assert str(path) in reason
    assert cause in reason


def test_only_a_4d_file_may_be_listed_as_two_phases(tmp_path, study):
    save(itk_image(study.series["pre"]), tmp_path / "a.nii")
    save(joined(study), tmp_path / "all.nii")
    with pytest.raises(InputError, match=r"row 2 names .*a\.nii as two phases"):
        prepare(tmp_path, **listed(tmp_path, "patient,pre,post1,post2\nP,a.nii,a.nii,c.nii"))
    assert prepare(tmp_path, **listed(tmp_path, "patient,pre,post1\nP,all.nii,all.nii")).scan.images
