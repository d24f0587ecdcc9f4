"""This module builds the mass network's stages on their backbones.

A detector gives score maps of a whole breast at stride 8. The classifier scores a crop around
each detection.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
import tf_keras as keras

from breastcad.errors import InputError
from breastcad.learning.timm import Tensors
from breastcad.mammography.prepare.network.channels import CROP_PX
from breastcad.mammography.prepare.network.maps import Map
from breastcad.mammography.study.network.backbones import (
    NORMALISATION,
    Backbone,
    Convolutions,
    FeatureMaps,
)
from breastcad.mammography.study.network.stored import Layers

HEAD_CHANNELS = 64
POOLING_SDS = (0.13, 0.35)
"""The classifier pools over a detection and over its surroundings with two Gaussian windows. These
are their SDs, as fractions of the crop's side."""
CLASSIFIER_SCORES = 2
"""The classifier's first outputs are the logits of mass and of malignancy. Any further ones are
used only in training."""
RARE_LOGIT = -3.0
"""The maps of rare classes start with this bias, so that they begin by predicting background."""


@dataclass(frozen=True)
class StageBuilder:
    """A StageBuilder builds a stage from `trained` layers, or ImageNet or random weights."""

    backbone: Backbone
    traits: int = 0
    """This is the number of auxiliary outputs."""
    imagenet: Tensors | None = None
    trained: Layers | None = None

    def detector(self) -> keras.Model:
        """Build a network from images (batch, rows, columns, 3) to the maps of `Map` at stride 8.

        The rows and columns must be multiples of 16. Any auxiliary outputs follow the maps.
        """
        images = keras.Input((None, None, 3))
        features, convolution = self._features(images), self._convolutions.add
        fine = convolution(features.stride_8, HEAD_CHANNELS, 1)
        coarse = convolution(features.stride_16, HEAD_CHANNELS, 1)
        # Nearest-neighbour upsampling, in a form that LiteRT runs quickly at any input size.
        x = tf.nn.relu(fine + tf.nn.depth_to_space(tf.concat([coarse] * 4, -1), 2))
        x = tf.nn.relu(convolution(x, HEAD_CHANNELS, 3))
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
        features = tf.cast(self._features(crops).stride_16, tf.float32)
        cells = features.shape[1]
        away = np.hypot(*(np.indices((cells, cells, 1))[:2] - (cells - 1) / 2)) / cells
        windows = (np.exp(-0.5 * (away / sd) ** 2).astype(np.float32) for sd in POOLING_SDS)
        x = tf.concat([tf.reduce_sum(features * (w / w.sum()), (1, 2)) for w in windows], -1)
        if not self.trained:
            x = keras.layers.BatchNormalization(**NORMALISATION)(x)
        outputs = CLASSIFIER_SCORES + self.traits
        last = keras.layers.Dense(outputs, kernel_initializer="zeros", dtype="float32")
        return self._loaded(keras.Model(crops, last(x)))

    def _features(self, images: tf.Tensor) -> FeatureMaps:
        """Add the backbone. Fine-tuning freezes it up to stride 4, a third of a training step."""
        features = self.backbone(images, self._convolutions)
        if self.trained:
            keras.Model(images, features.stride_4).trainable = False
        return features

    @property
    def _convolutions(self) -> Convolutions:
        return Convolutions(self.imagenet, folded=bool(self.trained))

    def _loaded(self, network: keras.Model) -> keras.Model:
        """Give each layer the first unused trained weights of its shape, if there are any."""
        if not self.trained:
            return network
        *hidden, last = (layer for layer in network.layers if layer.weights)
        unused = list(self.trained)
        wanted = [tuple(layer.weights[0].shape) for layer in hidden]
        if sorted(wanted) != sorted(kernel.shape for kernel, _ in unused[:-1]):
            raise InputError("The network to start from has another architecture.")
        for layer, shape in zip(hidden, wanted, strict=True):
            layer.set_weights(unused.pop([kernel.shape for kernel, _ in unused].index(shape)))
        weights = last.get_weights()
        for new, old in zip(weights, unused[-1], strict=True):
            new[..., : old.shape[-1]] = old
        last.set_weights(weights)
        return network
