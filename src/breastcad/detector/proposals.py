"""This module turns the outputs of the region proposal network (RPN) into proposals.

The proposals are the regions of interest (RoIs) that the second stage classifies.
"""

from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf
from official.vision.modeling.layers import MultilevelROIGenerator
from official.vision.ops import box_ops

NMS_IOU = 0.7
CANDIDATES_PER_PROPOSAL = 8

Levels = Mapping[str, tf.Tensor]


def proposer(proposals: int, xla: bool) -> Callable[..., Any]:
    """Return a function that decodes, ranks and suppresses proposals, always in float32.

    It keeps `proposals` boxes for each image. XLA cannot compile TensorFlow's non-maximum
    suppression (NMS), and Model Garden's loops stall a GPU, so with `xla` it uses `fast_nms`.
    """
    if xla:
        generate = MultilevelROIGenerator(
            num_proposals=CANDIDATES_PER_PROPOSAL * proposals, nms_iou_threshold=0, dtype="float32"
        )
    else:
        generate = MultilevelROIGenerator(
            pre_nms_top_k=proposals,
            num_proposals=proposals,
            nms_iou_threshold=NMS_IOU,
            test_pre_nms_top_k=proposals,
            test_num_proposals=proposals,
            test_nms_iou_threshold=NMS_IOU,
            use_batched_nms=True,
            dtype="float32",
        )

    def propose(offsets: Levels, logits: Levels, *others: Any) -> Any:
        # Keras casts only a layer's first argument, and Model Garden decodes in the logits' type.
        logits = {level: tf.cast(values, tf.float32) for level, values in logits.items()}
        boxes, scores = generate(offsets, logits, *others)
        return fast_nms(boxes, scores, proposals) if xla else (boxes, scores)

    return propose


def propose_in_one_image(
    offsets: Levels, logits: Levels, anchors: Levels, shape: tf.Tensor, *_: object, count: int
) -> Any:
    """Return one image's proposals as `proposer` does without XLA, with LiteRT's operators."""
    by_level = []
    for level in sorted(logits):
        boxes = box_ops.decode_boxes(tf.reshape(offsets[level], (1, -1, 4)), anchors[level])
        boxes = box_ops.clip_boxes(boxes, shape[:, None])
        by_level.append(nms_in_one_image(boxes, tf.sigmoid(logits[level]), count, NMS_IOU))
    boxes, scores = (tf.concat(parts, axis=1) for parts in zip(*by_level, strict=True))
    return box_ops.top_k_boxes(boxes, scores, count)


def nms_in_one_image(
    boxes: tf.Tensor, scores: tf.Tensor, count: int, iou: float, min_score: float = 0.0
) -> tuple[tf.Tensor, tf.Tensor]:
    """Keep the top `count` boxes and their scores by greedy NMS, padded with zeros.

    LiteRT has this operator, and lacks the batched one that Model Garden calls.
    """
    boxes, scores = tf.reshape(boxes, (-1, 4)), tf.reshape(scores, [-1])
    chosen, found = tf.raw_ops.NonMaxSuppressionV4(
        boxes=boxes,
        scores=scores,
        max_output_size=count,
        iou_threshold=iou,
        score_threshold=min_score,
        pad_to_max_output_size=True,
    )
    is_real = tf.cast(tf.range(count) < found, tf.float32)
    boxes, scores = tf.gather(boxes, chosen) * is_real[:, None], tf.gather(scores, chosen) * is_real
    return boxes[None], scores[None]


def fast_nms(boxes: tf.Tensor, scores: tf.Tensor, count: int) -> Any:
    """Return the top `count` boxes and scores, ranking last any box that overlaps a better one.

    The boxes must come sorted by falling score. This is the one-pass Fast NMS of Bolya et al.,
    "YOLACT", ICCV 2019.
    """
    overlaps = box_ops.bbox_overlap(boxes, boxes)
    rank = tf.range(boxes.shape[1])
    suppressed = tf.reduce_any((overlaps > NMS_IOU) & (rank < rank[:, None]), axis=2)
    return box_ops.top_k_boxes(boxes, tf.where(suppressed, scores - 1, scores), count)
