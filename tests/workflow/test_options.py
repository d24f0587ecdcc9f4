"""Snakemake's own options keep their meaning."""

import re
from datetime import datetime

import pytest

from tests.support import snakemake
from tests.workflow import studies


@pytest.mark.slow
def test_the_database_backend_and_a_limit_on_the_rate_of_jobs(tmp_path):
    options = ["mri_prepare", "--persistence-backend", "db", "--max-jobs-per-timespan", "1/3s"]
    output = snakemake(studies.write_mri(tmp_path, patients=2), *options).output
    stamps = re.findall(r"\[(.*)\]\n\w*rule mri_prepare_patient", output)
    first, second = (datetime.strptime(stamp, "%c") for stamp in stamps)
    assert (second - first).seconds >= 2
    assert snakemake(tmp_path, *options).jobs == []
