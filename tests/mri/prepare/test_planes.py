"""Sagittal and coronal copies of a phantom give what the axial one does."""

import copy

import numpy as np
import pytest
from pydicom.uid import generate_uid

from breastcad.geometry.grids import DukeBox
from breastcad.io.result_tables import read_frame
from tests.dicom.judges import assert_valid, mri_findings_in
from tests.mri.archives import DYNAMIC, images_of, phantom, pixels_of, prepare, repaint, retag
from tests.mri.measure.test_results import (
    assert_same_points,
    label_map_points,
    predicted,
    segmentation_points,
    with_known_lesion,
)
from tests.mri.volume_files import itk_image, save

PLANES = {"sagittal": (2, 0, 1), "coronal": (1, 0, 2)}
"""The axial axes that become slices, rows and columns."""
planes = pytest.mark.parametrize("axes", PLANES.values(), ids=PLANES)


def resliced(study, axes):
    """The same voxels in the same places, stored in another plane, with the box in its indices."""
    study = copy.deepcopy(study)
    del study.series["t1"]
    for name in DYNAMIC:
        source, voxels = itk_image(study.series[name]), pixels_of(study, name).transpose(axes)
        steps = (np.reshape(source.GetDirection(), (3, 3)) * source.GetSpacing()).T[::-1][[*axes]]
        sizes = np.linalg.norm(steps, axis=1)
        images = [copy.deepcopy(study.series[name][0]) for _ in voxels]
        for index, image in enumerate(images):
            retag(
                repaint([image], lambda _, plane=voxels[index]: plane),
                InstanceNumber=index + 1,
                SOPInstanceUID=generate_uid(),
                ImagePositionPatient=(source.GetOrigin() + index * steps[0]).round(6).tolist(),
                ImageOrientationPatient=(steps / sizes[:, None])[[2, 1]].ravel().round(6).tolist(),
                PixelSpacing=sizes[1:].round(6).tolist(),
            )
        study.series[name] = images
    box = study.boxes[0]
    spans = [box[4:], box[:2], box[2:4]]
    study.boxes = [DukeBox(*spans[axes[1]], *spans[axes[2]], *spans[axes[0]])]
    return study


@planes
def test_the_prepared_images_and_marks_are_the_axial_study_s(tmp_path, study, clean, axes):
    outcome = prepare(tmp_path, resliced(study, axes))
    assert np.abs(outcome.volume - clean.volume).max() <= 1
    assert outcome.result[1:] == clean.result[1:]


def test_each_sagittal_file_keeps_its_own_rescale_slope(tmp_path, study, clean):
    study = resliced(study, PLANES["sagittal"])
    retag(repaint(images_of(study)[::2], lambda pixels: pixels * 2), RescaleSlope=0.5)
    assert np.abs(prepare(tmp_path, study).volume - clean.volume).max() <= 1


def test_sagittal_volume_files_are_read(tmp_path, study, clean):
    for count, images in enumerate(resliced(study, PLANES["sagittal"]).series.values()):
        save(itk_image(images), tmp_path / f"images/P_000{count}.nii")
    assert np.abs(prepare(tmp_path, boxes=None).volume - clean.volume).max() <= 1


def test_an_axial_run_is_preferred_to_more_series_in_another_plane(tmp_path, study, clean):
    for number, images in enumerate(resliced(study, PLANES["sagittal"]).series.values(), 20):
        study.series[f"late-{number}"] = retag(
            images, SeriesNumber=number, SeriesInstanceUID=generate_uid()
        )
    del study.series["post2"]
    assert prepare(tmp_path, study).result == clean.result


def test_a_sagittal_run_is_found_beside_axial_series_that_gain_no_contrast(tmp_path, study):
    both = resliced(study, PLANES["sagittal"])
    late = phantom()
    for number, name in ((20, "post1"), (21, "post2")):
        both.series[f"late-{number}"] = retag(
            late.series[name],
            SeriesNumber=number,
            SeriesDescription="late axial",
            SeriesInstanceUID=generate_uid(),
            AcquisitionTime=f"09{number}00",
        )
    assert prepare(tmp_path, both).roles == {
        4: "pre",
        5: "post1",
        8: "post2",
        20: "other",
        21: "other",
    }


@planes
def test_findings_and_dicom_results_are_in_the_files_own_indices(tmp_path, axes):
    study, lesion = with_known_lesion()
    study = resliced(study, axes)
    paths, _ = predicted(tmp_path, study)
    labels, places = label_map_points(tmp_path)
    assert np.array_equal(labels, lesion.transpose(axes))
    assert_same_points(places, segmentation_points(tmp_path))
    assert_valid(tmp_path / "dicom", files=2)
    row = read_frame(paths.predicted.findings).iloc[0]
    assert tuple(row[list(DukeBox._fields)]) == study.boxes[0]
    assert row.start_slice < row.slice < row.end_slice
    (reported,) = mri_findings_in(tmp_path / "dicom", tmp_path / "images").to_dict("records")
    assert all(reported[name] == row[name] for name in ("slice", *DukeBox._fields))
