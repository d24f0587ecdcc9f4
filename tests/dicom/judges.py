"""Independent judges of DICOM results: two validators, and a reader that uses pydicom alone."""

import shutil

import numpy as np
import pandas as pd
import pydicom
from pydicom.tag import Tag

from harness.support import run

HAS_VALIDATORS = bool(shutil.which("dciodvfy") and shutil.which("dsrdump"))


def assert_valid(folder, files):
    """Without the validators a test goes on to its other checks, and `test_judges.py` skips."""
    paths = sorted(folder.glob("*.dcm"))
    assert len(paths) == files
    for path in paths if HAS_VALIDATORS else []:
        verdict = run(["dciodvfy", path], check=False).output
        errors = [line for line in verdict.splitlines() if line.startswith(("Error", "Abort"))]
        assert not errors, errors
        if pydicom.dcmread(path).Modality == "SR":
            assert "Imaging Measurement Report" in run(["dsrdump", path]).output


def items(parent, meaning):
    """The content items below `parent`, at any depth, whose name has this meaning."""
    for item in parent.get("ContentSequence", []):
        if item.ConceptNameCodeSequence[0].CodeMeaning == meaning:
            yield item
        yield from items(item, meaning)


def value(group, meaning):
    return float(next(items(group, meaning)).MeasuredValueSequence[0].NumericValue)


def referenced(item):
    return item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID


def tracking_uid(group):
    return next(items(group, "Tracking Unique Identifier")).UID


def findings_groups(folder):
    for report in map(pydicom.dcmread, sorted(folder.glob("*_report-*.dcm"))):
        assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
        groups = [g for g in items(report, "Measurement Group") if any(items(g, "Image Region"))]
        for group, centre in zip(groups[::2], groups[1::2], strict=True):
            assert tracking_uid(group) == tracking_uid(centre)
            yield report.PatientID, group, next(items(centre, "Image Region")).GraphicData


def mri_findings_in(folder, archive):
    """findings.csv again, from the reports and the source images' own headers."""
    tags = ["SOPInstanceUID", "SeriesNumber", "InstanceNumber"]
    headers = (pydicom.dcmread(path, specific_tags=tags) for path in archive.rglob("*.dcm"))
    images = {header.SOPInstanceUID: header for header in headers}
    rows = []
    for patient, group, centre in findings_groups(folder):
        regions = list(items(group, "Image Region"))
        slices = [
            images[referenced(region.ContentSequence[0])].InstanceNumber for region in regions
        ]
        x, y = np.reshape(regions[0].GraphicData, (-1, 2)).T
        best = images[referenced(next(items(group, "Source of Measurement")))]
        rows.append(
            {
                "patient": patient,
                "score": value(group, "Detection score"),
                "series_number": int(best.SeriesNumber),
                "slice": int(best.InstanceNumber),
                "start_row": y.min() + 1,
                "end_row": y.max(),
                "start_column": x.min() + 1,
                "end_column": x.max(),
                "start_slice": int(min(slices)),
                "end_slice": int(max(slices)),
                **dict(zip(["x_mm", "y_mm", "z_mm"], centre, strict=True)),
            }
        )
    return pd.DataFrame(rows)


def mammography_findings_in(folder):
    """findings.csv again, from the reports. Each outline must enclose its segment's pixels."""
    masks = {}
    for outlines in map(pydicom.dcmread, folder.glob("*_outlines.dcm")):
        frames = outlines.pixel_array.reshape(-1, outlines.Rows, outlines.Columns)
        for frame, about in zip(frames, outlines.PerFrameFunctionalGroupsSequence, strict=True):
            said = {**outlines.SharedFunctionalGroupsSequence[0], **about}
            number = said[Tag("SegmentIdentificationSequence")][0].ReferencedSegmentNumber
            source = said[Tag("DerivationImageSequence")][0].SourceImageSequence[0]
            key = outlines.SegmentSequence[number - 1].TrackingUID, source.ReferencedSOPInstanceUID
            masks[key] = np.argwhere(frame)[:, ::-1]
    rows = []
    for patient, group, centre in findings_groups(folder):
        region = next(items(group, "Image Region"))
        pixels = masks[tracking_uid(group), referenced(region.ContentSequence[0])]
        outline = np.reshape(region.GraphicData, (-1, 2)) - 0.5
        centre = np.subtract(centre, 0.5)
        assert np.allclose(
            [outline.min(0), outline.max(0)], [pixels.min(0), pixels.max(0)], atol=0.51
        )
        assert np.all((pixels.min(0) <= centre) & (centre <= pixels.max(0)))
        rows.append(
            {
                "patient": patient,
                "x": centre[0],
                "y": centre[1],
                "diameter_mm": value(group, "Diameter"),
                "mass_score": value(group, "Detection score"),
                "suspicious_score": value(group, "Suspicion score"),
            }
        )
    return pd.DataFrame(rows)
