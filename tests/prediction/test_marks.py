"""Marks never change a finding, and the tables, the pages and DICOM give the same numbers."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from breastcad.io.result_tables import read_frame
from tests.dicom.judges import mammography_findings_in, mri_findings_in
from tests.prediction.folders import differing, findings_alone, predict, results


def altered_masses(table, rng):
    """Marks as people get them wrong: at another resolution, swapped, on another view, or few."""
    table = table.sample(frac=1, random_state=rng)[: rng.integers(1, len(table) + 1)].copy()
    for row in table.index:
        match rng.integers(5):
            case 0:
                table.loc[row, ["x", "y", "radius"]] *= 4
            case 1:
                table.loc[row, ["x", "y"]] = table.loc[row, ["y", "x"]].to_numpy()
            case 2:
                table.loc[row, "laterality"] = rng.choice(["L", "R"])
            case 3:
                table.loc[row, "label"] = rng.choice(["benign", "suspicious"])
    return table


def altered_boxes(table, rng):
    table = table.copy()
    table.iloc[:, 1:] += np.repeat(rng.integers(-40, 40, 3) // [1, 1, 4], 2)
    return table


def shown_on_pages(folder):
    """Each finding that counts, as its patient, its place in a saved table, and its score."""
    for page in sorted(folder.glob("report/*/*.html")):
        text = page.read_text()
        data = json.loads(re.search(r'type="application/json"[^>]*>(.*?)</script>', text, re.S)[1])
        for item in data["items"]:
            if item["kind"] not in ("mark", "weak"):
                card = re.sub("<[^>]+>", " ", text.partition(f'id="{item["id"]}"')[2])
                yield page.stem, item["at"], re.search(r"\b[01]\.\d\d\b", card)[0]


def dicom_of(folder):
    return {name: value for name, value in results(folder).items() if name.startswith("dicom/")}


@pytest.mark.parametrize("seed", range(3))
def test_any_masses_leave_the_findings_as_they_are(exams, scored_exams, out, tmp_path, seed):
    table = altered_masses(pd.read_csv(exams / "masses.csv"), np.random.default_rng(seed))
    table.to_csv(marks := tmp_path / "masses.csv", index=False)
    predict(exams / "images", out, *(["--marks", marks] if seed else []), check=False)
    findings = findings_alone(out)
    pd.testing.assert_frame_equal(findings, findings_alone(scored_exams), check_exact=True)
    assert not differing(dicom_of(out), dicom_of(scored_exams))

    keys = ["patient", "x", "y"]
    counted = findings[findings["above_threshold"]].sort_values(keys, ignore_index=True)
    in_dicom = mammography_findings_in(out / "dicom").sort_values(keys, ignore_index=True)
    assert len(counted) > 2
    pd.testing.assert_frame_equal(in_dicom, counted[in_dicom.columns], check_dtype=False, atol=1e-3)
    shown = sorted((who, at["x"], at["y"], score) for who, at, score in shown_on_pages(out))
    rows = counted.itertuples()
    assert shown == sorted((r.patient, round(r.x), round(r.y), f"{r.mass_score:.2f}") for r in rows)
    assert read_frame(out / "cases.csv")["findings"].sum() == len(counted)


@pytest.mark.parametrize("seed", range(2))
def test_any_boxes_leave_the_findings_as_they_are(scan, searched_scan, tmp_path, seed):
    out = shutil.copytree(searched_scan, tmp_path / "out", symlinks=True)
    table = altered_boxes(pd.read_csv(scan / "boxes.csv"), np.random.default_rng(seed))
    table.to_csv(tmp_path / "boxes.csv", index=False)
    predict(scan / "images", out, "--marks", tmp_path / "boxes.csv", check=False)
    findings = findings_alone(out)
    pd.testing.assert_frame_equal(findings, findings_alone(searched_scan), check_exact=True)
    assert not differing(dicom_of(out), dicom_of(searched_scan))

    counted = findings[findings["above_threshold"]]
    in_dicom = mri_findings_in(out / "dicom", scan)
    assert len(counted)
    pd.testing.assert_frame_equal(in_dicom, counted[in_dicom.columns], check_dtype=False, atol=1e-3)
    for (_, at, score), row in zip(shown_on_pages(out), counted.to_dict("records"), strict=True):
        assert (at, score) == ({name: row[name] for name in at}, f"{row['score']:.2f}")


def test_marks_at_another_resolution_are_named_and_score_nothing(exams, out, tmp_path):
    table = pd.read_csv(exams / "masses.csv")
    table[["x", "y"]] *= 10
    table.to_csv(marks := tmp_path / "masses.csv", index=False)
    ended = predict(exams / "images", out, "--marks", marks, check=False)
    assert (ended.code, (out / "metrics.csv").exists()) == (1, False)
    assert "No image could be scored against the marks" in ended.output
    assert read_frame(out / "excluded.csv")["reason"].str.contains("lies outside").all()
    assert read_frame(out / "findings.csv")["pair"].nunique() == 4


def test_a_box_in_the_air_gets_the_warnings_of_a_study(scan, searched_scan, tmp_path):
    out = shutil.copytree(searched_scan, tmp_path / "out", symlinks=True)
    table = pd.read_csv(scan / "boxes.csv")
    table.iloc[:, 1:5] = [1, 6, 1, 6]
    table.to_csv(tmp_path / "boxes.csv", index=False)
    predict(scan / "images", out, "--marks", tmp_path / "boxes.csv")
    warnings = " ".join(read_frame(out / "warnings.csv")["reason"])
    assert "lies over tissue that does not enhance" in warnings
    assert "lies outside the breast mask" in warnings
