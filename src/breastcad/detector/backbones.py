"""This module builds the backbones, with strides of 4 to 32, and loads their ImageNet weights."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras
from safetensors.numpy import load_file

from breastcad.learning.timm import Tensors, load_module
from breastcad.settings.detector import Detector

MIN_LEVEL = 2
NORM_MOMENTUM = 0.9
IMAGENET_MEAN = np.array([123.675, 116.28, 103.53])
IMAGENET_SD = np.array([58.395, 57.12, 57.375])

TIMM_STAGES = (
    *("conv1", "bn1", "layer1", "layer2", "layer3", "layer4"),
    *("conv2d_1a", "conv2d_2a", "conv2d_2b", "conv2d_3b", "conv2d_4a", "mixed_5b", "repeat"),
    *("mixed_6a", "repeat_1", "mixed_7a", "repeat_2", "block8", "conv2d_7b"),
)
"""These are timm's names for the stages of the ResNets, then of Inception-ResNet-V2, in order."""


class LayerRecorder:
    """A LayerRecorder stands in for `keras.layers`, and records the layers it makes, in order.

    Each keyword argument names a kind of layer, and gives options that are forced on that kind.
    """

    def __init__(self, **forced: Mapping[str, object]) -> None:
        self.forced = forced
        self.made: defaultdict[str, list[Any]] = defaultdict(list)

    def __getattr__(self, kind: str) -> Callable[..., Any]:
        def make(*arguments: object, **options: object) -> Any:
            options.update(self.forced.get(kind, {}))
            self.made[kind].append(getattr(keras.layers, kind)(*arguments, **options))
            return self.made[kind][-1]

        return make


def build_backbone(detector: Detector, weights: Path | None = None) -> keras.Model:
    """Build a network from RGB images of any size, with white at 255, to a feature map per level.

    Level n has a stride of 2 to the power n. `weights` is a file of timm's ImageNet weights.
    """
    images = keras.Input((None, None, 3))
    stages, layers = BUILDERS[detector.backbone](images)
    if weights:
        _load_timm(layers, load_file(weights))
    levels = range(MIN_LEVEL, detector.max_level + 1)
    return keras.Model(images, {str(level): stages[level - MIN_LEVEL] for level in levels})


def _inception_resnet_v2(images: tf.Tensor) -> tuple[list[tf.Tensor], LayerRecorder]:
    # Unpadded, the maps would not halve exactly, and the pyramid could not add them.
    same = {"padding": "same"}
    layers = LayerRecorder(
        Conv2D=same, MaxPooling2D=same, BatchNormalization={"momentum": NORM_MOMENTUM}
    )
    network = keras.applications.InceptionResNetV2(
        include_top=False,
        weights=None,
        input_tensor=layers.Rescaling(2 / 255, -1)(images),
        layers=layers,
    )
    return [*(pool.input for pool in layers.made["MaxPooling2D"][1:]), network.output], layers


def _resnet(
    images: tf.Tensor, width: int, depths: Sequence[int], bottleneck: bool = False
) -> tuple[list[tf.Tensor], LayerRecorder]:
    """Build a ResNet as timm does, and return the output of each stage and the recorded layers.

    Model Garden's ResNet pads and projects differently, so timm's weights do not fit it.
    """
    layers = LayerRecorder(BatchNormalization={"momentum": NORM_MOMENTUM, "epsilon": 1e-5})
    x = layers.Rescaling(list(1 / IMAGENET_SD), list(-IMAGENET_MEAN / IMAGENET_SD))(images)
    x = layers.ReLU()(_convolve(layers, x, width, 7, stride=2))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    stages = []
    for stage, depth in enumerate(depths):
        for block in range(depth):
            x = _residual(layers, x, width << stage, 2 if stage and not block else 1, bottleneck)
        stages.append(x)
    return stages, layers


def _residual(
    layers: LayerRecorder, x: tf.Tensor, width: int, stride: int, bottleneck: bool
) -> tf.Tensor:
    y = layers.ReLU()(_convolve(layers, x, width, 1)) if bottleneck else x
    y = layers.ReLU()(_convolve(layers, y, width, 3, stride))
    y = _convolve(layers, y, 4 * width, 1) if bottleneck else _convolve(layers, y, width, 3)
    if x.shape[-1] != y.shape[-1]:
        x = _convolve(layers, x, y.shape[-1], 1, stride)
    return layers.ReLU()(layers.Add()([x, y]))


def _convolve(
    layers: LayerRecorder, x: tf.Tensor, width: int, size: int, stride: int = 1
) -> tf.Tensor:
    # With a stride, `same` pads one side more than the other, and PyTorch pads both alike.
    if stride > 1 and size > 1:
        x = layers.ZeroPadding2D(size // 2)(x)
    x = layers.Conv2D(width, size, stride, "valid" if stride > 1 else "same", use_bias=False)(x)
    return layers.BatchNormalization()(x)


BUILDERS: dict[str, Callable[[tf.Tensor], tuple[list[tf.Tensor], LayerRecorder]]] = {
    "small_resnet": partial(_resnet, width=16, depths=(1, 1, 1, 1)),
    "resnet18": partial(_resnet, width=64, depths=(2, 2, 2, 2)),
    "resnet50": partial(_resnet, width=64, depths=(3, 4, 6, 3), bottleneck=True),
    "inception_resnet_v2": _inception_resnet_v2,
}


def _load_timm(layers: LayerRecorder, tensors: Tensors) -> None:
    """Load timm's weights, pairing its convolutions and batch norms with Keras's by their order."""
    convolutions = [name for name, tensor in tensors.items() if tensor.ndim == 4]
    norms = [name for name in tensors if name.endswith(".running_mean")]
    for kind, names in ("Conv2D", convolutions), ("BatchNormalization", norms):
        modules = sorted((name.rpartition(".")[0] for name in names), key=_timm_order)
        for layer, module in zip(layers.made[kind], modules, strict=True):
            load_module(layer, tensors, module)


def _timm_order(module: str) -> tuple[int, list[str]]:
    stage, *parts = module.split(".")
    return TIMM_STAGES.index(stage), [part.zfill(2) for part in parts]
