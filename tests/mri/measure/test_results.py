"""Measurements, label maps and DICOM results of a drawn lesion whose values are known."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from breastcad.cohort.paths import MriPaths
from breastcad.dicom.sources import Uids
from breastcad.io.result_tables import read_frame
from breastcad.mri.measure.job import measure_findings
from breastcad.mri.measure.measurements import read_measurements
from breastcad.mri.prepare.scan import ScanCohort
from breastcad.mri.report.dicom_results import write_results
from breastcad.mri.study.findings import link_and_match
from breastcad.mri.study.measuring import write_measured
from breastcad.phantoms.mri import write_studies
from breastcad.settings.detector import Linking
from tests.dicom.judges import assert_valid, findings_groups, tracking_uid, value
from tests.mri.archives import DYNAMIC, as_enhanced, images_of, phantom, prepare, retag
from tests.mri.study.made_up import boxes, detections
from tests.mri.volume_files import itk_image

SHAPE = (16, 96, 96)
SIGNALS = (400, 1000, 800)
"""An uptake of 150 %, and a washout of 20 %."""


def with_known_lesion(**options):
    """The study, with a ball in its box, and the ball's voxels."""
    study = phantom(shape=SHAPE, **options)
    box = study.boxes[0].box()
    parts = zip(np.indices(SHAPE) + 0.5, box.centre, box.size, strict=True)
    lesion = sum(((at - centre) / (size / 2)) ** 2 for at, centre, size in parts) <= 1
    for name, signal in zip(DYNAMIC, SIGNALS, strict=True):
        volume = np.stack([image.pixel_array for image in study.series[name]])
        volume[box.voxels] = SIGNALS[0]
        volume[lesion] = signal
        for image, pixels in zip(study.series[name], volume, strict=True):
            image.PixelData = pixels.tobytes()
    return study, lesion


def transpose(study):
    for image in images_of(study):
        image.ImageOrientationPatient = np.roll(image.ImageOrientationPatient, 3).tolist()
        image.PixelData = image.pixel_array.T.tobytes()
    top, bottom, left, right, *slices = study.boxes[0]
    study.boxes[0] = study.boxes[0]._make((left, right, top, bottom, *slices))


def tilt(study):
    turn = np.array([[0.96, 0, 0.28], [0, 1, 0], [-0.28, 0, 0.96]])
    for image in images_of(study):
        axes = np.reshape(image.ImageOrientationPatient, (2, 3)) @ turn
        image.ImageOrientationPatient = axes.ravel().round(6).tolist()
        image.ImagePositionPatient = (image.ImagePositionPatient @ turn).round(5).tolist()


def predicted(folder, study=None, threshold=0.1, **preparation):
    """Results for one finding on the study's box, and a faint one in the air."""
    scan = prepare(folder, *filter(None, [study]), preparation=preparation).scan
    paths = MriPaths(folder / "results")
    ScanCohort(cases=[scan.case]).write(paths.cohort)
    (lesion,) = scan.lesions
    names = {image.slice: image.name for image in scan.images}
    rows = detections(
        boxes(scan, lesion.slices, 0.9, lesion.rectangle), boxes(scan, [1], 0.02, (2, 2, 20, 20))
    )
    rows["image"] = rows["slice"].map(names)
    link_and_match([scan], [rows], threshold, Linking()).write(paths.predicted)
    measure_findings(paths, paths.predicted)
    write_results(paths, folder / "dicom", folder / "volumes", [], Uids())
    return paths, scan


def label_map_points(folder):
    """Where ITK puts the label map's voxels, in the patient."""
    (path,) = folder.glob("volumes/P*findings.nii.gz")
    image = sitk.ReadImage(path)
    labels = sitk.GetArrayFromImage(image)
    places = [image.TransformIndexToPhysicalPoint(at[::-1].tolist()) for at in np.argwhere(labels)]
    return labels, np.array(places)


def segmentation_points(folder):
    """Where the segmentation's own headers put its voxels."""
    seg = pydicom.dcmread(folder / "dicom/P_outlines-1.dcm")
    shared = seg.SharedFunctionalGroupsSequence[0]
    across, down = np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3))
    steps = np.array([down, across]) * np.c_[shared.PixelMeasuresSequence[0].PixelSpacing]
    frames = seg.pixel_array.reshape(-1, seg.Rows, seg.Columns)
    return np.concatenate(
        [
            np.argwhere(frame) @ steps + about.PlanePositionSequence[0].ImagePositionPatient
            for frame, about in zip(frames, seg.PerFrameFunctionalGroupsSequence, strict=True)
        ]
    )


def assert_same_points(a, b):
    assert len(a) == len(b) > 0
    assert np.linalg.norm(a[:, None] - b, axis=2).min(axis=1).max() < 0.01


@pytest.mark.parametrize(
    ("options", "change"),
    [({}, None), ({"vendor": "ge", "head_first": False}, None), ({}, transpose), ({}, tilt)],
    ids=["siemens", "ge feet first", "transposed", "oblique"],
)
def test_the_label_map_and_the_segmentation_hold_the_lesion(tmp_path, options, change):
    study, lesion = with_known_lesion(**options)
    if change:
        change(study)
    predicted(tmp_path, study)
    labels, places = label_map_points(tmp_path)
    assert np.array_equal(labels, lesion.transpose(0, 2, 1) if change is transpose else lesion)
    assert_same_points(places, segmentation_points(tmp_path))
    assert_valid(tmp_path / "dicom", files=2)


@pytest.mark.parametrize("preparation", [{}, {"mask": "breast", "motion": "correct"}])
def test_volume_and_kinetics_reach_the_table_and_the_report(tmp_path, preparation):
    study, lesion = with_known_lesion()
    paths, scan = predicted(tmp_path, study, **preparation)
    row = read_frame(paths.predicted.findings).iloc[0]
    assert row.volume_mm3 == pytest.approx(lesion.sum() * 6 * (340 / 96) ** 2, rel=0.02)
    assert (row.uptake_percent, row.washout_percent) == pytest.approx((150, 20), rel=0.03)
    curve = read_measurements(paths.predicted, scan).findings[0].signals
    assert curve == pytest.approx(SIGNALS, rel=0.02)
    ((_, group, _),) = findings_groups(tmp_path / "dicom")
    reported = [value(group, name) for name in ("Volume", "Initial enhancement", "Washout")]
    assert reported == [row.volume_mm3, row.uptake_percent, row.washout_percent]
    (segment,) = pydicom.dcmread(tmp_path / "dicom/P_outlines-1.dcm").SegmentSequence
    assert segment.TrackingUID == tracking_uid(group)


@pytest.mark.parametrize("extent", ["outline", "box"])
def test_a_finding_s_box_size_and_centre_are_its_outline_s(tmp_path, extent):
    """The detector's box is too large on two sides, and its best slice misses the lesion."""
    study, lesion = with_known_lesion()
    scan, paths = prepare(tmp_path, study).scan, MriPaths(tmp_path / "results")
    (marked,) = scan.lesions
    loose = np.add(marked.rectangle, (-15, -15, 0, 0))
    rows = detections(
        boxes(scan, marked.slices, 0.8, loose), boxes(scan, [marked.slices.stop], 0.9, loose)
    )
    rows["image"] = rows["slice"].map({image.slice: image.name for image in scan.images})
    judged = link_and_match([scan], [rows], 0.1, Linking())
    write_measured(judged, paths, [scan], paths.predicted, extent)
    row = read_frame(paths.predicted.findings).iloc[0]
    first, last = np.argwhere(lesion).min(axis=0) + 1, np.argwhere(lesion).max(axis=0) + 1
    box = [
        row.start_slice,
        row.start_row,
        row.start_column,
        row.end_slice,
        row.end_row,
        row.end_column,
    ]
    if extent == "box":
        assert row.size_mm == judged.findings["size_mm"][0]
        assert box != [*first, *last]
        return
    assert box == [*first, *last]
    assert row.start_slice <= row.slice <= row.end_slice
    assert row.size_mm == pytest.approx(max((last - first + 1) * (6, 340 / 96, 340 / 96)), abs=0.06)
    centre = itk_image(study.series["post1"]).TransformContinuousIndexToPhysicalPoint(
        ((first + last) / 2 - 1)[::-1].tolist()
    )
    assert (row.x_mm, row.y_mm, row.z_mm) == pytest.approx(centre, abs=0.02)


def test_without_a_later_phase_the_washout_is_empty(tmp_path):
    study, _ = with_known_lesion()
    del study.series["post2"]
    paths, _ = predicted(tmp_path, study)
    findings = read_frame(paths.predicted.findings)
    assert findings.washout_percent.isna().all()
    assert findings.uptake_percent[0] == pytest.approx(150, rel=0.03)
    assert_valid(tmp_path / "dicom", files=2)


def test_without_a_finding_that_counts_both_outlines_are_empty(tmp_path):
    predicted(tmp_path, phantom(), threshold=1)
    assert not label_map_points(tmp_path)[0].any()
    assert not len(segmentation_points(tmp_path))
    assert_valid(tmp_path / "dicom", files=2)


def test_an_enhanced_multi_frame_study_gets_a_segmentation(tmp_path):
    study, _ = with_known_lesion()
    study.series = {"all": as_enhanced(images_of(study), SHAPE[0])}
    write_studies(tmp_path, [study])
    predicted(tmp_path)
    assert_same_points(label_map_points(tmp_path)[1], segmentation_points(tmp_path))
    assert_valid(tmp_path / "dicom", files=2)


def test_a_study_with_incomplete_and_uneven_headers_gets_a_segmentation(tmp_path):
    study, _ = with_known_lesion()
    retag(images_of(study), FrameOfReferenceUID=None, SliceThickness=None)
    retag(images_of(study)[::2], ImageOrientationPatient=[1, 1e-7, 0, 0, 1, 0])
    predicted(tmp_path, study)
    assert_same_points(label_map_points(tmp_path)[1], segmentation_points(tmp_path))
