"""What earlier releases stored opens whole. Each release itself makes it, from git's history."""

import shutil

import pandas as pd
import pytest
import yaml

from breastcad.io.result_tables import read_frame
from breastcad.models.migration import defaults_of
from breastcad.settings.nested import flattened, merged
from breastcad.settings.run import Settings
from harness import studies
from harness.support import (
    RELEASES,
    ROOT,
    breastcad,
    released_command,
    run,
    snakemake,
    unpack_release,
)


@pytest.fixture(scope="module", params=RELEASES, ids="format {}".format)
def format_(request):
    return request.param


@pytest.fixture(scope="module")
def release(format_, once):
    return once(f"release-{format_}", lambda folder: unpack_release(folder, RELEASES[format_]))


def released(release, *arguments, **options):
    return run([*released_command(release), *map(str, arguments), "--cores", "1"], **options)


@pytest.fixture(scope="module")
def old_study(format_, release, once):
    def make(folder):
        studies.write_mri(folder, training={"steps": 30})
        released(release, "run", cwd=studies.write_mammography(folder))

    return once(f"format-{format_}", make)


@pytest.mark.parametrize("presets", [[], ["small"], ["paper"], ["paper", "small"]])
def test_an_earlier_study_gets_every_setting_that_it_had(format_, release, presets):
    def effective(root, defaults):
        for preset in presets:
            defaults = merged(
                defaults, yaml.safe_load((root / f"config/{preset}.yaml").read_text())
            )
        return flattened(defaults)

    then = effective(release, yaml.safe_load((release / "config/config.yaml").read_text()))
    earlier = {branch: defaults_of(format_, branch) for branch in ("mri", "mammography")}
    now = effective(ROOT, merged(Settings().plain(), earlier))
    assert {key: now.get(key, "gone") for key in then} == then
    added = {key: value for key, value in flattened(earlier).items() if key not in then}
    assert {key: now[key] for key in added} == added


@pytest.mark.slow
@pytest.mark.parametrize("snakemakes_folder", ["kept", "lost"])
def test_an_earlier_study_keeps_its_folds_and_its_findings(
    format_, old_study, tmp_path, snakemakes_folder
):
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
    if lost and format_ == 1:
        latest = snakemake(study, "mri_plan", "--config", "defaults=latest")
        assert "fold-01 trains again: " in latest.output


@pytest.mark.slow
@pytest.mark.parametrize("images", ["archive/images/P0", "films/images"])
def test_an_earlier_model_gives_that_releases_findings(release, old_study, tmp_path, images):
    models = shutil.copytree(old_study / "results/models", tmp_path / "models")
    released(release, "predict", models, old_study / images, "--out", tmp_path / "then")
    breastcad("predict", models, old_study / images, "--out", tmp_path / "now")
    assert_same_findings(tmp_path / "now/findings.csv", tmp_path / "then/findings.csv")


@pytest.mark.slow
def test_a_format_2_study_that_fine_tuned_the_ready_detector_keeps_its_folds(once, tmp_path):
    release = once("release-2", lambda folder: unpack_release(folder, RELEASES[2]))
    its_preset = yaml.safe_load((release / "config/ready.yaml").read_text())["mri"]
    studies.write_mri(tmp_path, **merged(its_preset, {"training": {"batch_size": 2}}))
    released(release, "run", "mri", cwd=tmp_path)
    before = studies.models(tmp_path)
    findings = shutil.copy(tmp_path / studies.EXPERIMENT / "findings.csv", tmp_path / "then.csv")
    assert studies.long_jobs(tmp_path, "mri") == []
    assert studies.models(tmp_path) == before
    assert_same_findings(tmp_path / studies.EXPERIMENT / "findings.csv", findings)


def test_format_2s_ready_preset_is_refused_in_a_new_study_with_the_upgrade_step(once, tmp_path):
    release = once("release-2", lambda folder: unpack_release(folder, RELEASES[2]))
    studies.change(tmp_path, mri={"images": tmp_path})
    done = snakemake(tmp_path, "mri", "--configfile", release / "config/ready.yaml", check=False)
    assert (done.code, done.jobs) == (1, [])
    assert "Delete mri.detector from your settings, and from an older copy" in done.output


def assert_same_findings(now, then):
    expected = read_frame(then)
    assert len(expected) > 0
    pd.testing.assert_frame_equal(read_frame(now)[expected.columns], expected, rtol=1e-5)
