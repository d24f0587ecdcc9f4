import pickle
import subprocess
import sys
import time

import numpy as np
import pytest

from breastcad.errors import InputError
from breastcad.learning.devices import Devices
from breastcad.mammography.prepare.network.card import NETWORK_WEIGHTS, read_network_card
from breastcad.mammography.prepare.network.maps import Detection, Map, ScoreMaps
from breastcad.mammography.prepare.network.scoring import load_network
from breastcad.mammography.prepare.outcome import OUTCOME, Outcome
from breastcad.mammography.study.network.architecture import StageBuilder
from breastcad.mammography.study.network.samples import SampleList
from breastcad.mammography.study.network.stages import COARSE, FINE
from breastcad.mammography.study.network.stored import stored_members
from breastcad.mammography.study.network.training import NetworkRun
from breastcad.models.ready import SHIPPED
from breastcad.settings.study.mass_training import MassTraining
from breastcad.settings.subtraction import Subtraction
from harness.real_pairs import phantom
from harness.support import BIN, breastcad, run

READY = SHIPPED / "mammography"
ON_TWO_DEVICES = """
import pickle, sys
from breastcad.learning import exiting_at_once
with exiting_at_once():
    import tensorflow as tf
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    run, folder = pickle.load(open(sys.argv[1], "rb"))
    run.write(folder)
"""


@pytest.mark.parametrize(("stage", "method"), [(FINE, "score"), (COARSE, "score_coarsely")])
def test_the_weights_that_are_read_back_give_the_ready_detectors_maps(samples, stage, method):
    members = stored_members((READY / NETWORK_WEIGHTS).read_bytes())[stage.key]
    networks = [StageBuilder(stage.backbone, trained=member).detector() for member in members]

    def mean(batch):
        return np.mean([network(batch) for network in networks], axis=0)

    maps = ScoreMaps.of(mean, samples[0].channels, stage.pixel_mm)
    expected = getattr(load_network(READY), method)(samples[0].channels).values
    np.testing.assert_allclose(maps.values[..., : expected.shape[-1]], expected, atol=0.01)


@pytest.mark.parametrize("layers", [lambda each: each[1:], lambda each: each[:-1] + each])
def test_a_starting_network_with_too_few_or_too_many_layers_is_refused(layers):
    (member,) = stored_members((READY / NETWORK_WEIGHTS).read_bytes())[COARSE.key]
    with pytest.raises(InputError, match="another architecture"):
        StageBuilder(COARSE.backbone, trained=layers(member)).detector()


@pytest.mark.slow
def test_two_devices_learn_where_a_cancer_is_from_random_weights(samples, tmp_path):
    settings = MassTraining(
        steps=60, classifier_steps=1, members=1, batch_size=8, learning_rate=0.004
    )
    devices, folder = Devices([f"CPU:{n}" for n in range(2)]), tmp_path / "network"
    training = SampleList(samples=samples[1:])
    job = NetworkRun(training, settings, 0, None, devices, tmp_path / "work", tmp_path / "board")
    (tmp_path / "job").write_bytes(pickle.dumps((job, folder)))
    run([sys.executable, "-c", ON_TWO_DEVICES, tmp_path / "job"])
    (mass,), maps = samples[0].lesions, load_network(folder).score(samples[0].channels)
    best = maps.detections()[0]
    assert np.hypot(best.x - 0.4 * mass.x, best.y - 0.4 * mass.y) < 0.4 * mass.radius
    assert maps.values.shape[-1] == len(Map)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights_and_knows_its_images(tables, samples, tmp_path):
    command = ["train-network", tables.pairs, tables.masses, "--steps", "8", "--members", "1"]
    breastcad(*command, "--out", tmp_path / "whole")
    log = tmp_path / "cut/work/logs/mammography/networks/all/train.log"
    with subprocess.Popen([BIN / "breastcad", *command, "--out", tmp_path / "cut"]) as cut:
        while cut.poll() is None and not (log.exists() and "classifier-1" in log.read_text()):
            time.sleep(0.05)
        cut.kill()
    assert not (tmp_path / "cut" / NETWORK_WEIGHTS).exists()
    breastcad(*command, "--out", tmp_path / "cut")
    assert "Resuming from step 8" in log.read_text()
    channels, found = samples[0].channels, Detection(30, 50, 8, logit=0, suspicious=0)
    whole, cut = (load_network(tmp_path / name) for name in ("whole", "cut"))
    np.testing.assert_allclose(cut.score(channels).values, whole.score(channels).values, atol=1e-3)
    expected = whole.classified(channels, found)
    assert cut.classified(channels, found) == pytest.approx(expected, abs=1e-3)
    assert read_network_card(tmp_path / "cut").patients == 4

    for option in ("--seed", "2"), ("--imagenet", tmp_path / "whole" / NETWORK_WEIGHTS):
        other = breastcad(*command, *option, "--out", tmp_path / "cut", check=False)
        assert "holds a run with other tables or options" in other.output
    settings = Subtraction(network=tmp_path / "cut", pixel_mm=0.5)
    for seed, trained_on in (0, True), (5, False):
        visits = phantom("new", laterality="L", seed=seed)[0]
        assert Outcome.read(visits.run(tmp_path, settings) / OUTCOME).trained_on == trained_on
