import os

import pytest
from filelock import FileLock
from hypothesis import settings

from breastcad.runtime.jobs import THREAD_LIMITS, configure_tensorflow
from harness.support import DATA, configure, phantom_study, snakemake, unpack_duke

# The tests already run side by side, and libraries' idle threads would spin against them.
os.environ.update(dict.fromkeys([*THREAD_LIMITS, "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"))
configure_tensorflow()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has the real data and every judge, so a skip there hides a fault."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real images and marks."""
    if not DATA.is_dir():
        pytest.skip("no real data: set BREASTCAD_TEST_DATA")
    return DATA


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """`once(name, make)` is a folder that `make(folder)` filled, once for all workers."""
    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent

    def made(name, make):
        folder, done = base / name, base / f"{name}.done"
        with FileLock(base / f"{name}.lock"):
            if not done.exists():
                folder.mkdir(exist_ok=True)
                make(folder)
                done.touch()
        return folder

    return made


@pytest.fixture(scope="session")
def duke(data, once):
    """The real MRI studies, unpacked. Never write here."""
    return once("duke", unpack_duke)


@pytest.fixture(scope="session")
def finished(once):
    """The working folder of a whole run on a few phantoms. Never write here."""

    def run_all(folder):
        configure(folder, **phantom_study(folder / "phantoms"))
        snakemake(folder, presets=["small"], cores=2)

    return once("finished", run_all)
