"""This module saves a trained network in two forms, neither of which needs Model Garden.

The LiteRT file runs on a CPU without TensorFlow. The SavedModel serves GPUs and fine-tuning.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import tensorflow as tf
import tf_keras as keras

from breastcad.cohort.paths import LITE_DETECTOR
from breastcad.detector.lite import SIGNATURE
from breastcad.detector.loading import IMAGES, read_weights
from breastcad.detector.network import (
    DETECTION_IOU,
    MAX_DETECTIONS,
    MIN_SCORE,
    anchors,
    build_network,
    for_litert,
)
from breastcad.detector.proposals import nms_in_one_image
from breastcad.errors import InputError
from breastcad.learning.export import export
from breastcad.settings.detector import Detector

ONE_IMAGE = tf.TensorSpec((1, None, None, 3), tf.uint8, "images")


def save_model(weights: Sequence[tf.Tensor], detector: Detector, folder: Path) -> None:
    """Write a network with these weights to `folder`, as a SavedModel and as a LiteRT file.

    Whatever it was trained on, the saved network is in float32, for one device of any kind.
    """
    network = build_network(detector)
    network.set_weights(weights)
    # Saving the Keras model itself would trace each of its layers again.
    saved = tf.train.Checkpoint(weights=list(network.weights))
    saved.detect = tf.function(partial(_detect, network, detector), [IMAGES], autograph=False)
    tf.saved_model.save(saved, str(folder))
    lite = partial(_detect, for_litert(network, detector), detector)
    # Weights of 16 bits would move the scores away from those that a GPU gives.
    (folder / LITE_DETECTOR).write_bytes(export({SIGNATURE: (lite, [ONE_IMAGE])}, float16=False))


def _detect(network: keras.Model, detector: Detector, images: tf.Tensor) -> dict[str, tf.Tensor]:
    side = detector.input_px
    resized = tf.image.resize(tf.cast(images, tf.float32), (side, side))
    shape = tf.constant([[side, side]], tf.float32)
    outputs = network(resized, shape, anchors(detector, side), training=False)
    if "decoded_boxes" in outputs:
        raw = outputs["decoded_boxes"], outputs["decoded_box_scores"]
        boxes, scores = nms_in_one_image(*raw, MAX_DETECTIONS, DETECTION_IOU, MIN_SCORE)
    else:
        boxes, scores = outputs["detection_boxes"], outputs["detection_scores"]
    scale = tf.cast(tf.tile(tf.shape(images)[1:3], [2]), tf.float32) / side
    return {"boxes": boxes * scale, "scores": scores}


def load_weights(network: keras.Model, folder: Path) -> None:
    """Give `network` the weights saved in `folder`, or raise an InputError if they do not fit."""
    weights = read_weights(folder)
    if [values.shape for values in weights] != [tuple(each.shape) for each in network.weights]:
        raise InputError(
            f"The detector in {folder} is another network. To fine-tune it, use the detector "
            "settings that it was trained with, which its model.json lists."
        )
    network.set_weights(weights)
