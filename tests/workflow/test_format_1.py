"""What the release 5f5f64c stored opens whole. That release itself makes it, from git's history."""

import shutil
import subprocess

import pandas as pd
import pytest
import yaml

from breastcad.io.result_tables import read_frame
from breastcad.models.migration import defaults_of
from breastcad.settings.nested import flattened, merged
from breastcad.settings.run import Settings
from tests.support import RELEASE, ROOT, breastcad, released_command, run, snakemake, unpack_release
from tests.workflow import studies


@pytest.fixture(scope="module")
def release(once):
    try:
        return once("release", unpack_release)
    except subprocess.CalledProcessError:
        pytest.xfail(f"this copy of the source has no commit {RELEASE}")


def released(release, *arguments, **options):
    return run([*released_command(release), *map(str, arguments), "--cores", "1"], **options)


@pytest.fixture(scope="module")
def old_study(release, once):
    def make(folder):
        studies.write_mri(folder, training={"steps": 30})
        released(release, "run", cwd=studies.write_mammography(folder))

    return once("format-1", make)


@pytest.mark.parametrize("presets", [[], ["small"], ["paper"], ["paper", "small"]])
def test_a_format_1_study_gets_every_setting_that_it_had(release, presets):
    def effective(root, defaults):
        for preset in presets:
            defaults = merged(
                defaults, yaml.safe_load((root / f"config/{preset}.yaml").read_text())
            )
        return flattened(defaults)

    then = effective(release, yaml.safe_load((release / "config/config.yaml").read_text()))
    earlier = {branch: defaults_of(1, branch) for branch in ("mri", "mammography")}
    now = effective(ROOT, merged(Settings().plain(), earlier))
    assert {key: now.get(key, "gone") for key in then} == then
    added = {key: value for key, value in flattened(earlier).items() if key not in then}
    assert {key: now[key] for key in added} == added


@pytest.mark.slow
@pytest.mark.parametrize("snakemakes_folder", ["kept", "lost"])
def test_a_format_1_study_keeps_its_folds_and_its_findings(old_study, tmp_path, snakemakes_folder):
    study = shutil.copytree(old_study, tmp_path / "study")
    lost = snakemakes_folder == "lost"
    if lost:
        shutil.rmtree(study / ".snakemake")
    target = "mri" if lost else "all"
    before = studies.models(study)
    assert "fold-01 keeps its model" in snakemake(study, target, "--dry-run").output
    assert studies.long_jobs(study, target) == []
    assert studies.models(study) == before
    for table in (f"{studies.EXPERIMENT}/findings.csv", "results/mammography/findings.csv"):
        assert_same_findings(study / table, old_study / table)
    assert snakemake(study, target).jobs == []
    if lost:
        latest = snakemake(study, "mri_plan", "--config", "defaults=latest")
        assert "fold-01 trains again: " in latest.output


@pytest.mark.slow
@pytest.mark.parametrize("images", ["archive/images/P0", "films/images"])
def test_a_format_1_model_gives_that_releases_findings(release, old_study, tmp_path, images):
    models = shutil.copytree(old_study / "results/models", tmp_path / "models")
    released(release, "predict", models, old_study / images, "--out", tmp_path / "then")
    breastcad("predict", models, old_study / images, "--out", tmp_path / "now")
    assert_same_findings(tmp_path / "now/findings.csv", tmp_path / "then/findings.csv")


def assert_same_findings(now, then):
    expected = read_frame(then)
    assert len(expected) > 0
    pd.testing.assert_frame_equal(read_frame(now)[expected.columns], expected, rtol=1e-5)
