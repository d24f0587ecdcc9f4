"""This module computes Faster R-CNN's losses on one device's share of a batch.

Model Garden's box losses exchange counts between devices, which XLA cannot compile. It also labels
anchors in the input pipeline, which would leave the GPUs waiting. Here both are done within each
device.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf
from official.vision.losses.focal_loss import FocalLoss
from official.vision.losses.maskrcnn_losses import FastrcnnClassLoss
from official.vision.ops import box_ops

from breastcad.detector import network as faster_rcnn
from breastcad.settings.detector import Detector

POSITIVE_IOU = 0.5
NEGATIVE_IOU = 0.4
PRIOR_LOGIT = -4.6
"""This is the logit of a 0.01 prior (Lin et al., "Focal loss for dense object detection", 2017)."""
FOCAL = FocalLoss(alpha=0.25, gamma=2.0)


def batch_loss(
    detector: Detector, network: Callable[..., Any], batch: Sequence[tf.Tensor]
) -> tf.Tensor:
    """Run the network on a batch of images, boxes and ignored regions, and return its loss."""
    images, boxes, ignored = batch
    side = images.shape[1]
    grid, classes = faster_rcnn.anchors(detector, side), tf.ones(boxes.shape[:2], tf.int32)
    pixels, shape = tf.cast(images, tf.float32), tf.constant([[side, side]], tf.float32)
    return total_loss(network(pixels, shape, grid, boxes, classes), boxes, grid, ignored)


def total_loss(
    outputs: Mapping[str, Any],
    boxes: tf.Tensor,
    anchors: Mapping[str, tf.Tensor],
    ignored: tf.Tensor | None = None,
) -> tf.Tensor:
    """Return the sum of the classification and box regression losses of both stages.

    `boxes` has axes [image, lesion, edge], and is padded with -1. `ignored` has axes [image, edge],
    and an anchor or region of interest (RoI) that is centred in it is never a negative. The edges
    are top, left, bottom and right, in pixels.
    """
    logits, offsets = _by_anchor(outputs["rpn_scores"], 1), _by_anchor(outputs["rpn_boxes"], 4)
    lesion, background, targets = label_anchors(boxes, _by_anchor(anchors, 4))
    classes = tf.cast(outputs["class_targets"], tf.float32)
    targets_of_rois = classes
    if ignored is not None:
        background *= 1 - _centred_in(ignored, _by_anchor(anchors, 4))
        # The class -1 has no one-hot row, and so no cross-entropy.
        targets_of_rois -= (1 - classes) * _centred_in(ignored, outputs["rois"])
    focal = FOCAL.call(lesion, logits[..., 0] + PRIOR_LOGIT) * (lesion + background)
    rpn_loss = tf.reduce_sum(focal + lesion * _smooth_l1(offsets - targets, 1 / 9))

    class_loss = FastrcnnClassLoss()(tf.cast(outputs["class_outputs"], tf.float32), targets_of_rois)
    errors = tf.cast(outputs["box_outputs"][..., 4:], tf.float32) - outputs["box_targets"]
    box_loss = tf.reduce_sum(classes * _smooth_l1(errors, 1.0))
    return rpn_loss / _count(lesion) + class_loss + box_loss / _count(classes) / 4


def label_anchors(boxes: tf.Tensor, anchors: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Return masks of the positive and the negative anchors, and the box regression targets.

    The masks hold 0 or 1. However small a lesion is, the anchor with the highest IoU is positive.
    """
    overlaps = box_ops.bbox_overlap(boxes, anchors)
    best_fit = (overlaps >= tf.reduce_max(overlaps, axis=2, keepdims=True)) & (overlaps > 0)
    lesion = tf.reduce_any(best_fit | (overlaps >= POSITIVE_IOU), axis=1)
    background = tf.reduce_all(overlaps < NEGATIVE_IOU, axis=1) & ~lesion
    nearest = tf.gather(boxes, tf.argmax(overlaps, axis=1), batch_dims=1)
    targets = box_ops.encode_boxes(tf.where(lesion[..., None], nearest, anchors), anchors)
    return tf.cast(lesion, tf.float32), tf.cast(background, tf.float32), targets


def _centred_in(region: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
    centres, region = (boxes[..., :2] + boxes[..., 2:]) / 2, region[:, None]
    inside = (centres > region[..., :2]) & (centres < region[..., 2:])
    return tf.cast(tf.reduce_all(inside, axis=-1), tf.float32)


def _by_anchor(levels: Mapping[str, tf.Tensor], values: int) -> tf.Tensor:
    flat = [tf.reshape(levels[key], (levels[key].shape[0], -1, values)) for key in sorted(levels)]
    return tf.cast(tf.concat(flat, axis=1), tf.float32)


def _smooth_l1(errors: tf.Tensor, beta: float) -> tf.Tensor:
    sizes = tf.abs(errors)
    quadratic = tf.minimum(sizes, beta)
    return tf.reduce_sum(quadratic * quadratic / (2 * beta) + sizes - quadratic, axis=-1)


def _count(flags: tf.Tensor) -> tf.Tensor:
    """Return the number of positives, but at least the number of images, to normalise a loss.

    Without that minimum, a batch with no lesions would outweigh the others.
    """
    return tf.maximum(tf.reduce_sum(flags), flags.shape[0])
