"""A mammography study whose folds fine-tune the ready network."""

import json
import shutil

import pandas as pd
import pytest

from breastcad.learning.lite import checksum
from breastcad.mammography.prepare.network.card import read_network_card
from breastcad.mammography.prepare.network.hashes import any_match
from breastcad.models.card import ModelCard
from harness.studies import change, write_mammography
from harness.support import breastcad, snakemake

NETWORKS = "results/mammography/networks"
BRIEFLY = {"start_from": "ready", "steps": 2, "batch_size": 2, "require_gpus": False}


def trained(folder, *arguments):
    jobs = snakemake(folder, *arguments, cores=2).jobs
    return [job[1] for job in jobs if job[0] == "mammography_train"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = write_mammography(tmp_path_factory.mktemp("study"), split={"holdout": 0.4})
    change(folder, mammography={"training": BRIEFLY})
    assert trained(folder) == ["final", "fold-01"]
    return folder


@pytest.mark.slow
def test_no_network_sees_the_women_whom_it_scores_or_who_fit_its_rounds(study):
    results = study / "results/mammography"
    tested = set(pd.read_csv(results / "findings.csv")["patient"])
    patients = json.loads((study / NETWORKS / "fold-01/patients.json").read_text())
    assert len(tested) == 2
    assert tested < set(patients["held_out"])
    seen = read_network_card(study / NETWORKS / "fold-01/network").seen
    for pair, patient in pd.read_csv(results / "pairs.csv")[["pair", "patient"]].to_numpy():
        hashes = json.loads((results / "pairs" / pair / "pair.json").read_text())["hashes"][:2]
        assert any_match(hashes, seen) == (patient in patients["train"])
    baseline = pd.read_csv(results / "baseline.csv").set_index("metric")
    assert baseline.loc["sensitivity_at_1", "value"] == baseline.loc["sensitivity_at_1", "ready"]


@pytest.mark.slow
def test_the_saved_model_is_one_folder_with_the_final_network(study, tmp_path):
    model = shutil.copytree(study / "results/models", tmp_path / "models") / "mammography"
    card, final = ModelCard.read(model), read_network_card(study / NETWORKS / "final/network")
    assert card.networks == {
        "network.tflite": final.weights_sha256,
        "change.tflite": checksum((model / "change.tflite").read_bytes()),
    }
    breastcad("predict", model.parent, study / "films/images/woman-001", "--out", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/patients.csv")["suspicion"].between(0, 1).all()


@pytest.mark.slow
def test_a_network_is_trained_again_by_content_and_alone(study):
    change(study, mammography={"classification": {"specificity": 0.9}})
    (study / "films/masses.csv").touch()
    assert trained(study) == []
    shutil.rmtree(study / NETWORKS / "fold-01")
    assert trained(study, f"{NETWORKS}/fold-01/network") == ["fold-01"]
    change(study, mammography={"training": {"steps": 3}})
    plans = snakemake(study, f"{NETWORKS}/final/plans/network.json").rules
    assert "mammography_subtract_pair" not in plans
    assert not (study / NETWORKS / "final/plans/network.done").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": [2, 3]}, "both rounds must share one set of folds"),
        ({"training": {"start_from": "films"}}, "films holds no mass network"),
    ],
)
def test_what_cannot_be_trained_is_refused_before_any_registration(tmp_path, settings, message):
    change(write_mammography(tmp_path, training=BRIEFLY), mammography=settings)
    refused = snakemake(tmp_path, check=False)
    assert message in refused.output
    assert "mammography_subtract_pair" not in refused.rules
