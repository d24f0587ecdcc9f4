import os
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from breastcad.detector.loading import load
from breastcad.errors import InputError
from breastcad.learning.weights import PUBLISHED, fetch_weights
from breastcad.phantoms.mri import write_cohort
from breastcad.settings.detector import Training
from harness.detectors import mri_settings
from harness.support import configure, run, snakemake

FOLD = "results/mri/experiments/default/fold-01"


def test_training_ends_at_the_first_of_its_two_lengths():
    # The paper's ten folds: 200,000 steps of 32 are 162 epochs of about 39,500 images.
    assert mri_settings("paper").training.total_steps(39_506) == pytest.approx(200_000, abs=1)
    assert Training(steps=50, epochs=1, batch_size=10).total_steps(95) == 10
    assert Training(steps=5, epochs=1, batch_size=10).total_steps(95) == 5


def test_small_shrinks_every_experiment_of_the_paper_and_downloads_nothing():
    small, shrunk = mri_settings("small"), mri_settings("paper", "small")
    assert len(shrunk.experiments) == 3
    for experiment in shrunk.experiments.values():
        assert experiment.detector == small.detector
        assert experiment.training.total_steps(80_000) == small.training.steps
        assert not experiment.training.pretrained


def test_weights_come_from_a_chosen_folder_without_any_patient(tmp_path):
    tensors = {str(number): np.ones(1) for number in range(PUBLISHED["resnet18"].tensors)}
    save_file(tensors, tmp_path / "model.safetensors")
    configure(tmp_path, mri={"images": tmp_path, "training": {"weights_folder": tmp_path}})
    assert snakemake(tmp_path, "weights").rules["mri_weights"] == 1
    fetched = tmp_path / "results/mri/experiments/default/imagenet.safetensors"
    assert fetched.read_bytes() == (tmp_path / "model.safetensors").read_bytes()


def test_a_backbone_without_imagenet_weights_is_refused_before_any_job(tmp_path):
    configure(tmp_path, mri={"images": tmp_path, "detector": {"backbone": "small_resnet"}})
    done = snakemake(tmp_path, "mri", check=False)
    assert (done.code, done.jobs) == (1, [])
    assert "mri.training.pretrained" in done.output


@pytest.mark.slow
def test_the_default_refuses_to_do_without_its_gpus_and_starts_from_imagenet(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    write_cohort(tmp_path, patients=2, seed=0)
    study = {"images": tmp_path / "images", "boxes": tmp_path / "boxes.csv", "folds": 2}
    configure(tmp_path, mri=study | {"training": {"steps": 2, "batch_size": 4, "crop": 0.25}})
    gpus = ["--set-resources", "mri_train:gres=gpu:a100:4"]
    done = snakemake(tmp_path, f"{FOLD}/model", *gpus, check=False)
    if "cannot be taken from the Hugging Face hub" in done.output:
        pytest.skip("the Hugging Face hub is out of reach")
    assert "asked for 4 GPU(s), and TensorFlow sees 0" in done.output
    assert "Training for" not in (tmp_path / "logs/mri/default/fold-01/train.log").read_text()

    assert snakemake(tmp_path, f"{FOLD}/model").rules["mri_train"] == 1
    published = load_file(tmp_path / FOLD / "../imagenet.safetensors")["conv1.weight"]
    # A model may lie anywhere, and TensorFlow takes brackets for a pattern.
    model = load((tmp_path / FOLD / "model").rename(tmp_path / "model [é]"))
    change = np.abs(model.weights[0].numpy() - published.transpose(2, 3, 1, 0))
    assert 0 < change.max() < 0.002


def test_detection_does_without_model_garden():
    code = "import sys, breastcad.mri.study.detect; print('Loaded:', 'official' in sys.modules)"
    assert "Loaded: False" in run([sys.executable, "-c", code]).output


def test_a_proxy_that_refuses_the_download_gives_the_advice_for_offline_use(tmp_path):
    class Refusing(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refusing) as proxy:
        Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{proxy.server_port}"
        node = {key: value for key, value in os.environ.items() if "proxy" not in key.lower()}
        node |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"https://{address}"}
        code = "from breastcad.learning.weights import *; pinned_weights('efficientnet_b0')"
        done = run(
            [sys.executable, "-c", code], False, env=node | {"https_proxy": f"http://{address}"}
        )
        proxy.shutdown()
    assert re.search(r"InputError: .* 403 Forbidden\n.*hf download timm/efficientnet", done.output)


def test_a_download_with_another_checksum_is_refused(tmp_path, monkeypatch):
    tensors = {str(number): np.ones(1) for number in range(PUBLISHED["resnet18"].tensors)}
    save_file(tensors, tmp_path / "swapped")
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *_, revision: tmp_path / "swapped"
    )
    with pytest.raises(InputError, match="swapped has the wrong checksum"):
        fetch_weights("resnet18", None, tmp_path / "weights")
    assert not (tmp_path / "weights").exists()
