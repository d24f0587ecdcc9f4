"""`api.predict` gives the command's tables, from files or from memory."""

import doctest
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pandas as pd
import pydicom
import pytest
import SimpleITK as sitk

from breastcad import api
from breastcad.io.result_tables import read_frame
from breastcad.mammography.prepare.network.scoring import open_network
from breastcad.phantoms import mammography
from harness.support import run
from tests.prediction.folders import AGAINST_MARKS, findings_alone, predict

TABLES = {"findings": "findings", "patients": "patients", "cases": "cases", "warnings": "warnings"}
UNTOUCHED = """
import logging, os, sys, warnings
import cv2, highdicom, nibabel, numpy, pandas, pydicom, scipy.optimize, scipy.sparse, SimpleITK
def state():
    threads = cv2.getNumThreads(), SimpleITK.ProcessObject.GetGlobalDefaultNumberOfThreads()
    seed = numpy.random.get_state()[1].tolist()
    handlers = list(logging.root.handlers), logging.root.level
    return dict(os.environ), os.getcwd(), os.listdir(), threads, seed, handlers, warnings.filters[:]
before = state()
from breastcad import api
for images in sys.argv[1:]:
    assert len(api.predict(images).findings)
assert state() == before, [pair for pair in zip(before, state()) if pair[0] != pair[1]]
assert not {"snakemake", "tensorflow"} & sys.modules.keys()
"""


def test_a_folder_gives_the_commands_tables(exams, scan, searched_scan, tmp_path):
    predict(exams / "images", tmp_path, "--threshold", 0.3)
    for found, folder in (
        (api.predict(exams / "images", threshold=0.3), tmp_path),
        (api.predict(str(scan / "images")), searched_scan),
    ):
        assert found.findings["above_threshold"].any()
        for field, name in (TABLES | {"exclusions": "excluded"}).items():
            pd.testing.assert_frame_equal(getattr(found, field), read_frame(folder / f"{name}.csv"))


def test_an_exam_with_no_prior_gives_the_commands_tables_too(tmp_path):
    mammography.write_cohort(tmp_path, 1, seed=9, both_breasts=True)
    predict(images := tmp_path / "images/woman-001/20240315", out := tmp_path / "out")
    found = api.predict(images)
    assert set(found.cases["prior_kind"]) == {"other_breast"}
    for field, name in TABLES.items():
        pd.testing.assert_frame_equal(getattr(found, field), read_frame(out / f"{name}.csv"))


def test_data_sets_and_files_give_the_same_findings_in_any_thread(exams, scored_exams):
    paths = sorted(exams.rglob("*.dcm"))
    images = [pydicom.dcmread(path) for path in paths]
    del images[0].file_meta
    given = deepcopy(images)
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(api.predict, [images, iter(paths)]))
    for each in found:
        findings = each.findings.drop(columns=AGAINST_MARKS, errors="ignore")
        pd.testing.assert_frame_equal(findings, findings_alone(scored_exams))
    assert images == given
    assert not hasattr(images[0], "file_meta")


def test_arrays_give_the_findings_of_their_files_and_the_model_stays_loaded(data):
    pairs = pd.read_csv(data / "temporal/pairs.csv")
    row = pairs.iloc[0]
    recent, prior = (sitk.ReadImage(data / "temporal" / row[name]) for name in ("recent", "prior"))
    view = {"pixel_mm": row["pixel_mm"], "laterality": row["laterality"], "view": row["view"]}
    whole = api.predict(api.Mammogram(recent, prior=prior, **view))
    loads = open_network.cache_info().misses
    pixels = sitk.GetArrayFromImage(recent)
    scaled = api.predict([api.Mammogram(pixels / 255, **view)])
    assert open_network.cache_info().misses == loads
    assert list(whole.cases["prior_kind"]) == ["earlier_visit"]
    assert whole.patients["score"].item() == pytest.approx(
        scaled.patients["score"].item(), abs=0.05
    )


def test_volumes_give_the_finding_of_their_dicom_files(scan, searched_scan):
    series = read_frame(searched_scan / "results/mri/patients/Phantom_001/series.csv")
    roles = dict(zip(series["series_number"], series["role"], strict=True))
    phases = {}
    for folder in {path.parent for path in scan.rglob("*.dcm")}:
        names = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))
        if (role := roles[pydicom.dcmread(names[0]).SeriesNumber]) != "other":
            phases[role] = sitk.ReadImage(names)
    found = api.predict([api.Scan([phases.pop("pre"), *map(phases.get, sorted(phases))])])
    columns = ["x_mm", "y_mm", "z_mm", "score", "size_mm", "uptake_percent"]
    expected = read_frame(searched_scan / "findings.csv").iloc[0]
    assert found.findings["patient"][0] == "scan-1"
    np.testing.assert_allclose(found.findings[columns].iloc[0], list(expected[columns]), atol=0.1)


def test_it_needs_no_snakemake_and_changes_no_global_state(exams, scan, tmp_path):
    images = exams / "images/woman-001", scan / "images"
    run(
        ["env", "-u", "TF_USE_LEGACY_KERAS", sys.executable, "-c", UNTOUCHED, *images], cwd=tmp_path
    )


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ([], {}, "No image is given"),
        ("nowhere", {}, "nowhere is not there"),
        (np.ones((9, 9)), {}, "only api.Mammogram"),
        ([api.Mammogram(np.ones((9, 9, 3)), 0.1, "L", "CC")], {}, r"shape \(9, 9, 3\)"),
        ([api.Mammogram(np.eye(9), 70, "L", "CC")], {}, "pixel_mm"),
        ([api.Mammogram(np.eye(9), 0.1, "L", "ML")], {}, "view"),
        ([api.Scan([np.ones((9, 9, 9))] * 2)], {}, "3D SimpleITK images"),
        ([pydicom.Dataset()], {}, "has no pixels"),
        (".", {"modality": "MRI"}, "modality 'MRI' is not valid"),
        (".", {"threshold": 50}, "threshold 50 is not valid"),
    ],
)
def test_bad_input_is_an_input_error_that_names_the_cause(images, options, message):
    with pytest.raises(api.InputError, match=message):
        api.predict(images, **options)


def test_the_examples_in_the_docstrings_run():
    failed, attempted = doctest.testmod(api)
    assert (failed, attempted > 2) == (0, True)
