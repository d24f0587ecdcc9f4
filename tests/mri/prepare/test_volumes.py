"""Geometry and signal: one study gives the same images, however it is delivered."""

import numpy as np
import pytest
import SimpleITK
from scipy.spatial.transform import Rotation

from breastcad.geometry.grids import DukeBox
from tests.mri.archives import DYNAMIC, images_of, phantom, prepare, repaint, retag


def enhancement_in_box(outcome):
    return outcome.volume[..., 2][outcome.scan.lesions[0].voxels].mean()


def rotate(study, rotation):
    for image in images_of(study):
        axes = rotation.apply(np.reshape(image.ImageOrientationPatient, (2, 3)))
        image.ImageOrientationPatient = axes.round(8).ravel().tolist()
        image.ImagePositionPatient = (
            rotation.apply(list(image.ImagePositionPatient)).round(6).tolist()
        )
    return study


@pytest.mark.parametrize(
    ("vendor", "head_first"), [("ge", True), ("ge", False), ("siemens", False)]
)
def test_turned_or_numbered_the_other_way(tmp_path, study, clean, vendor, head_first):
    other = phantom(vendor=vendor, head_first=head_first)
    assert other.boxes != study.boxes
    outcome = prepare(tmp_path, other)
    assert outcome.result == clean.result
    assert [outcome.scan.to_duke(box) for box in outcome.scan.lesions] == other.boxes


def test_rows_and_columns_swapped(tmp_path, study, clean):
    retag(repaint(images_of(study), np.transpose), ImageOrientationPatient=[0, 1, 0, 1, 0, 0])
    study.boxes = [DukeBox(*box[2:4], *box[:2], *box[4:]) for box in study.boxes]
    assert prepare(tmp_path, study).result == clean.result


@pytest.mark.parametrize("vendor", ["siemens", "ge"])
def test_an_oblique_lesion_lies_where_itk_puts_it(tmp_path, clean, vendor):
    study = rotate(phantom(vendor=vendor), Rotation.from_euler("xyz", [3, -6, 4], degrees=True))
    outcome = prepare(tmp_path, study)
    assert outcome.result[0] == clean.result[0]
    (box,), scan = study.boxes, outcome.scan
    centres = [
        SimpleITK.ReadImage(
            tmp_path / f"images/P/study-1/post1/1-{number}.dcm"
        ).TransformContinuousIndexToPhysicalPoint((sum(box[2:4]) / 2 - 1, sum(box[:2]) / 2 - 1, 0))
        for number in box[4:]
    ]
    assert scan.to_mm(scan.lesions[0].centre) == pytest.approx(np.mean(centres, axis=0), abs=0.01)


def test_steeply_oblique_slices_are_excluded_by_name(tmp_path, study):
    rotate(study, Rotation.from_euler("y", 45, degrees=True))
    assert "steeply oblique" in prepare(tmp_path, study).reason


def test_a_field_that_is_not_square_is_padded(tmp_path, study, clean):
    repaint(images_of(study), lambda pixels: pixels[:48])
    outcome = prepare(tmp_path, study)
    volume = outcome.volume
    assert outcome.scan.voxel_mm == pytest.approx(clean.scan.voxel_mm)
    assert not volume[:, :56].any()
    assert not volume[:, -56:].any()
    assert np.corrcoef(volume[:, 56:-56].ravel(), clean.volume[:, :336].ravel())[0, 1] > 0.99
    assert outcome.result[1] == clean.result[1]


def test_pixels_that_are_not_square_are_not_stretched(tmp_path, clean):
    outcome = prepare(tmp_path, phantom(shape=(12, 64, 192)))
    assert outcome.scan.voxel_mm == pytest.approx(clean.scan.voxel_mm)
    assert enhancement_in_box(outcome) > 10 * np.median(outcome.volume[..., 2])


def test_a_fine_matrix_is_averaged_and_not_sampled(tmp_path):
    study = phantom(shape=(2, 448, 448))
    expected = prepare(tmp_path / "448", study).volume
    ripple = np.tile([[1, 1, 1], [1, -8, 1], [1, 1, 1]], (448, 448))
    repaint(
        images_of(study), lambda p: (p.repeat(3, axis=0).repeat(3, axis=1) + ripple).astype("<i2")
    )
    retag(images_of(study), PixelSpacing=[0.253, 0.253])
    assert np.abs(prepare(tmp_path / "1344", study).volume - expected).max() <= 1


def test_signed_pixels_and_a_rescale_slope(tmp_path, study, clean):
    for name, factor in zip(DYNAMIC, [2, 4, 1], strict=True):
        repaint(study.series[name], lambda pixels, k=factor: (pixels * k - 3000.0).astype("<i2"))
        retag(study.series[name], RescaleSlope=1 / factor, RescaleIntercept=3000 / factor)
    assert np.abs(prepare(tmp_path, study).volume - clean.volume).max() <= 1


def test_bits_above_those_in_use_are_ignored(tmp_path, study, clean):
    retag(repaint(images_of(study), lambda pixels: pixels | 0xA000), BitsStored=12, HighBit=11)
    assert prepare(tmp_path, study).result == clean.result


def test_the_scanners_gain_does_not_show(tmp_path, study, clean):
    repaint(images_of(study), lambda pixels: pixels * 16)
    assert prepare(tmp_path, study).result == clean.result


def test_a_loss_of_signal_does_not_wrap_around(clean):
    pre, post, enhancement = np.moveaxis(clean.volume, -1, 0)
    assert (post < pre).any()
    assert not enhancement[post < pre].any()


@pytest.mark.parametrize("change", ["turned", "finer", "shifted"])
def test_a_pre_contrast_phase_on_another_grid_is_resampled(tmp_path, study, clean, change):
    pre = study.series["pre"]
    if change == "turned":
        turned = phantom(vendor="ge", head_first=False).series["pre"]
        study.series["pre"] = retag(turned, SeriesNumber=4)
    for image in pre if change != "turned" else []:
        mm = float(image.PixelSpacing[0])
        if change == "finer":
            repaint([image], lambda pixels: pixels.repeat(2, axis=0).repeat(2, axis=1))
            image.PixelSpacing, move = [mm / 2] * 2, [-mm / 4, -mm / 4, 0]
        else:
            repaint([image], lambda pixels: np.roll(pixels, -3, axis=0))
            move = [0, 3 * mm, 0]
        image.ImagePositionPatient = np.add(image.ImagePositionPatient, move).tolist()
    outcome = prepare(tmp_path, study)
    assert np.corrcoef(outcome.volume.ravel(), clean.volume.ravel())[0, 1] > 0.985
    assert outcome.result[1:] == clean.result[1:]


def test_a_pre_contrast_phase_of_another_place_excludes(tmp_path, study):
    moved = iter(np.roll([image.pixel_array for image in study.series["pre"]], 6, axis=0))
    for image in repaint(study.series["pre"], lambda _: next(moved)):
        image.ImagePositionPatient[2] += 50
    assert "covers only 50%" in prepare(tmp_path, study).reason


@pytest.mark.parametrize("voxels", [(0, 2, 0), (0, 0, -3), (2, 0, 0)])
def test_motion_is_measured_and_flagged(tmp_path, voxels):
    study = phantom(shape=(24, 128, 128))
    post = study.series["post1"]
    moved = iter(np.roll([image.pixel_array for image in post], voxels, axis=(0, 1, 2)))
    repaint(post, lambda _: next(moved))
    scan = prepare(tmp_path, study).scan
    assert scan.motion_mm == pytest.approx(np.abs(voxels) @ [4, 340 / 128, 340 / 128], abs=1)
    assert any("moved by" in flag.message for flag in scan.flags)


def test_a_box_that_does_not_enhance_is_flagged(tmp_path, study, clean):
    study.boxes.append(DukeBox(55, 60, 10, 20, 1, 3))
    scan = prepare(tmp_path, study).scan
    (flag,) = scan.flags
    assert "does not enhance" in flag.message
    assert scan.to_duke(scan.lesions[flag.lesion]) == study.boxes[1]
    assert not clean.scan.flags


def test_a_change_of_gain_between_phases_is_flagged(tmp_path, study):
    repaint(study.series["post1"], lambda pixels: pixels * 2)
    assert "the gain changed" in prepare(tmp_path, study).scan.flags[0].message
