"""`runtime/patches.py` relies on this code of Snakemake's, and must be read again if it changes."""

import hashlib
import inspect
from pkgutil import resolve_name

import pytest
import snakemake.api  # noqa: F401 - its modules import each other, and load only in this order

REVIEWED = {
    "workflow:Workflow._prepare_dag": "ebf5bb8d",
    "dag:DAG.update_needrun": "2cc7fc07",
    "dag:DAG.postprocess": "2fb7a9d7",
    "persistence.file:FilePersistence": "4b3a1d8f",
    "persistence:PersistenceBase.lock": "a0dd9dae",
    "script:PythonScript.execute_script": "f8f5d2f2",
    "scheduling.job_scheduler:JobRateLimiter": "00d1fe71",
    "resources:Resource": "8f294354",
}
"""The digests of each function's source, in the releases that pyproject.toml allows."""


def digest(name):
    source = inspect.getsource(resolve_name(f"snakemake.{name}"))
    return hashlib.sha256(source.encode()).hexdigest()[:8]


@pytest.mark.parametrize("name", REVIEWED)
def test_the_patched_code_is_as_it_was_reviewed(name):
    assert digest(name) in REVIEWED[name].split(), "Check the patch, and then list this digest."
