"""A volume's geometry and values are held against anatomy, whatever its container."""

import shutil
import struct
from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from breastcad.mri.measure.kinetics import Kinetics, initial_phases
from breastcad.mri.prepare.checks.anatomy import BACK, HEAD, LEFT, SURELY_TURNED, Body
from breastcad.phantoms.mri_anatomy import make_anatomy
from tests.mri.altered import Run, as_nrrd, kinetics, lesion_mm, nifti, said, same_images
from tests.mri.archives import (
    DYNAMIC,
    SHAPE,
    add_series,
    images_of,
    phantom,
    pixels_of,
    prepare,
    retag,
    set_pixels,
)


@pytest.fixture(scope="module")
def run():
    return Run.of(phantom())


def scaled_storage(image):
    image.set_data_dtype(np.int16)


def skewed(image):
    affine = image.affine.copy()
    affine[1, 2] += 0.002 * affine[2, 2]
    image.set_sform(affine)


def as_vectors(array):
    return np.float32(array[..., None, :]) / 3


CONTAINERS = {
    "NIfTI-2": {"write": nifti(nibabel.Nifti2Image), "suffix": ".nii.gz"},
    "skewed sform": {"write": nifti(change=skewed), "write_mask": nifti(change=skewed)},
    "5D with a slope": {"write": nifti(change=scaled_storage, shape=as_vectors)},
    "metres": {"write": nifti(units=("meter", 1000)), "split": True},
    "RAS with time": {"write": as_nrrd("right-anterior-superior-time"), "suffix": ".nrrd"},
    "time axis first": {"write": as_nrrd("LAS", time_first=True), "suffix": ".nrrd"},
    "centimetres": {"write": as_nrrd("RAS", units=("cm", 10), encoding="raw"), "suffix": ".nrrd"},
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_valid_container_gives_the_same(tmp_path, run, clean, name):
    outcome = run.prepared(tmp_path, **CONTAINERS[name])
    assert said(outcome) == ""
    assert same_images(outcome, clean)
    assert lesion_mm(outcome) == pytest.approx(lesion_mm(clean), abs=0.2)


def test_a_space_that_is_not_the_patients_is_named(tmp_path, run):
    assert "'scanner-xyz'" in run.prepared(tmp_path, as_nrrd("scanner-xyz"), ".nrrd").reason


@pytest.mark.parametrize("split", [False, True], ids=["4D", "3D"])
@pytest.mark.parametrize("signs", [(1, 1, 1, 1), (-1, -1, 1, 1)], ids=["LPS", "RAS"])
def test_a_default_matrix_is_no_geometry(tmp_path, run, signs, split):
    outcome = run.with_affine(np.diag(signs)).prepared(tmp_path, split=split)
    assert "has lost its geometry" in outcome.reason


@pytest.mark.parametrize(
    ("factors", "implied"),
    [
        ([0.001], "a field of 0.34 × 0.34 × 0.096 mm"),
        ([0.1], "a field of 34 × 34 × 9.6 mm"),
        ([10], "a field of 3400 × 3400 × 960 mm"),
        ([1, 1, 6], "a field of 340 × 340 × 576 mm"),
        ([0.4], "mm apart, which cannot be"),
        ([0.55], "mm apart, which is unusual"),
        ([1.8], "mm apart, which is unusual"),
    ],
)
def test_a_wrong_voxel_size_is_named_with_what_it_implies(tmp_path, run, factors, implied):
    assert implied in said(run.scaled(*factors).prepared(tmp_path))


def test_a_wrong_pixel_spacing_in_dicom_is_named(tmp_path, study):
    retag(images_of(study), PixelSpacing=[53.1, 53.1])
    assert "a field of 3400 × 3400 × 96 mm" in prepare(tmp_path, study).reason


def test_a_scan_that_faces_backwards_is_turned_and_has_no_side(tmp_path, run, clean):
    outcome = run.with_arrays(lambda array: array[::-1, ::-1]).prepared(tmp_path)
    assert "the breasts point backwards" in said(outcome)
    assert same_images(outcome, clean)
    assert outcome.scan.lesions == clean.scan.lesions
    assert outcome.scan.side(outcome.scan.lesions[0].centre) == ""
    assert kinetics(outcome) == pytest.approx(kinetics(clean), abs=0.5)


def test_a_scan_whose_axes_have_changed_places_is_excluded(tmp_path, run):
    outcome = run.with_arrays(lambda array: array.swapaxes(0, 1)).prepared(tmp_path)
    assert "the breasts point towards the patient's right" in outcome.reason


def test_real_scans_face_forwards_and_their_breasts_are_a_usual_distance_apart(data, tmp_path):
    shutil.unpack_archive(data / "mri-scans/lisbon-one-phase.tar.xz", tmp_path, filter="data")
    paths = sorted(tmp_path.glob("*_p*.nii"))
    assert len(paths) == 9
    for path in paths:
        image = sitk.DICOMOrient(sitk.ReadImage(path, sitk.sitkFloat32), "LPS")
        volume = ndimage.zoom(
            sitk.GetArrayFromImage(image), np.divide(image.GetSpacing()[::-1], 3), order=1
        )
        body = Body(volume, 3)
        assert body.facing(BACK) > 2 * max(abs(body.facing(HEAD)), abs(body.facing(LEFT))), path
        assert 95 < body.breast_distance_mm < 240, path
        one_side = Body(volume[:, ::-1, : volume.shape[2] // 2], 3)
        assert one_side.facing(BACK) < -SURELY_TURNED, path


def test_one_breast_keeps_its_side_only_with_its_origin(tmp_path, run, clean):
    side = clean.scan.side(clean.scan.lesions[0].centre)
    one = run.cropped(slice(0, 32) if side == "right" else slice(32, 64), slice(0, 32))
    scan = one.prepared(tmp_path / "placed").scan
    assert scan.side(scan.lesions[0].centre) == side
    lost = one.without_origin().prepared(tmp_path / "lost")
    assert lost.scan.side(lost.scan.lesions[0].centre) == ""
    assert "Findings have no side" in said(lost)


def two_forms(qform_code, sform_code):
    def change(image):
        moved = image.affine.copy()
        moved[:3, 3] += 12
        image.set_qform(image.affine, qform_code)
        image.set_sform(moved, sform_code)

    return nifti(change=change)


@pytest.mark.parametrize(("scan", "mask"), [((1, 2), (0, 2)), ((1, 1), (1, 0)), ((1, 0), (1, 1))])
def test_a_mask_lies_on_its_voxels_whichever_form_it_has(tmp_path, run, clean, scan, mask):
    outcome = run.prepared(tmp_path, two_forms(*scan), write_mask=two_forms(*mask))
    assert outcome.scan.lesions == clean.scan.lesions
    assert (
        "a qform and an sform that place its voxels up to 20.8 mm apart" in said(outcome)
    ) == all(scan)


def test_labels_that_a_slope_leaves_slightly_off_are_whole(tmp_path, run, clean):
    def write(array, affine, path):
        nifti()(array, affine, path)
        content = path.read_bytes()
        path.write_bytes(content[:112] + struct.pack("<2f", 1.000015, 1e-5) + content[120:])

    assert run.prepared(tmp_path, write_mask=write).scan.lesions == clean.scan.lesions


def test_faint_probabilities_are_not_an_empty_mask(tmp_path, run):
    assert "is not a mask" in replace(run, mask=run.mask / 50).prepared(tmp_path).reason


EACH = {"axis": (0, 1, 2), "keepdims": True}


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda v: (v - v[..., 0].mean()) / v[..., 0].std(), "negative intensities"),
        (lambda v: v + 32768, "no intensities near zero"),
        (lambda v: v / v.max(), ""),
    ],
    ids=["z-scored", "offset", "unit range"],
)
def test_one_scale_for_all_phases_keeps_the_kinetics(tmp_path, run, clean, change, warning):
    outcome = run.with_values(change).prepared(tmp_path)
    assert warning in said(outcome) if warning else not said(outcome)
    assert same_images(outcome, clean)
    assert kinetics(outcome) == pytest.approx(kinetics(clean), abs=1)


@pytest.mark.parametrize(
    "change",
    [
        lambda v: (v - v.mean(**EACH)) / v.std(**EACH),
        lambda v: v / v.max(**EACH),
        lambda v: v * np.float32([1, 0.6, 0.6]),
    ],
    ids=["z-scored", "unit range", "gain"],
)
def test_a_scale_for_each_phase_leaves_the_kinetics_empty(tmp_path, run, clean, change):
    outcome = run.with_values(change).prepared(tmp_path)
    assert "normalised by itself" in said(outcome)
    assert kinetics(outcome) == (None, None)
    assert np.abs(outcome.volume - clean.volume).mean() < 3


def test_two_normalised_scans_are_not_one_person(tmp_path, run):
    a, b = (
        each.with_values(lambda v: v / (2 * v.max())).prepared(tmp_path / name).scan.fingerprints
        for name, each in {"a": run, "b": Run.of(phantom(seed=4))}.items()
    )
    assert not set(a) & set(b)


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4, 5), (3, 4, 5, 0, 1, 2), (0, 3, 1, 4, 2, 5)])
def test_of_two_contrasts_in_one_file_the_water_images_are_used(tmp_path, run, clean, order):
    anatomy = make_anatomy(np.random.default_rng(3), SHAPE, 1)
    fat = (anatomy.unsuppressed - anatomy.suppressed).clip(0).T[..., None]
    gain = run.phases[..., 0].mean() / anatomy.suppressed.mean()
    both = run.with_values(
        lambda v: np.concatenate([v + np.float32(gain * fat), v], axis=3)[..., order]
    )
    outcome = both.prepared(tmp_path)
    assert same_images(outcome, clean)
    assert kinetics(outcome) == pytest.approx(kinetics(clean), abs=0.1)


@pytest.mark.parametrize(
    ("interval_s", "count"), [(10, 12), (30, 4), (60, 2), (80, 1), (120, 1), (None, 1)]
)
def test_the_initial_phase_is_the_first_two_minutes(interval_s, count):
    assert initial_phases([interval_s and 500 + interval_s * n for n in range(20)]) == count


def test_kinetics_of_a_fast_protocol_start_from_its_early_peak(tmp_path, study):
    pre, post, late = (pixels_of(study, name).astype(float) for name in DYNAMIC)
    set_pixels(add_series(study, "post2", 9, AcquisitionTime="091900"), late)
    set_pixels(retag(study.series["post2"], AcquisitionTime="091345"), post)
    set_pixels(study.series["post1"], (pre + post) / 2)
    retag(images_of(study, [*DYNAMIC, "series-9"]), SeriesDescription="dyn")
    uptake, washout = kinetics(prepare(tmp_path / "fast", study))
    usual = kinetics(prepare(tmp_path / "usual", phantom()))
    assert (uptake, washout) == pytest.approx(usual, abs=12)
    assert Kinetics.of([100, 150, 250, 240, 200], initial=3) == (150, 20)


def test_a_run_in_two_parts_is_never_searched_as_if_one_were_the_whole(tmp_path):
    study = phantom(shape=(24, 64, 64))
    for number, name in enumerate(DYNAMIC, start=20):
        lower = study.series[f"series-{number}"] = add_series(study, name, number)[12:]
        del study.series[name][12:]
        for instance, image in enumerate(lower, start=1):
            image.InstanceNumber = instance
    assert "the run is in 2 parts" in prepare(tmp_path, study, boxes=None).reason
    (roles := tmp_path / "roles.csv").write_text("patient,series_number,role\nP,20,pre\nP,21,post1")
    chosen = prepare(tmp_path, boxes=None, roles=roles)
    assert "Part of the exam was not searched: series 4, 5, 8" in said(chosen)
    assert [chosen.roles[number] for number in (4, 5, 8, 20, 21)] == [
        *["other"] * 3,
        "pre",
        "post1",
    ]


def test_washout_is_never_read_from_a_curve_that_lacks_its_end(tmp_path, study):
    last = add_series(study, "post2", 9, AcquisitionTime="093000")
    retag(images_of(study, [*DYNAMIC, "series-9"]), SeriesDescription="dyn")
    assert None not in kinetics(prepare(tmp_path / "whole", study))
    set_pixels(last, np.zeros_like(pixels_of(study, "post2")))
    uptake, washout = kinetics(prepare(tmp_path / "cut", study))
    assert uptake > 0
    assert washout is None
