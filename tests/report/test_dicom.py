"""The DICOM results of predictions on phantoms say what the tables and the pages say."""

import pandas as pd
import pydicom
import pytest

from breastcad.io.result_tables import read_frame
from tests.dicom.judges import assert_valid, findings_groups, items, mri_findings_in


def test_the_mri_reports_are_valid_and_read_back(scans, predicted_scans):
    assert_valid(predicted_scans / "dicom", files=7)
    read_back, keys = mri_findings_in(predicted_scans / "dicom", scans), ["patient", "score"]
    findings = read_frame(predicted_scans / "findings.csv")[read_back.columns]
    assert len(findings) > 2
    pd.testing.assert_frame_equal(
        read_back.sort_values(keys, ignore_index=True),
        findings.sort_values(keys, ignore_index=True),
        check_dtype=False,
        atol=1e-3,
    )


def test_a_mass_has_the_number_the_change_and_the_call_of_the_table(predicted_women):
    findings = read_frame(predicted_women / "findings.csv").query("above_threshold")
    assert_valid(predicted_women / "dicom", files=4 + 4 + findings["pair"].nunique())
    meanings = "Change since the prior", "Call, if it is a mass"
    reported = [
        (
            next(items(group, "Tracking Identifier")).TextValue,
            *(next(items(group, name)).ConceptCodeSequence[0].CodeMeaning for name in meanings),
        )
        for _, group, _ in findings_groups(predicted_women / "dicom")
    ]
    sides = {"L": "Left", "R": "Right"}
    expected = [
        (
            f"{sides[row.laterality]} {row.view} finding {row.rank}",
            row.change,
            row.call,
        )
        for row in findings.itertuples()
    ]
    assert len(expected) > 2
    assert sorted(reported) == sorted(expected)


@pytest.mark.parametrize("prediction", ["predicted_women", "predicted_scans"])
def test_every_report_says_that_the_model_was_trained_on_phantoms(prediction, request):
    reports = list(request.getfixturevalue(prediction).glob("dicom/*_report-*.dcm"))
    assert len(reports) == 3
    for report in map(pydicom.dcmread, reports):
        assert "trained on phantoms" in next(items(report, "Comment")).TextValue
