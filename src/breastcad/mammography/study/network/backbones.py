"""This module builds the mass network's backbones, EfficientNet-B0 and ResNet-18, to stride 16.

EfficientNet is by Tan and Le (ICML 2019) and ResNet by He et al. (CVPR 2016). Their ImageNet
weights are timm's. EfficientNet's squeeze-and-excitation gates pool over the whole input, so they
would act differently on a training window and on a whole breast. Each is replaced by a constant.

Exporting folds each batch normalisation into its convolution. A network is fine-tuned in that
form, which halves the cost of a step and keeps a few women from shifting the statistics.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import tf_keras as keras
from scipy import special, stats

from breastcad.learning.timm import Tensors, load_module


class BlockGroup(NamedTuple):
    """A BlockGroup describes one stage of EfficientNet. Only its first block has the stride."""

    blocks: int
    expansion: int
    channels: int
    kernel: int
    stride: int


EFFICIENTNET_GROUPS = (
    BlockGroup(1, 1, 16, 3, 1),
    BlockGroup(2, 6, 24, 3, 2),
    BlockGroup(2, 6, 40, 5, 2),
    BlockGroup(3, 6, 80, 3, 2),
    BlockGroup(3, 6, 112, 5, 1),
)
NORMALISATION = {"momentum": 0.95, "epsilon": 1e-5}


class FeatureMaps(NamedTuple):
    """FeatureMaps are a backbone's last outputs at each stride."""

    stride_4: tf.Tensor
    stride_8: tf.Tensor
    stride_16: tf.Tensor


@dataclass(frozen=True)
class Convolutions:
    """Convolutions adds layers to a network, with ImageNet's weights if they are given."""

    imagenet: Tensors | None
    folded: bool
    """If this is true, each convolution has a bias in place of a batch normalisation."""

    def add(
        self,
        x: tf.Tensor,
        channels: int | None,
        size: int,
        stride: int = 1,
        modules: tuple[str, str] | None = None,
        gates: Any = 1.0,
    ) -> tf.Tensor:
        """Add a convolution, which is depthwise without `channels`, and its normalisation.

        `modules` are the names of the two in timm, and `gates` scale the input's channels.
        """
        if stride > 1:  # Keras would pad one side more than the other, and PyTorch pads both alike.
            x = keras.layers.ZeroPadding2D(size // 2)(x)
        padding = "valid" if stride > 1 else "same"
        options = {"strides": stride, "padding": padding, "use_bias": self.folded}
        convolution = (
            keras.layers.Conv2D(channels, size, **options)
            if channels
            else keras.layers.DepthwiseConv2D(size, **options)
        )
        if self.folded:
            return convolution(x)
        normalisation = keras.layers.BatchNormalization(**NORMALISATION)
        x = normalisation(convolution(x))
        if self.imagenet and modules:
            for layer, module in zip((convolution, normalisation), modules, strict=True):
                load_module(layer, self.imagenet, module)
            convolution.set_weights([convolution.get_weights()[0] * np.reshape(gates, (-1, 1))])
        return x


Backbone = Callable[[tf.Tensor, Convolutions], FeatureMaps]


def resnet(images: tf.Tensor, convolutions: Convolutions) -> FeatureMaps:
    """Add ResNet-18's stem and its first three groups of two basic blocks."""
    x = tf.nn.relu(convolutions.add(images, 64, 7, 2, ("conv1", "bn1")))
    x = keras.layers.MaxPool2D(3, 2)(keras.layers.ZeroPadding2D(1)(x))
    features = []
    for group, channels in enumerate((64, 128, 256), start=1):
        for block in range(2):
            name, stride = f"layer{group}.{block}.", 1 if x.shape[-1] == channels else 2
            y = convolutions.add(x, channels, 3, stride, (f"{name}conv1", f"{name}bn1"))
            y = convolutions.add(tf.nn.relu(y), channels, 3, 1, (f"{name}conv2", f"{name}bn2"))
            if stride > 1:
                modules = f"{name}downsample.0", f"{name}downsample.1"
                x = convolutions.add(x, channels, 1, stride, modules)
            x = tf.nn.relu(x + y)
        features.append(x)
    return FeatureMaps(*features)


def efficientnet(images: tf.Tensor, convolutions: Convolutions) -> FeatureMaps:
    """Add EfficientNet-B0's stem and its first five groups of blocks."""
    x = tf.nn.silu(convolutions.add(images, 32, 3, 2, ("conv_stem", "bn1")))
    features = []
    for number, group in enumerate(EFFICIENTNET_GROUPS):
        for block in range(group.blocks):
            stride = 1 if block else group.stride
            y = _mbconv(x, convolutions, group, f"blocks.{number}.{block}.", stride)
            x = x + y if block else y
        features.append(x)
    return FeatureMaps(stride_4=features[1], stride_8=features[2], stride_16=features[4])


def _mbconv(
    x: tf.Tensor, convolutions: Convolutions, group: BlockGroup, name: str, stride: int
) -> tf.Tensor:
    """Add an MBConv block: an expansion if any, a depthwise convolution and a projection."""
    modules = [("conv_dw", "bn1"), ("conv_pw", "bn2")]
    if group.expansion > 1:
        modules = [("conv_pw", "bn1"), ("conv_dw", "bn2"), ("conv_pwl", "bn3")]
    *expansions, depthwise, projection = ((name + a, name + b) for a, b in modules)
    for module in expansions:
        x = tf.nn.silu(convolutions.add(x, group.expansion * x.shape[-1], 1, 1, module))
    x = tf.nn.silu(convolutions.add(x, None, group.kernel, stride, depthwise))
    imagenet = convolutions.imagenet
    gates = _mean_gates(imagenet, f"{name}se.", depthwise[1]) if imagenet else 1.0
    return convolutions.add(x, group.channels, 1, 1, projection, gates)


def _mean_gates(imagenet: Tensors, name: str, norm: str) -> Any:
    """Return a block's squeeze-and-excitation gates for an average image.

    The activations after batch normalisation are assumed to be Gaussian.
    """

    def dense(values: Any, layer: str) -> Any:
        weights, bias = (imagenet[f"{name}{layer}.{part}"] for part in ("weight", "bias"))
        return weights[:, :, 0, 0] @ values + bias

    def silu(values: Any) -> Any:
        return values * special.expit(values)

    quantiles = stats.norm.ppf(np.linspace(0.02, 0.98, 25))[:, None]
    pooled = silu(imagenet[f"{norm}.bias"] + imagenet[f"{norm}.weight"] * quantiles).mean(axis=0)
    return special.expit(dense(silu(dense(pooled, "conv_reduce")), "conv_expand"))
