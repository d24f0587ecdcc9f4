"""A trained network as a SavedModel, which runs without Model Garden."""

from collections.abc import Callable, Sequence
from pathlib import Path

import tensorflow as tf
import tf_keras as keras

from breastcad.detector.loading import IMAGES, read_weights
from breastcad.detector.network import anchors, build_network
from breastcad.errors import InputError
from breastcad.settings.detector import Detector


def save_model(weights: Sequence[tf.Tensor], detector: Detector, folder: Path) -> None:
    """Whatever it was trained on, the saved network is in float32, for one device of any kind."""
    network = build_network(detector)
    network.set_weights(weights)
    # Saving the Keras model itself would trace each of its layers again.
    saved = tf.train.Checkpoint(weights=list(network.weights))
    saved.detect = tf.function(search_function(network, detector), [IMAGES], autograph=False)
    tf.saved_model.save(saved, str(folder))


def search_function(
    network: keras.Model, detector: Detector
) -> Callable[[tf.Tensor], dict[str, tf.Tensor]]:
    side = detector.input_px

    def detect(images: tf.Tensor) -> dict[str, tf.Tensor]:
        resized = tf.image.resize(images, (side, side))
        shape = tf.constant([[side, side]], tf.float32)
        outputs = network(resized, shape, anchors(detector, side), training=False)
        scale = tf.cast(tf.tile(tf.shape(images)[1:3], [2]), tf.float32) / side
        return {"boxes": outputs["detection_boxes"] * scale, "scores": outputs["detection_scores"]}

    return detect


def load_weights(network: keras.Model, folder: Path) -> None:
    weights = read_weights(folder)
    if [values.shape for values in weights] != [tuple(each.shape) for each in network.weights]:
        raise InputError(
            f"The detector in {folder} is another network. To fine-tune it, use the detector "
            "settings that it was trained with, which its model.json lists."
        )
    network.set_weights(weights)
