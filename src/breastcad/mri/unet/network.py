"""This module builds the lesion and chest U-Nets (Ronneberger et al. 2015), and their losses."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tf_keras
from tf_keras import layers

from breastcad.mri.unet.inputs import CHANNELS

LESION_WIDTHS = (16, 32, 48, 64, 64)
CHEST_WIDTHS = (8, 16, 32, 32, 48)
PEAK_WEIGHT = 0.05
"""This weighs the lesion loss's term for peak logits against its mean over all pixels."""
FAR_LOGIT = 30.0
"""The negative of this stands in for the logit of a pixel that is left out of a maximum."""


def lesion_network() -> tf_keras.Model:
    """Build the network that maps a slice's `CHANNELS` to lesion logits, at half its resolution."""
    images = tf_keras.Input((None, None, len(CHANNELS)))
    features = layers.Lambda(_features, dtype="float32")(images)
    return tf_keras.Model(images, _unet(features, LESION_WIDTHS, maps=1, prior_logit=-4))


def chest_network() -> tf_keras.Model:
    """Build the network that maps a slice of any phase to logits of the chest and of the body.

    Its output has half the resolution of its input.
    """
    images = tf_keras.Input((None, None, 1))
    return tf_keras.Model(images, _unet(images, CHEST_WIDTHS, maps=2, prior_logit=0))


def lesion_loss(network: Any, batch: Sequence[tf.Tensor]) -> tf.Tensor:
    """Return the weighted mean cross-entropy of all pixels, plus that of each window's peaks.

    The peaks are the highest logit on a lesion and the highest away from any. A finding is scored
    by its peak, so one false pixel costs a user as much as a large false region.
    """
    images, targets, weights = batch
    logits = tf.cast(network(images), tf.float32)[..., 0]
    cells = weights * tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)
    near = tf.nn.max_pool2d(targets[..., None], 5, 1, "SAME")[..., 0]

    def peak(chosen: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.where(chosen & (weights > 0), logits, -FAR_LOGIT), axis=(1, 2))

    on_lesion = peak(targets > 0.5)
    missed = tf.where(on_lesion > -FAR_LOGIT, tf.nn.softplus(-on_lesion), 0)
    false = tf.nn.softplus(peak(near == 0))
    return tf.reduce_mean(cells) + PEAK_WEIGHT * tf.reduce_mean(missed + false)


def chest_loss(network: Any, batch: Sequence[tf.Tensor]) -> tf.Tensor:
    """Return the weighted mean cross-entropy of the maps of the chest and of the body."""
    images, targets, weights = batch
    logits = tf.cast(network(images), tf.float32)
    return tf.reduce_mean(weights * tf.nn.sigmoid_cross_entropy_with_logits(targets, logits))


def _features(images: tf.Tensor) -> tf.Tensor:
    """Compress the signals' range, and add the enhancement relative to tissue and to background."""
    pre, enhancement, below, above, background = tf.split(images, len(CHANNELS), axis=-1)
    enhancements = tf.concat([enhancement, below, above, background], axis=-1)
    return tf.concat(
        [
            tf.sqrt(tf.maximum(pre, 0)),
            enhancements / (tf.abs(enhancements) + 0.25),
            enhancement / (tf.abs(enhancement) + 0.04),
            enhancement / (tf.abs(enhancement) + tf.abs(pre) + 0.03),
            enhancement / (tf.abs(enhancement) + background + 0.02),
        ],
        axis=-1,
    )


def _unet(features: tf.Tensor, widths: Sequence[int], maps: int, prior_logit: float) -> tf.Tensor:
    def convolve(values: tf.Tensor, width: int, stride: int = 1) -> tf.Tensor:
        values = layers.Conv2D(width, 3, stride, "same", use_bias=False)(values)
        return layers.ReLU()(layers.BatchNormalization(momentum=0.97)(values))

    values, levels = convolve(features, widths[0]), []
    for width in widths[1:]:
        values = convolve(convolve(values, width, stride=2), width)
        levels.append(values)
    for level in reversed(levels[:-1]):
        width = level.shape[-1]
        values = convolve(level + layers.UpSampling2D()(layers.Conv2D(width, 1)(values)), width)
    bias = tf_keras.initializers.Constant(prior_logit)
    return layers.Conv2D(maps, 1, bias_initializer=bias)(values)
