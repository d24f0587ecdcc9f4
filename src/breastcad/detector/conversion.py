"""From a saved detector to its copy in LiteRT's format."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import tensorflow as tf

from breastcad.cohort.paths import LITE_DETECTOR
from breastcad.detector.network import build_network
from breastcad.detector.saving import load_weights, search_function
from breastcad.io.files import replacing
from breastcad.settings.detector import Detector


def write_lite_copy(folder: Path, detector: Detector) -> None:
    """It takes one image at a time, of the network's input size."""
    network, side = build_network(detector), detector.input_px
    load_weights(network, folder)
    module = tf.train.Checkpoint(weights=list(network.weights))
    signature = [tf.TensorSpec((1, side, side, 3), tf.uint8, "images")]
    search = search_function(network, detector)
    module.detect = tf.function(
        lambda images: search(tf.cast(images, tf.float32)), signature, autograph=False
    )
    # Model Garden calls this operation by name, and LiteRT lacks it.
    with patch.object(tf.image, "combined_non_max_suppression", _suppress_in_one_image):
        function = module.detect.get_concrete_function()
    converted = tf.lite.TFLiteConverter.from_concrete_functions([function], module).convert()
    with replacing(folder / LITE_DETECTOR) as draft:
        draft.write_bytes(converted)


def _suppress_in_one_image(
    boxes: tf.Tensor,
    scores: tf.Tensor,
    max_total_size: int,
    iou_threshold: float,
    score_threshold: float,
    **_: object,
) -> tuple[Any, Any, Any, Any]:
    """`tf.image.combined_non_max_suppression` for one image and one class, padded with zeros."""
    boxes, scores = tf.reshape(boxes, (-1, 4)), tf.reshape(scores, [-1])
    chosen, count = tf.raw_ops.NonMaxSuppressionV4(
        boxes=boxes,
        scores=scores,
        max_output_size=max_total_size,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        pad_to_max_output_size=True,
    )
    is_real = tf.cast(tf.range(max_total_size) < count, tf.float32)
    boxes, scores = tf.gather(boxes, chosen) * is_real[:, None], tf.gather(scores, chosen) * is_real
    return boxes[None], scores[None], tf.zeros((1, max_total_size)), count[None]
