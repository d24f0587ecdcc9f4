"""Results for a scan in NIfTI files with a mask, and for a study that cannot be read."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from breastcad.cohort.paths import MriPaths
from breastcad.dicom.sources import Uids
from breastcad.io.result_tables import read_frame
from breastcad.mri.measure.job import measure_findings
from breastcad.mri.prepare.cohort import write_cohort, write_tables
from breastcad.mri.prepare.scan import read_unread
from breastcad.mri.report.dicom_results import write_results
from breastcad.mri.study.findings import ScanEvaluation, link_and_match
from breastcad.mri.study.metrics import metrics
from breastcad.phantoms.mri import write_studies
from breastcad.settings.detector import Linking
from tests.dicom.judges import assert_valid, items
from tests.mri.archives import phantom, pixels_of, prepare, prepare_all, repaint, set_pixels
from tests.mri.measure.test_results import with_known_lesion
from tests.mri.study.made_up import boxes, detections
from tests.mri.volume_files import itk_image, save, save_phases


def predicted(folder, scan, cautions=()):
    """Results for one finding on the scan's lesion."""
    paths, (lesion,) = MriPaths(folder / "results"), scan.lesions
    write_cohort(paths)
    rows = detections(boxes(scan, lesion.slices, 0.9, lesion.rectangle))
    rows["image"] = rows["slice"].map({image.slice: image.name for image in scan.images})
    link_and_match([scan], [rows], 0.1, Linking()).write(paths.predicted, read_unread(paths))
    measure_findings(paths, paths.predicted)
    write_results(paths, folder / "dicom", folder / "volumes", cautions, Uids())
    return paths


@pytest.mark.parametrize("axes", ["RAS", "IPL"])
def test_the_dice_is_that_of_the_label_map_against_the_mask(tmp_path, axes):
    study, lesion = with_known_lesion()
    drawn = lesion | np.roll(lesion, 1, axis=2)
    save_phases(study, tmp_path / "images", axes=axes)
    mask = save(itk_image(study.series["post1"], drawn.view(np.uint8)), tmp_path / "m/P.nii", axes)
    paths = predicted(tmp_path, prepare(tmp_path, boxes=None, masks=mask.parent).scan)
    (label_map,) = tmp_path.glob("volumes/*")
    overlap = sitk.LabelOverlapMeasuresImageFilter()
    overlap.Execute(*(sitk.ReadImage(path, sitk.sitkUInt8) for path in (label_map, mask)))
    assert 0.7 < overlap.GetDiceCoefficient() < 0.95
    results = metrics(ScanEvaluation.read(paths.predicted), 0, seed=0).set_index("metric")
    assert results.loc["dice", "value"] == pytest.approx(overlap.GetDiceCoefficient(), abs=1e-3)
    assert not list(tmp_path.glob("dicom/*"))


def test_warnings_and_unread_studies_reach_the_tables_and_the_dicom(tmp_path, study):
    repaint(study.series["post1"], lambda pixels: pixels * 2)
    failed = phantom("Q", seed=2)
    for name in ("post1", "post2"):
        set_pixels(failed.series[name], pixels_of(failed, "pre") + 1)
    write_studies(tmp_path, [study, failed])
    paths = predicted(tmp_path, prepare_all(tmp_path)["P"].scan)
    write_tables(paths)
    cases = read_frame(paths.predicted.cases, ["findings"]).set_index("patient")
    assert cases["findings"].to_dict() == {"P": "1", "Q": ""}
    assert list(ScanEvaluation.read(paths.predicted).cases["patient"]) == ["P"]
    for patient, table, name, words in [
        ("P", paths.warnings, "P_report-1.dcm", "the gain changed"),
        ("Q", paths.excluded, "Q_unread-1.dcm", "no clear contrast uptake"),
    ]:
        assert words in cases.loc[patient, "warnings"]
        assert words in read_frame(table).set_index("patient").loc[patient, "reason"]
        assert words in next(items(pydicom.dcmread(tmp_path / "dicom" / name), "Comment")).TextValue
    unread = (tmp_path / "dicom/Q_unread-1.dcm").read_bytes()
    assert b"Could not be read" in unread
    assert b"without findings" not in unread
    assert_valid(tmp_path / "dicom", files=3)


def test_the_report_of_an_unread_study_carries_the_model_s_cautions(tmp_path, study):
    failed = phantom("Q", seed=2)
    del failed.series["post1"], failed.series["post2"]
    write_studies(tmp_path, [study, failed])
    predicted(tmp_path, prepare_all(tmp_path)["P"].scan, ["Trained on phantoms."])
    for name in ("P_report-1.dcm", "Q_unread-1.dcm"):
        comments = items(pydicom.dcmread(tmp_path / "dicom" / name), "Comment")
        assert "Trained on phantoms." in [comment.TextValue for comment in comments]
