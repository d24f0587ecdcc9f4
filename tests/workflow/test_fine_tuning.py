"""Fine-tuning the ready MRI detector through the workflow, and using the result."""

import json
import os
import shutil

import numpy as np
import pytest
import yaml

from breastcad.errors import InputError
from breastcad.io.result_tables import read_frame
from breastcad.models.card import ModelCard
from breastcad.models.ready import SHIPPED
from breastcad.mri.study.fine_tune import ready_network
from breastcad.mri.unet.training import WEIGHTS
from breastcad.settings.mri import Mri
from harness import studies
from harness.support import ROOT, breastcad, configure, run, snakemake, snakemake_command

READY_NETWORK = ModelCard.read(SHIPPED / "mri").settings["detector"]
TUNED = {"training": {"start_from": "ready"}}


def test_the_ready_detector_brings_its_own_settings_to_what_fine_tunes_it():
    def added(given):
        return ready_network(Mri(**given), given, latest=True)

    assert added({}) == {}
    assert added(TUNED | {"detector": {"proposals": 99}}) == {
        "detector": READY_NETWORK | {"proposals": 99}
    }
    assert added({"experiments": {"new": {}, "tuned": TUNED}}) == {
        "experiments": {"tuned": {"detector": READY_NETWORK}}
    }
    with pytest.raises(InputError, match=r"mri\.detector\.head_units: .*config/ready\.yaml"):
        added(TUNED | {"detector": {"head_units": 7}})


@pytest.fixture(scope="module")
def tuned(once):
    def make(folder):
        section = yaml.safe_load((studies.write_mri(folder) / "config.yaml").read_text())["mri"]
        training = {"steps": 1, "batch_size": 2, "pretrained": True}
        inputs = {key: section[key] for key in ("images", "boxes", "folds")}
        snakemake(configure(folder, mri=inputs | {"training": training}), "mri", presets=["ready"])

    return once("fine-tuned", make)


@pytest.mark.slow
def test_the_preset_moves_the_ready_weights_by_one_step(tuned):
    before, after = (
        np.load(model / "mri/fold-01" / WEIGHTS)["arr_0"]
        for model in (SHIPPED, tuned / "results/models")
    )
    rate = yaml.safe_load((ROOT / "config/ready.yaml").read_text())["mri"]["training"]
    # Adam's first step is as long as the learning rate. Weight decay adds a little.
    assert abs(after - before).max() == pytest.approx(rate["learning_rate"], rel=0.03)


@pytest.mark.slow
def test_a_begun_study_keeps_its_folds_when_the_ready_weights_change(tuned, tmp_path):
    study = shutil.copytree(tuned, tmp_path / "study")
    shipped = shutil.copytree(ROOT / "src", tmp_path / "src") / "breastcad/models/shipped/mri"
    shutil.rmtree(shipped / "fold-01")
    card = shutil.copytree(study / "results/models/mri/fold-01", shipped / "fold-01") / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"seen": []}))

    def upgraded(*arguments):
        command = snakemake_command(study, *arguments, presets=["ready"])
        return run(command, env=os.environ | {"PYTHONPATH": str(tmp_path / "src")})

    assert not set(upgraded("mri").rules) & set(studies.LONG_RULES)
    latest = upgraded("mri_plan", "--config", "defaults=latest").output
    assert "fold-01 trains again: its starting weights changed" in latest


@pytest.mark.slow
def test_the_fine_tuned_model_predicts_without_tensorflow(tuned, tmp_path):
    """Its card says `pretrained: true`, though it has no ImageNet weights."""
    models = shutil.copytree(tuned / "results/models", tmp_path / "models")
    (tmp_path / "tensorflow.py").write_text("raise SystemExit('TensorFlow was imported')")
    without = os.environ | {"PYTHONPATH": f"{tmp_path}:{ROOT / 'src'}"}
    images = tuned / "archive/images/P0"
    breastcad("predict", models, images, "--out", tmp_path / "out", "--cores", 1, env=without)
    assert len(read_frame(tmp_path / "out/findings.csv")) > 0


@pytest.mark.slow
def test_a_study_compares_the_two_architectures_and_its_unet_learns(tmp_path):
    unet = {"detector": {"architecture": "unet"}, "training": {"steps": 120, "batch_size": 8}}
    snakemake(studies.write_mri(tmp_path, experiments={"boxes": {}, "map": unet}), "mri")
    results = tmp_path / "results/mri"
    assert list(read_frame(results / "comparison.csv")["experiment"][:2]) == ["boxes", "map"]
    first = read_frame(results / "experiments/map/findings.csv").query("rank == 1")
    assert first["hit"].sum() >= 3
    assert set(first["site"]) == {"breast"}
    assert studies.long_jobs(tmp_path, "mri") == []
