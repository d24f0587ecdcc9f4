import os
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from math import sqrt

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import tf_keras as keras
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from breastcad.cohort.paths import MriPaths
from breastcad.detector.inference import detect
from breastcad.detector.lite import LiteDetector
from breastcad.detector.loading import load
from breastcad.detector.network import anchors, build_network, draw_uniformly
from breastcad.detector.records import Example, Records, write_records
from breastcad.detector.saving import save_model
from breastcad.detector.training.loop import TrainingPlan, initial_network
from breastcad.detector.training.losses import total_loss
from breastcad.errors import InputError
from breastcad.io.png import decode_png
from breastcad.learning.devices import Devices, Gpu, training_devices
from breastcad.learning.lite import LiteNetwork
from breastcad.mri.index.build import index_archive
from breastcad.mri.prepare.job import prepare_patient
from breastcad.mri.prepare.scan import Prepared
from breastcad.settings.mri_preparation import MriInput
from harness.detectors import mri_settings, square_records
from harness.support import ROOT, run

SMALL = mri_settings("small")
ONE_CPU = Devices(["CPU:0"])
OPTIONS = {"cwd": ROOT, "env": os.environ | {"TF_NUM_INTRAOP_THREADS": "1"}}


def pixels(pngs):
    return [decode_png(png.read_bytes()) for png in pngs]


def job(folder, recipe, devices=ONE_CPU):
    (folder / "job.pickle").write_bytes(pickle.dumps((recipe, devices)))
    return [sys.executable, "-m", "tests.detector.job", str(folder)]


def with_training(recipe, **changes):
    return replace(recipe, training=recipe.training.model_copy(update=changes))


def weights(folder):
    return [weight.numpy().tobytes() for weight in load(folder / "model").weights]


def assert_finds_new_squares(folder):
    examples, _ = square_records(folder, seed=1)
    found = detect(load(folder / "model"), pixels(example.png for example in examples[1::2]))
    centres = [own.boxes[0].reshape(2, 2).mean(axis=0) for own in found]
    corners = np.array([example.boxes[0][:2] for example in examples[1::2]])
    assert np.abs(centres - (corners + 8)).max() < 8


@pytest.fixture(scope="session")
def recipe(once):
    records = Records.read(once("squares", square_records) / "records")
    detector = SMALL.detector.model_copy(update={"input_px": 64, "max_level": 3})
    return with_training(TrainingPlan(records, detector, SMALL.training, seed=0), steps=60, crop=1)


@pytest.fixture(scope="session")
def trained(once, recipe):
    return once("trained on squares", lambda folder: run(job(folder, recipe), **OPTIONS))


def test_a_trained_detector_finds_new_squares(trained, tmp_path):
    (tmp_path / "model").symlink_to(trained / "model")
    assert_finds_new_squares(tmp_path)


def assert_same_in_both_forms(model, images):
    lite = LiteDetector(LiteNetwork((model / "detector.tflite").read_bytes()))
    found, expected = lite.detect(images), load(model).detect(images)
    assert (found["scores"][:, 0] > 0).any()
    np.testing.assert_allclose(found["scores"], expected["scores"], atol=1e-4)
    np.testing.assert_allclose(found["boxes"], expected["boxes"], atol=0.05)


@pytest.mark.parametrize("side", [48, 64, 150])
def test_litert_finds_what_tensorflow_does_at_any_size(trained, tmp_path, side):
    examples, _ = square_records(tmp_path, images=8, side=side, seed=2)
    assert_same_in_both_forms(trained / "model", np.stack(pixels(e.png for e in examples)))


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["resnet18", "inception_resnet_v2"])
def test_litert_finds_what_tensorflow_does_with_larger_backbones(backbone, tmp_path):
    detector = mri_settings().detector.model_copy(update={"backbone": backbone, "input_px": 128})
    keras.utils.set_random_seed(0)
    network = build_network(detector)
    # An untrained proposal network gives all anchors one score, and rounding would rank them.
    draw_uniformly(network.rpn_head, np.random.default_rng(0))
    save_model(network.get_weights(), detector, tmp_path)
    noise = np.random.default_rng(0).integers(0, 256, (2, 128, 128, 3), np.uint8)
    assert_same_in_both_forms(tmp_path, noise)


def test_progress_reaches_the_history_and_tensorboard(trained):
    history = pd.read_csv(trained / "model/history.csv")
    assert history.step.tolist() == list(range(3, 61, 3))
    assert history.seconds.is_monotonic_increasing
    board = EventAccumulator(str(trained / "board"), {"tensors": 0}).Reload()
    assert set(board.Tags()["tensors"]) == {"loss", "images_per_second", "hours_left"}
    losses = [tf.make_ndarray(event.tensor_proto) for event in board.Tensors("loss")]
    assert np.allclose(losses, history.loss)


def test_a_killed_job_resumes_and_ends_with_the_very_same_model(recipe, trained, tmp_path):
    # Saving at every step, the job is most likely killed while it writes.
    command = job(tmp_path, with_training(recipe, checkpoint_seconds=0))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **OPTIONS) as killed:
        next(line for line in killed.stderr if line.startswith("Step 8 of 60"))
        killed.kill()
    assert not (tmp_path / "model").exists()
    log = run(job(tmp_path, recipe), **OPTIONS).output
    assert int(re.search(r"Resuming from step (\d+)", log)[1]) >= 7
    assert re.search(r"Step 60 of 60: loss [\d.]+, [\d.]+ images a second, 0:00:00 left", log)
    assert weights(tmp_path) == weights(trained)
    steps = pd.read_csv(tmp_path / "model/history.csv").step
    assert (steps[0], steps.is_unique, steps.is_monotonic_increasing) == (1, True, True)
    assert not (tmp_path / "checkpoints").exists()


def test_other_settings_or_data_have_another_checkpoint(recipe, trained):
    other_data = recipe.records.summary.model_copy(update={"digest": "another"})
    others = [
        with_training(recipe, learning_rate=0.1),
        replace(recipe, seed=1),
        replace(recipe, detector=SMALL.detector),
        replace(recipe, records=replace(recipe.records, summary=other_data)),
        replace(recipe, earlier_model=trained / "model"),
        replace(recipe, imagenet_weights=trained / "job.pickle"),
    ]
    keys = {plan.task().checkpoint_key() for plan in (recipe, *others)}
    assert len(keys) == 1 + len(others)


def test_a_loss_that_is_not_finite_stops_the_job(recipe, tmp_path):
    done = run(job(tmp_path, with_training(recipe, learning_rate=1e30)), check=False, **OPTIONS)
    assert done.code == 1
    assert re.search(r"loss is (nan|inf) at step \d+.*learning_rate", done.output)
    assert not (tmp_path / "model").exists()


def test_fine_tuning_starts_from_the_earlier_weights_of_the_same_network_alone(recipe, trained):
    later = replace(recipe, seed=1, earlier_model=trained / "model")
    assert [own.tobytes() for own in initial_network(later).get_weights()] == weights(trained)
    for change in {"head_units": 7}, {"max_level": 4}, {"head_convolutions": 1}:
        with pytest.raises(InputError, match="another network"):
            initial_network(replace(later, detector=recipe.detector.model_copy(update=change)))


def test_the_papers_initialisation_is_uniform_within_its_limit(recipe):
    network = initial_network(with_training(recipe, initialisation="uniform"))
    kernels = [own for own in network.get_weights() if own.ndim > 1]
    shares = np.concatenate([own.ravel() / sqrt(3 / own[..., 0].size) for own in kernels])
    assert np.percentile(shares, [0, 25, 75, 100]) == pytest.approx([-1, -0.5, 0.5, 1], abs=0.02)


def forward_pass(recipe, trained, precision, xla, images, boxes):
    """The loss, and the proposals with their scores, as the training step computes them."""
    keras.mixed_precision.set_global_policy(precision)
    try:
        network = build_network(recipe.detector, xla=xla)
    finally:
        keras.mixed_precision.set_global_policy("float32")
    network.set_weights([weight.numpy() for weight in load(trained / "model").weights])

    def forward(images, boxes):
        grid, shape = anchors(recipe.detector, 64), tf.constant([[64.0, 64.0]])
        outputs = network(images, shape, grid, boxes, tf.ones((4, 1), tf.int32), training=True)
        rpn = outputs["rpn_boxes"], outputs["rpn_scores"]
        return total_loss(outputs, boxes, grid), *network.roi_generator(*rpn, grid, shape, True)

    found = tf.function(forward, autograph=False, jit_compile=xla)(images, boxes)
    return [values.numpy() for values in found]


@pytest.mark.parametrize("xla", [False, True])
def test_mixed_precision_proposes_what_float32_does(recipe, trained, tmp_path, xla):
    examples = square_records(tmp_path, images=8, seed=1)[0][1::2]
    images = tf.cast(
        [tf.io.decode_png(example.png.read_bytes()) for example in examples], "float32"
    )
    boxes = tf.constant([example.boxes for example in examples], tf.float32)
    loss, exact, scores = forward_pass(recipe, trained, "float32", xla, images, boxes)
    mixed_loss, mixed, _ = forward_pass(recipe, trained, "mixed_bfloat16", xla, images, boxes)
    assert mixed_loss == pytest.approx(loss, rel=0.01)
    tie = 2**-8  # The resolution of bfloat16, in which the convolutions run.
    for expected, found, score in zip(exact, mixed, scores, strict=True):
        distances = np.abs(expected[:, None] - found).max(axis=2)
        clear = score > score[-1] + tie
        assert clear.sum() >= 8
        assert distances[clear].min(axis=1).max() < 0.5
        rank, score = distances[clear].argmin(axis=1), score[clear]
        assert (rank[:, None] < rank)[score[:, None] > score + tie].all()


@pytest.mark.slow
def test_four_devices_train_as_gpus_do_with_xla_and_mixed_precision(recipe, tmp_path):
    devices = training_devices(
        [Gpu(f"CPU:{n}", "CPU", (8, 0)) for n in range(4)], recipe.training, cores=3
    )
    log = run(job(tmp_path, with_training(recipe, batch_size=16), devices), **OPTIONS).output
    assert "on CPU:0, CPU:1, CPU:2, CPU:3, in mixed_bfloat16 with XLA" in log
    assert_finds_new_squares(tmp_path)


@pytest.mark.slow
def test_the_papers_full_size_detector_trains_on_real_slices_reloads_and_detects(
    data, duke, tmp_path
):
    paper = mri_settings("paper")
    paths = MriPaths(tmp_path)
    index_archive(MriInput(images=duke, boxes=data / "duke/Annotation_Boxes.csv"), paths)
    prepare_patient(paths.manifest("Breast_MRI_001"), paper.preparation, tmp_path)
    (scan,) = Prepared.read(tmp_path / "patient.json").scans
    (lesion,) = scan.lesions
    pngs = [tmp_path / "images" / own.name for own in scan.images if own.slice in lesion.slices]
    write_records([Example(png, [lesion.rectangle]) for png in pngs], tmp_path / "records")
    recipe = TrainingPlan(
        Records.read(tmp_path / "records"), paper.detector, paper.training, seed=0
    )
    run(job(tmp_path, with_training(recipe, steps=2, batch_size=1, learning_rate=1e-3)), **OPTIONS)

    model = load(tmp_path / "model")
    # Keras gives 54.3 million weights for the backbone alone.
    assert sum(weight.shape.num_elements() for weight in model.weights) > 54_300_000
    first_offset = next(weight for weight in model.weights if weight.shape.rank == 1)
    assert first_offset.numpy().any(), "the gradient never reached the first layer"
    (found,) = detect(model, pixels(pngs[:1]))
    assert len(found.scores) > 0
    assert ((found.boxes >= 0) & (found.boxes <= 448)).all()
