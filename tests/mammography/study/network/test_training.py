import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from breastcad.errors import InputError
from breastcad.io.result_tables import write_rows
from breastcad.mammography.prepare.network.card import NETWORK_WEIGHTS, read_network_card
from breastcad.mammography.prepare.network.scoring import STRIDE, Detection, load_network
from breastcad.mammography.prepare.outcome import OUTCOME, Outcome
from breastcad.mammography.study.network.command import refuse_other_plan
from breastcad.mammography.study.network.crops import CropSampler
from breastcad.mammography.study.network.images import training_images
from breastcad.mammography.study.network.windows import FalseDetection, WindowSampler
from breastcad.settings.mammography_input import MammographyInput
from breastcad.settings.subtraction import Subtraction
from tests.mammography.real_pairs import phantom


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Two women with a mass, facing either way, and a third whose file is damaged."""
    folder, pairs, masses = tmp_path_factory.mktemp("tables"), [], []
    for seed, side in enumerate("LRL"):
        visits, (mass,) = phantom("new", laterality=side, seed=seed)
        cv2.imwrite(str(folder / f"{seed}.png"), visits.recent)
        key = {"patient": f"P{seed}", "laterality": side, "view": "MLO"}
        pairs.append(key | {"recent": f"{seed}.png", "pixel_mm": visits.pixel_mm})
        circle = {"x": mass.x, "y": mass.y, "radius": mass.radius}
        masses.append(key | circle | {"label": "benign", "shape": "ROUND-OVAL" if seed else ""})
    (folder / "2.png").write_bytes((folder / "2.png").read_bytes()[:2000])
    for name, rows in ("pairs", pairs), ("masses", masses):
        write_rows(folder / f"{name}.csv", list(rows[0]), rows)
    return MammographyInput(pairs=folder / "pairs.csv", masses=folder / "masses.csv")


@pytest.fixture(scope="module")
def images(tables, tmp_path_factory):
    return list(training_images(tables, ["shape"], None, tmp_path_factory.mktemp("work")))


def test_marks_keep_their_labels_and_a_damaged_image_is_left_out(images):
    labels = [mass.labels for image in images for mass in image.record.masses]
    assert labels == [[], ["shape=ROUND", "shape=OVAL"]]


def test_the_targets_lie_on_the_mass_however_a_window_is_turned(images):
    windows, targets = WindowSampler(images, [], 96).batch(60, np.random.default_rng(0))
    shown = targets.positive.sum(axis=(1, 2)) > 0
    assert shown.sum() > 20
    assert targets.positive[shown].sum(axis=(1, 2)) == pytest.approx(1)
    contrast = (windows[:, ::STRIDE, ::STRIDE, 2] * targets.positive).sum(axis=(1, 2))
    assert contrast[shown].min() > 0.5
    assert (targets.negative * targets.positive).sum(axis=(1, 2)).max() < 0.05


def test_a_crop_is_centred_on_its_mass_and_labelled_so(images):
    (mass,) = images[1].record.masses
    in_the_air = FalseDetection(0, -200, mass.y, mass.radius, probability=0.5)
    sampler = CropSampler(images[1:], ["shape=OVAL", "shape=LOBED"], [in_the_air])
    crops, targets = sampler.batch(40, np.random.default_rng(0))
    centres, is_mass = crops[:, 44:52, 44:52, 2].mean(axis=(1, 2)), targets.mass == 1
    assert is_mass.sum() == 20
    assert centres[is_mass].min() > 0.5
    assert not centres[~is_mass].any()
    assert targets.labels.tolist() == [[each, 0] for each in targets.mass]


def test_a_checkpoint_is_not_resumed_with_other_images(images, tmp_path):
    for _ in range(2):
        refuse_other_plan(tmp_path / "work/plan.txt", images, steps=10, seed=1)
    with pytest.raises(InputError, match="other images"):
        refuse_other_plan(tmp_path / "work/plan.txt", images[:1], steps=10, seed=1)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights_and_knows_its_images(tables, images, tmp_path):
    command = [shutil.which("breastcad"), "train-network", tables.pairs, tables.masses]
    command += ["--steps", "20", "--members", "1", "--out"]
    subprocess.run([*command, tmp_path / "whole"], check=True)
    with subprocess.Popen([*command, tmp_path / "cut"], stderr=subprocess.PIPE, text=True) as cut:
        next(line for line in cut.stderr if line.startswith("Step 12 "))
        cut.kill()
    resumed = subprocess.run([*command, tmp_path / "cut"], capture_output=True, text=True)
    print(resumed.stderr, file=sys.stderr)
    assert "Step 6 " not in resumed.stderr
    assert (tmp_path / "cut" / NETWORK_WEIGHTS).exists()
    channels, found = images[0].channels, Detection(30, 50, 8, mass=0, suspicious=0)
    whole, cut = (load_network(tmp_path / name) for name in ("whole", "cut"))
    np.testing.assert_allclose(cut.score(channels).values, whole.score(channels).values, atol=1e-3)
    assert cut.classified(channels, found) == pytest.approx(
        whole.classified(channels, found), abs=1e-3
    )
    assert read_network_card(tmp_path / "cut").patients == 2

    settings = Subtraction(network=tmp_path / "cut", pixel_mm=0.5)
    for seed, trained_on in (0, True), (5, False):
        visits = replace(phantom("new", laterality="L", seed=seed)[0], prior=None)
        assert Outcome.read(visits.run(tmp_path, settings) / OUTCOME).trained_on == trained_on
