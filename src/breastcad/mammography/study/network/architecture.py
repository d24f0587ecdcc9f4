"""The network's two stages, each on EfficientNet-B0 as far as stride 16.

The detector maps a whole breast at stride 8. The classifier scores a crop about each detection.

EfficientNet is by Tan and Le (ICML 2019), and its ImageNet weights are timm's. Its
squeeze-and-excitation gates pool over the whole input, so they would act differently on a training
window and on a whole breast. Each is replaced by a constant.
"""

from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras
from scipy import special, stats

from breastcad.mammography.prepare.network.channels import CROP_PX
from breastcad.mammography.prepare.network.scoring import TURNS

STAGE_STRIDES = (1, 2, 2, 2, 1)
SKIP_STAGE = 2
"""The last at stride 8."""
HEAD_CHANNELS = 64
POOLING_SDS = (0.13, 0.35)
"""The classifier pools over a detection and over its surroundings, in shares of the crop."""
SCORES = 2
"""The classifier's: mass and malignancy."""
MAPS = 3
"""Mass, malignancy and size. Any further outputs serve training alone."""
INITIAL_MASS_LOGIT = -3.0
NORM = {"momentum": 0.95, "epsilon": 1e-5}

Tensors = Mapping[str, Any]


def build_detector(imagenet: Tensors, auxiliary: int) -> keras.Model:
    """From channels whose sides are multiples of 16 to `MAPS + auxiliary` maps."""
    images = keras.Input((None, None, 3))
    stages = _backbone(images, imagenet)
    fine, coarse = (_head_layer(each, 1) for each in (stages[SKIP_STAGE], stages[-1]))
    # Nearest-neighbour upsampling, in a form that LiteRT runs quickly at any input size.
    x = tf.nn.relu(fine + tf.nn.depth_to_space(tf.concat([coarse] * 4, -1), 2))
    biases = [INITIAL_MASS_LOGIT] + [0] * (MAPS + auxiliary - 1)
    last = keras.layers.Conv2D(
        len(biases),
        1,
        kernel_initializer=keras.initializers.RandomNormal(stddev=0.01),
        bias_initializer=keras.initializers.Constant(biases),
    )
    return keras.Model(images, last(tf.nn.relu(_head_layer(x, 3))))


def build_classifier(imagenet: Tensors, auxiliary: int) -> keras.Model:
    """From crops to `SCORES + auxiliary` logits."""
    crops = keras.Input((CROP_PX, CROP_PX, 3))
    features = _backbone(crops, imagenet)[-1]
    cells = features.shape[1]
    away = np.hypot(*(np.indices((cells, cells, 1))[:2] - (cells - 1) / 2)) / cells
    windows = (np.exp(-0.5 * (away / sd) ** 2).astype(np.float32) for sd in POOLING_SDS)
    x = tf.concat([tf.reduce_sum(features * (w / w.sum()), (1, 2)) for w in windows], -1)
    x = keras.layers.BatchNormalization(**NORM)(x)
    return keras.Model(crops, keras.layers.Dense(SCORES + auxiliary, kernel_initializer="zeros")(x))


def export(detectors: Sequence[keras.Model], classifiers: Sequence[keras.Model] = ()) -> bytes:
    """Each stage's mean as a LiteRT file, with 16-bit weights and built-in operators alone."""

    def detect(images: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"maps": tf.add_n([each(images) for each in detectors])[..., :MAPS] / len(detectors)}

    def classify(crops: tf.Tensor) -> dict[str, tf.Tensor]:
        total = tf.add_n([each(crops) for each in classifiers])
        return {"scores": total[:, :SCORES] / len(classifiers)}

    module = tf.Module()
    module.networks = [*detectors, *classifiers]
    module.detect = tf.function(detect, [tf.TensorSpec((1, None, None, 3), name="images")])
    functions = [module.detect.get_concrete_function()]
    if classifiers:
        crops = tf.TensorSpec((len(TURNS), CROP_PX, CROP_PX, 3), name="crops")
        module.classify = tf.function(classify, [crops])
        functions.append(module.classify.get_concrete_function())
    converter = tf.lite.TFLiteConverter.from_concrete_functions(functions, module)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_types = [tf.float16]
    return bytes(converter.convert())


def _backbone(images: tf.Tensor, imagenet: Tensors) -> list[tf.Tensor]:
    """The features after each stage."""
    x = tf.nn.silu(_pretrained(images, imagenet, "conv_stem", "bn1", stride=2))
    stages = []
    for stage, stride in enumerate(STAGE_STRIDES):
        names = (f"blocks.{stage}.{block}." for block in count())
        for block, name in enumerate(takewhile(lambda n: f"{n}conv_dw.weight" in imagenet, names)):
            y = _mbconv(x, imagenet, name, 1 if block else stride)
            x = x + y if block else y
        stages.append(x)
    return stages


def _head_layer(x: tf.Tensor, size: int) -> tf.Tensor:
    x = keras.layers.Conv2D(HEAD_CHANNELS, size, padding="same", use_bias=False)(x)
    return keras.layers.BatchNormalization(**NORM)(x)


def _mbconv(x: tf.Tensor, imagenet: Tensors, name: str, stride: int) -> tf.Tensor:
    """Expansion, which the first block lacks, then depthwise convolution and projection."""
    norms, projection = [f"{name}bn1", f"{name}bn2"], f"{name}conv_pw"
    if f"{name}conv_pwl.weight" in imagenet:
        x = tf.nn.silu(_pretrained(x, imagenet, projection, norms[0]))
        norms, projection = [f"{name}bn2", f"{name}bn3"], f"{name}conv_pwl"
    x = tf.nn.silu(_pretrained(x, imagenet, f"{name}conv_dw", norms[0], stride))
    gates = _mean_gates(imagenet, f"{name}se.", norms[0])
    return _pretrained(x, imagenet, projection, norms[1], gates=gates)


def _mean_gates(imagenet: Tensors, name: str, norm: str) -> Any:
    """The gates for an average image, whose normalised activations are Gaussian."""

    def dense(values: Any, layer: str) -> Any:
        weights, bias = (imagenet[f"{name}{layer}.{part}"] for part in ("weight", "bias"))
        return weights[:, :, 0, 0] @ values + bias

    def silu(values: Any) -> Any:
        return values * special.expit(values)

    quantiles = stats.norm.ppf(np.linspace(0.02, 0.98, 25))[:, None]
    pooled = silu(imagenet[f"{norm}.bias"] + imagenet[f"{norm}.weight"] * quantiles).mean(axis=0)
    return special.expit(dense(silu(dense(pooled, "conv_reduce")), "conv_expand"))


def _pretrained(
    x: tf.Tensor, imagenet: Tensors, convolution: str, norm: str, stride: int = 1, gates: Any = 1.0
) -> tf.Tensor:
    """A convolution and its batch normalisation."""
    kernel = imagenet[f"{convolution}.weight"].transpose(2, 3, 1, 0) * np.reshape(gates, (-1, 1))
    size, _, inputs, outputs = kernel.shape
    if stride > 1:  # Keras would pad one side more than the other, and PyTorch pads both alike.
        x = keras.layers.ZeroPadding2D(size // 2)(x)
    options = {"strides": stride, "padding": "valid" if stride > 1 else "same", "use_bias": False}
    if inputs == 1:
        layer, kernel = keras.layers.DepthwiseConv2D(size, **options), kernel.swapaxes(2, 3)
    else:
        layer = keras.layers.Conv2D(outputs, size, **options)
    normalisation = keras.layers.BatchNormalization(**NORM)
    x = normalisation(layer(x))
    layer.set_weights([kernel])
    parts = ("weight", "bias", "running_mean", "running_var")
    normalisation.set_weights([imagenet[f"{norm}.{part}"] for part in parts])
    return x
