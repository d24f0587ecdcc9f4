import os
import shutil

import pytest

from harness.support import BIN, ROOT, run


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """The workflow's files as a fresh clone has them, as the current folder."""
    assert os.environ.get("BREASTCAD_PRIVATE_SLURM"), "Run these with `make test-slurm`."
    for name in ("config", "envs", "profiles", "rules", "workflow"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("Snakefile", "slurm"):
        shutil.copy(ROOT / name, tmp_path / name, follow_symlinks=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    yield tmp_path
    run(["scancel", "--me"])
