"""This module assembles Faster R-CNN from Model Garden's parts."""

from functools import partial
from math import prod, sqrt
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras
from official.vision.modeling.decoders import FPN
from official.vision.modeling.heads import DetectionHead, RPNHead
from official.vision.modeling.layers import (
    DetectionGenerator,
    MultilevelROIAligner,
    ROISampler,
)
from official.vision.modeling.maskrcnn_model import MaskRCNNModel
from official.vision.ops.anchor import Anchor

from breastcad.detector.backbones import MIN_LEVEL, NORM_MOMENTUM, build_backbone
from breastcad.detector.proposals import propose_in_one_image, proposer
from breastcad.settings.detector import Detector

ASPECT_RATIOS = (0.5, 1.0, 2.0)
REGION_CELLS = 7
MAX_DETECTIONS = 10
MIN_SCORE = 0.01
DETECTION_IOU = 0.5


class FasterRcnn(MaskRCNNModel):  # type: ignore[misc]
    """FasterRcnn also outputs its proposals in training, so that a loss can ignore some."""

    def _call_box_outputs(self, *arguments: Any, **options: Any) -> tuple[Any, Any]:
        outputs, intermediate = super()._call_box_outputs(*arguments, **options)
        if "class_targets" in outputs:
            outputs["rois"] = intermediate["current_rois"]
        return outputs, intermediate


def build_network(
    detector: Detector, imagenet_weights: Path | None = None, xla: bool = False
) -> FasterRcnn:
    """Build the network and create its variables. Layers that handle coordinates stay in float32.

    With `xla`, its proposals use a form of non-maximum suppression that XLA can compile.
    """
    width = detector.pyramid_channels
    levels = {"min_level": MIN_LEVEL, "max_level": detector.max_level}
    backbone = build_backbone(detector, imagenet_weights)
    shapes = {level: features.shape for level, features in backbone.output.items()}
    pyramid = FPN(shapes, **levels, num_filters=width, norm_momentum=NORM_MOMENTUM)
    first_stage = RPNHead(
        **levels,
        num_anchors_per_location=len(ASPECT_RATIOS) * detector.anchor_scales,
        num_filters=width,
        norm_momentum=NORM_MOMENTUM,
    )
    second_stage = DetectionHead(
        num_classes=2,
        num_convs=detector.head_convolutions,
        num_filters=width,
        num_fcs=1,
        fc_dims=detector.head_units,
        norm_momentum=NORM_MOMENTUM,
    )
    first_stage({level: tf.zeros((1, 1, 1, width)) for level in shapes})
    second_stage(tf.zeros((1, 1, REGION_CELLS, REGION_CELLS, width)))
    return FasterRcnn(
        backbone,
        pyramid,
        first_stage,
        second_stage,
        proposer(detector.proposals, xla),
        # Training on every proposal avoids random sampling, so that a seed fixes the model.
        ROISampler(skip_subsampling=True, dtype="float32"),
        # The aligner's gradient adds into shared cells, which a GPU does slowly in bfloat16.
        MultilevelROIAligner(REGION_CELLS, dtype="float32"),
        DetectionGenerator(
            pre_nms_score_threshold=MIN_SCORE,
            nms_iou_threshold=DETECTION_IOU,
            max_num_detections=MAX_DETECTIONS,
            nms_version="batched",
        ),
        dtype="float32",
    )


def for_litert(network: FasterRcnn, detector: Detector) -> FasterRcnn:
    """Return a network that shares these layers, for export to LiteRT.

    It takes a single image, and returns its detections before non-maximum suppression.
    """
    return FasterRcnn(
        network.backbone,
        network.decoder,
        network.rpn_head,
        network.detection_head,
        partial(propose_in_one_image, count=detector.proposals),
        network.roi_sampler,
        network.roi_aligner,
        DetectionGenerator(apply_nms=False),
    )


def anchors(detector: Detector, side: int) -> dict[str, tf.Tensor]:
    """Return each level's anchors for a square image `side` pixels wide, as graph constants.

    Each has the shape [1, anchors, 4], with top, left, bottom and right in pixels.
    """
    with tf.init_scope():
        grids = Anchor(
            MIN_LEVEL,
            detector.max_level,
            detector.anchor_scales,
            ASPECT_RATIOS,
            detector.anchor_strides,
            (side, side),
        ).multilevel_boxes
    return {level: tf.constant(grid.numpy().reshape(1, -1, 4)) for level, grid in grids.items()}


def draw_uniformly(part: keras.layers.Layer, generator: np.random.Generator) -> None:
    """Redraw every kernel uniformly within ±√(3 / n), where n is its fan-in."""
    for kernel in part.weights:
        if kernel.shape.rank > 1:
            limit = sqrt(3 / prod(kernel.shape[:-1]))
            kernel.assign(generator.uniform(-limit, limit, kernel.shape).astype(np.float32))
