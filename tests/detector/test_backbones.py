import numpy as np
import pytest
from safetensors.numpy import save_file

from breastcad.detector.backbones import build_backbone
from breastcad.errors import InputError
from breastcad.learning.weights import fetch_weights
from breastcad.settings.detector import Detector

# From timm 1.0.27 on PyTorch 2.13, for `waves()`. For each level: the features' norm, their sum at
# the top right, and every other one's at the bottom left. Inception was padded with `pad_same`.
TIMM = {
    "resnet18": [
        [1475.3419, 299.4506, 115.9284],
        [637.5947, 257.444, 76.4135],
        [266.3804, 277.2895, 128.3387],
        [73.2659, 107.8866, 42.8544],
    ],
    "resnet50": [
        [925.6815, 251.5899, 98.5593],
        [1327.1451, 1053.7008, 481.634],
        [596.9318, 993.5648, 412.2299],
        [81.5116, 71.1531, 22.8394],
    ],
    "inception_resnet_v2": [
        [635.2892, 152.2471, 61.5818],
        [91.5166, 154.6844, 62.1286],
        [16.9177, 17.2348, 5.5421],
        [229.7683, 578.1415, 528.8049],
    ],
}


def waves():
    y, x = np.mgrid[:128, :128]
    phases = [y / (3 + channel) + x * x / (300 + 90 * channel) for channel in range(3)]
    return 127.5 + 127.5 * np.sin(np.stack(phases, axis=-1))


@pytest.mark.parametrize("name", TIMM)
def test_the_loaded_backbone_computes_what_pytorch_does(name, tmp_path):
    try:
        fetch_weights(name, None, tmp_path / "weights")
    except InputError:
        pytest.skip("the Hugging Face hub is out of reach")
    levels = build_backbone(Detector(backbone=name), tmp_path / "weights")(waves()[None])
    maps = [levels[level][0].numpy() for level in "2345"]
    assert [len(features) for features in maps] == [32, 16, 8, 4]
    ours = [[np.linalg.norm(own), own[0, -1].sum(), own[-1, 0, ::2].sum()] for own in maps]
    assert np.array(ours) == pytest.approx(np.array(TIMM[name]), rel=1e-3)


@pytest.mark.parametrize(
    "write",
    [
        lambda _: None,
        lambda path: path.write_text("<html>"),
        lambda p: save_file({"a": waves()}, p),
    ],
    ids=["missing", "damaged", "another network"],
)
def test_a_folder_without_the_weights_is_refused_with_the_mend(write, tmp_path):
    write(tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r"hf download timm/resnet18\.a1_in1k"):
        fetch_weights("resnet18", tmp_path, tmp_path / "weights")
