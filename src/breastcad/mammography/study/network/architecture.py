"""This module builds the mass network's two stages, each on EfficientNet-B0 up to stride 16.

The detector gives score maps of a whole breast at stride 8. The classifier scores a crop around
each detection.

EfficientNet is by Tan and Le (ICML 2019), and its ImageNet weights are timm's. Its
squeeze-and-excitation gates pool over the whole input, so they would act differently on a training
window and on a whole breast. Each is replaced by a constant.

Exporting folds each batch normalisation into its convolution. A network is fine-tuned in that
form, which halves the cost of a step and keeps a few women from shifting the statistics.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import tf_keras as keras
from scipy import special, stats

from breastcad.errors import InputError
from breastcad.learning.timm import Tensors, load_module
from breastcad.mammography.prepare.network.channels import CROP_PX
from breastcad.mammography.prepare.network.maps import Map
from breastcad.mammography.study.network.stored import Layers


class BlockGroup(NamedTuple):
    """A BlockGroup describes one stage of EfficientNet. Only its first block has the stride."""

    blocks: int
    expansion: int
    channels: int
    kernel: int
    stride: int


STEM_CHANNELS = 32
STAGES = (
    BlockGroup(1, 1, 16, 3, 1),
    BlockGroup(2, 6, 24, 3, 2),
    BlockGroup(2, 6, 40, 5, 2),
    BlockGroup(3, 6, 80, 3, 2),
    BlockGroup(3, 6, 112, 5, 1),
)
SKIP_STAGE = 2
"""This is the index of the last stage at stride 8, which feeds the detector's skip connection."""
FROZEN_STAGES = 2
"""Fine-tuning freezes the stem and this many stages, which take a third of a training step."""
HEAD_CHANNELS = 64
POOLING_SDS = (0.13, 0.35)
"""The classifier pools over a detection and over its surroundings with two Gaussian windows. These
are their SDs, as fractions of the crop's side."""
CLASSIFIER_SCORES = 2
"""The classifier's first outputs are the logits of mass and of malignancy. Any further ones are
used only in training."""
RARE_LOGIT = -3.0
"""The maps of rare classes start with this bias, so that they begin by predicting background."""
NORMALISATION = {"momentum": 0.95, "epsilon": 1e-5}


@dataclass(frozen=True)
class StageBuilder:
    """A StageBuilder builds either stage from `trained` layers, or ImageNet or random weights."""

    traits: int = 0
    """This is the number of auxiliary outputs."""
    imagenet: Tensors | None = None
    trained: Layers | None = None

    def detector(self) -> keras.Model:
        """Build a network from images (batch, rows, columns, 3) to the maps of `Map` at stride 8.

        The rows and columns must be multiples of 16. Any auxiliary outputs follow the maps.
        """
        images = keras.Input((None, None, 3))
        stages = self._backbone(images)
        fine, coarse = (self._convolution(stages[n], HEAD_CHANNELS, 1) for n in (SKIP_STAGE, -1))
        # Nearest-neighbour upsampling, in a form that LiteRT runs quickly at any input size.
        x = tf.nn.relu(fine + tf.nn.depth_to_space(tf.concat([coarse] * 4, -1), 2))
        x = tf.nn.relu(self._convolution(x, HEAD_CHANNELS, 3))
        biases = np.zeros(len(Map) + self.traits)
        biases[[Map.MASS, Map.CANCER, Map.LESION]] = RARE_LOGIT
        last = keras.layers.Conv2D(
            len(biases),
            1,
            kernel_initializer=keras.initializers.RandomNormal(stddev=0.01),
            bias_initializer=keras.initializers.Constant(biases),
            dtype="float32",
        )
        return self._loaded(keras.Model(images, last(x)))

    def classifier(self) -> keras.Model:
        """Build a network from crops (batch, `CROP_PX`, `CROP_PX`, 3) to logits."""
        crops = keras.Input((CROP_PX, CROP_PX, 3))
        features = tf.cast(self._backbone(crops)[-1], tf.float32)
        cells = features.shape[1]
        away = np.hypot(*(np.indices((cells, cells, 1))[:2] - (cells - 1) / 2)) / cells
        windows = (np.exp(-0.5 * (away / sd) ** 2).astype(np.float32) for sd in POOLING_SDS)
        x = tf.concat([tf.reduce_sum(features * (w / w.sum()), (1, 2)) for w in windows], -1)
        if not self.trained:
            x = keras.layers.BatchNormalization(**NORMALISATION)(x)
        outputs = CLASSIFIER_SCORES + self.traits
        last = keras.layers.Dense(outputs, kernel_initializer="zeros", dtype="float32")
        return self._loaded(keras.Model(crops, last(x)))

    def _backbone(self, images: tf.Tensor) -> list[tf.Tensor]:
        """Return the features after each stage."""
        x = tf.nn.silu(self._convolution(images, STEM_CHANNELS, 3, 2, ("conv_stem", "bn1")))
        features = []
        for number, stage in enumerate(STAGES):
            for block in range(stage.blocks):
                y = self._mbconv(
                    x, stage, f"blocks.{number}.{block}.", 1 if block else stage.stride
                )
                x = x + y if block else y
            features.append(x)
        if self.trained:
            keras.Model(images, features[FROZEN_STAGES - 1]).trainable = False
        return features

    def _mbconv(self, x: tf.Tensor, stage: BlockGroup, name: str, stride: int) -> tf.Tensor:
        """Add an MBConv block: an expansion if any, a depthwise convolution and a projection."""
        modules = [("conv_dw", "bn1"), ("conv_pw", "bn2")]
        if stage.expansion > 1:
            modules = [("conv_pw", "bn1"), ("conv_dw", "bn2"), ("conv_pwl", "bn3")]
        *expansions, depthwise, projection = ((name + a, name + b) for a, b in modules)
        for module in expansions:
            x = tf.nn.silu(self._convolution(x, stage.expansion * x.shape[-1], 1, 1, module))
        x = tf.nn.silu(self._convolution(x, None, stage.kernel, stride, depthwise))
        gates = _mean_gates(self.imagenet, f"{name}se.", depthwise[1]) if self.imagenet else 1.0
        return self._convolution(x, stage.channels, 1, 1, projection, gates)

    def _convolution(
        self,
        x: tf.Tensor,
        channels: int | None,
        size: int,
        stride: int = 1,
        modules: tuple[str, str] | None = None,
        gates: Any = 1.0,
    ) -> tf.Tensor:
        """Add a convolution, which is depthwise without `channels`, and its normalisation."""
        if stride > 1:  # Keras would pad one side more than the other, and PyTorch pads both alike.
            x = keras.layers.ZeroPadding2D(size // 2)(x)
        padding = "valid" if stride > 1 else "same"
        options = {"strides": stride, "padding": padding, "use_bias": bool(self.trained)}
        convolution = (
            keras.layers.Conv2D(channels, size, **options)
            if channels
            else keras.layers.DepthwiseConv2D(size, **options)
        )
        if self.trained:
            return convolution(x)
        normalisation = keras.layers.BatchNormalization(**NORMALISATION)
        x = normalisation(convolution(x))
        if self.imagenet and modules:
            for layer, module in zip((convolution, normalisation), modules, strict=True):
                load_module(layer, self.imagenet, module)
            convolution.set_weights([convolution.get_weights()[0] * np.reshape(gates, (-1, 1))])
        return x

    def _loaded(self, network: keras.Model) -> keras.Model:
        """Give each layer the first unused trained weights of its shape, if there are any."""
        if not self.trained:
            return network
        *hidden, last = (layer for layer in network.layers if layer.weights)
        unused = list(self.trained)
        for layer in hidden:
            shapes = [kernel.shape for kernel, _ in unused]
            if (shape := tuple(layer.weights[0].shape)) not in shapes:
                raise InputError("The network to start from has another architecture.")
            layer.set_weights(unused.pop(shapes.index(shape)))
        weights = last.get_weights()
        for new, old in zip(weights, unused[-1], strict=True):
            new[..., : old.shape[-1]] = old
        last.set_weights(weights)
        return network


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
