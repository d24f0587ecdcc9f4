import pydicom

from breastcad.cohort.paths import MammographyPaths
from breastcad.dicom.sources import Uids
from breastcad.mammography.prepare.cohort import write_cohort
from breastcad.mammography.prepare.outcome import Outcome
from breastcad.mammography.report.dicom_results import write_dicom_results
from tests.dicom.judges import items
from tests.mammography.archives import Archive


def test_the_report_of_an_unsearched_exam_carries_the_models_cautions(tmp_path):
    archive, paths = Archive(tmp_path), MammographyPaths(tmp_path / "results/mammography")
    archive.add_pair()
    archive.index()
    Outcome(reason="It is blank.").write(paths.record("w_L_CC"))
    write_cohort(paths, {}, predicting=True)
    paths.predicted.findings.parent.mkdir(parents=True, exist_ok=True)
    paths.predicted.findings.write_text("")

    write_dicom_results(paths, tmp_path / "dicom", ["It learnt from phantoms."], Uids())

    report = pydicom.dcmread(tmp_path / "dicom/w_unread-1.dcm")
    assert [item.TextValue for item in items(report, "Comment")] == [
        "It learnt from phantoms.",
        "Left CC could not be read: It is blank.",
    ]
