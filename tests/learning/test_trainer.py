import sys
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest
import tensorflow as tf
import tf_keras as keras

from breastcad.errors import InputError
from breastcad.learning.devices import Devices, Gpu, training_devices
from breastcad.learning.export import export
from breastcad.learning.inputs import BatchRequest, sampled
from breastcad.learning.lite import LiteNetwork, checksum
from breastcad.learning.trainer import Task, Trainer
from breastcad.settings.training import NetworkTraining
from harness.support import ROOT, run
from tests.learning.squares import Squares

ONE_CPU = Devices(["CPU:0"])
UNSEEN = Squares().batch(32, np.random.default_rng(99))


def build(normalised=True):
    layers = [keras.Input((None, None, 1)), keras.layers.Conv2D(4, 3, padding="same")]
    layers += [keras.layers.BatchNormalization(momentum=0.8)] * normalised
    return keras.Sequential([*layers, keras.layers.ReLU(), keras.layers.Conv2D(1, 1)])


def loss(network, batch):
    images, marks = batch
    logits = tf.cast(network(images), tf.float32)
    errors = tf.nn.sigmoid_cross_entropy_with_logits(marks.bright, logits)
    return tf.reduce_mean(marks.weight * tf.reduce_mean(errors, (1, 2, 3)))


SETTINGS = NetworkTraining(batch_size=8, learning_rate=0.05, warmup=0.1)
TASK = Task(build, loss, SETTINGS, steps=80, seed=0, key="squares", weight_decay=0.01)


def trainer_in(folder, task=TASK, devices=ONE_CPU):
    return Trainer(task, devices, folder / "checkpoints", folder / "board")


def in_two_phases(trainer, stop=80):
    trainer.train_until(min(stop, 40), sampled(Squares(12)))
    trainer.train_until(stop, sampled(Squares(16)))
    return trainer


def dice(logits):
    found, bright = np.asarray(logits) > 0, UNSEEN[1].bright > 0
    return 2 * (found & bright).sum() / (found.sum() + bright.sum())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    task = replace(TASK, validation=[UNSEEN])
    return in_two_phases(trainer_in(tmp_path_factory.mktemp("trained"), task))


def test_a_network_learns_and_its_validation_loss_is_in_the_history(trained, tmp_path):
    assert dice(build()(UNSEEN[0])) < 0.9
    assert dice(trained.trained_network()(UNSEEN[0])) > 0.95
    trained.write_history(tmp_path / "history.csv")
    history = pd.read_csv(tmp_path / "history.csv").set_index("step")
    assert history.validation_loss.dropna().index.tolist() == list(range(4, 81, 4))
    last = float(loss(trained.trained_network(), UNSEEN))
    assert history.validation_loss[80] == pytest.approx(last, rel=1e-4)


def test_resuming_is_exact_and_validation_changes_nothing(trained, tmp_path):
    in_two_phases(trainer_in(tmp_path), stop=53).save_checkpoint()
    resumed = trainer_in(tmp_path)
    assert resumed.step == 53
    for ours, expected in zip(in_two_phases(resumed).weights(), trained.weights(), strict=True):
        assert ours.tobytes() == expected.tobytes()
    assert trainer_in(tmp_path, replace(TASK, key="other data")).step == 0
    assert not (tmp_path / "checkpoints" / TASK.checkpoint_key()).exists()


def test_frozen_layers_stay_and_kernels_alone_decay(tmp_path):
    def partly_frozen():
        network = build()
        network.layers[0].trainable = False
        return network

    settings = NetworkTraining(batch_size=2, learning_rate=0.1, warmup=0)
    task = Task(partly_frozen, lambda *given: 0 * loss(*given), settings, 2, 0, "", "adam", 0.5)
    trainer = trainer_in(tmp_path, task)
    frozen, _, gamma, *_, kernel, _ = trainer.weights()
    trainer.train_until(2, sampled(Squares()))
    after = trainer.weights()
    assert (after[0] == frozen).all()
    assert (after[2] == gamma).all()
    # The cosine gives the rates 0.1 and 0.05.
    assert after[-2] == pytest.approx(kernel * (1 - 0.5 * 0.1) * (1 - 0.5 * 0.05))


def test_other_processes_draw_the_same_batches_and_end_with_their_stream():
    def drawn(first_step, share, processes):
        with ExitStack() as cleanup:
            stream = sampled(Squares())(BatchRequest(3, first_step, 8, share, processes, cleanup))
            return np.concatenate([images for images, _ in stream.take(16 // share)])

    earlier = psutil.Process().children()
    expected = [Squares().batch(8, np.random.default_rng([3, step]))[0] for step in (5, 6)]
    assert (drawn(5, 8, 0) == np.concatenate(expected)).all()
    assert (drawn(5, 2, 2) == np.concatenate(expected)).all()
    assert set(psutil.Process().children()) <= set(earlier)


def compare_four_devices_with_one(folder):
    cpus = [tf.config.LogicalDeviceConfiguration()] * 4
    tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], cpus)
    # Batch normalisation would differ: each device normalises its own share.
    task, results = replace(TASK, build=lambda: build(normalised=False)), []
    for devices in ONE_CPU, Devices([f"CPU:{n}" for n in range(4)], "float32", True, 1):
        trainer = trainer_in(folder, task, devices)
        trainer.train_until(80, sampled(Squares()))
        results.append(np.concatenate([weight.ravel() for weight in trainer.weights()]))
    print("Largest difference:", np.abs(results[0] - results[1]).max())
    print("Dice:", dice(trainer.trained_network()(UNSEEN[0])))


def test_four_devices_with_xla_and_an_input_process_learn_what_one_does(tmp_path):
    code = (
        "import pathlib, sys\nfrom breastcad.learning import exiting_at_once\n"
        "with exiting_at_once():\n import tests.learning.test_trainer as tests\n"
        " tests.compare_four_devices_with_one(pathlib.Path(sys.argv[1]))"
    )
    output = run([sys.executable, "-c", code, str(tmp_path)], cwd=ROOT).output
    assert float(output.partition("Largest difference:")[2].split()[0]) < 0.01
    assert float(output.partition("Dice:")[2].split()[0]) > 0.9


def test_an_exported_network_gives_its_own_results_and_is_refused_if_changed(trained, tmp_path):
    network, spec = trained.trained_network(), tf.TensorSpec((None, None, None, 1), name="images")
    content = export(
        {
            "map": (lambda images: {"logits": network(images)}, [spec]),
            "peak": (lambda images: {"logit": tf.reduce_max(network(images))}, [spec]),
        }
    )
    (path := tmp_path / "network.tflite").write_bytes(content)
    lite, expected = LiteNetwork.open(path, checksum(content)), network(UNSEEN[0]).numpy()
    assert lite.run("map", images=UNSEEN[0])["logits"] == pytest.approx(expected, abs=0.02)
    assert lite.run("peak", images=UNSEEN[0])["logit"] == pytest.approx(expected.max(), abs=0.02)
    path.write_bytes(content[:-1] + b"!")
    with pytest.raises(InputError, match=r"network\.tflite is damaged"):
        LiteNetwork.open(path, checksum(content))


def test_running_a_network_needs_no_tensorflow():
    code = "import sys, breastcad.learning.lite, breastcad.learning.pool; print(*sys.modules)"
    assert "tensorflow" not in run([sys.executable, "-c", code]).output.split()


def test_gpus_get_mixed_precision_and_xla_and_must_share_the_batch():
    gpus, training = [Gpu(f"GPU:{n}", "A100", (8, 0)) for n in range(3)], NetworkTraining()
    assert training_devices(gpus, training) == Devices(["GPU:0", "GPU:1"], "mixed_bfloat16", True)
    assert training_devices([], training, cores=16) == Devices(["CPU:0"], "float32", xla=False)
    assert training_devices(gpus, training, cores=16).input_processes == 14


@pytest.mark.parametrize(("model", "capability"), [("V100", (7, 0)), ("T4", (7, 5))])
def test_a_gpu_without_bfloat16_trains_in_float32(model, capability):
    gpus = [Gpu("GPU:0", "H100", (9, 0)), Gpu("GPU:1", model, capability)]
    expected = Devices(["GPU:0", "GPU:1"], "float32", xla=True)
    assert training_devices(gpus, NetworkTraining()) == expected
