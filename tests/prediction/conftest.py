import shutil

import pytest

from breastcad.phantoms import mammography, mri
from tests.prediction.folders import predict


@pytest.fixture(scope="session")
def exams(once):
    """Two women with two views each, and their `masses.csv`. Never write here."""
    return once("exams", lambda folder: mammography.write_cohort(folder, 2, seed=9))


@pytest.fixture(scope="session")
def scan(once):
    """One scan with a lesion, and its `boxes.csv`. Never write here."""
    return once("scan", lambda folder: mri.write_cohort(folder, 1, seed=9))


@pytest.fixture(scope="session")
def scored_exams(exams, once):
    """The ready model's prediction on `exams`, with their marks. Never write here."""
    marks = "--marks", exams / "masses.csv"
    return once("scored-exams", lambda out: predict(exams / "images", out, *marks))


@pytest.fixture(scope="session")
def searched_scan(scan, once):
    """The ready detector's prediction on `scan`, without marks. Never write here."""
    return once("searched-scan", lambda out: predict(scan / "images", out))


@pytest.fixture
def out(scored_exams, tmp_path):
    """A copy of `scored_exams` to predict in again."""
    return shutil.copytree(scored_exams, tmp_path / "out", symlinks=True)
