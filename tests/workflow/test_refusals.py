"""What is refused before any job starts, in one line."""

import sys

import pytest

from harness.support import ROOT, configure, run, snakemake, snakemake_command


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, [], "No images are named"),
        ({"mri": {"imagse": "."}}, [], "mri.imagse: no such setting. Did you mean images?"),
        (
            {"mri": {"images": ".", "training": {"batch_size": 6}}},
            ["--profile", ROOT / "slurm", "--dry-run"],
            "mri.training.batch_size: 4 GPUs cannot share a batch of 6",
        ),
    ],
)
def test_bad_settings(tmp_path, settings, arguments, message):
    refused = snakemake(configure(tmp_path, **settings), *arguments, check=False)
    assert (refused.code, refused.jobs) == (1, [])
    assert refused.output.splitlines()[-1].startswith(f"Error: {message}")
    assert "Traceback" not in refused.output


def test_a_configfile_wins_over_the_working_folders_settings(tmp_path):
    configure(tmp_path, mri={"folds": "wrong here"}, seed="wrong here too")
    (tmp_path / "later.yaml").write_text("seed: 1\nmri: {folds: wrong there}")
    refused = snakemake(tmp_path, "--configfile", tmp_path / "later.yaml", check=False)
    assert "Error: mri.folds: 'wrong there'" in refused.output


def test_a_dry_run_loads_no_imaging_library_and_opens_no_dicom_file(finished):
    watcher = """
import atexit, os, sys
from snakemake.cli import main
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
heavy = {"tensorflow", "pydicom", "cv2", "SimpleITK", "skimage", "sklearn"}
images = (path for path in opened if "/images/" in path and os.path.isfile(path))
atexit.register(lambda: print([*heavy & set(sys.modules), *images]))
main(sys.argv[1:])
"""
    arguments = snakemake_command(finished, "--dry-run", presets=["small"])[1:]
    assert run([sys.executable, "-c", watcher, *arguments]).output.splitlines()[-1] == "[]"
