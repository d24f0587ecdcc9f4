"""This module builds the endless stream of augmented training images."""

from contextlib import ExitStack
from functools import partial
from math import nan

import tensorflow as tf

from breastcad.detector.records import (
    BOX_KEYS,
    FIELD_KEY,
    IGNORED_KEY,
    IMAGE_KEY,
    USUAL_FIELD_MM,
    Records,
)
from breastcad.detector.training.augmenters import Augmenter, StoredImages
from breastcad.learning.inputs import as_written, with_threads_for
from breastcad.learning.pool import InputPool
from breastcad.settings.detector import COARSEST_STRIDE, Detector, Training

SHUFFLED_IMAGES = 1024
IMAGES_PER_CALL = 32


def window_px(detector: Detector, training: Training) -> int:
    """Return the side of a training window in pixels, as a multiple of the coarsest stride."""
    return COARSEST_STRIDE * max(2, round(detector.input_px * training.crop / COARSEST_STRIDE))


def training_images(
    records: Records,
    detector: Detector,
    training: Training,
    seed: int,
    first: int = 0,
    processes: int = 0,
    cleanup: ExitStack | None = None,
) -> tf.data.Dataset:
    """Return an endless stream of images with their boxes and ignored regions.

    It starts at image number `first`. Each element depends only on the seed and its own number, so
    a resumed job sees the same images as an uninterrupted one, with any number of `processes`.
    Those end when `cleanup` is closed.
    """
    side, most = window_px(detector, training), max(records.summary.most_boxes, 1)
    augmenter = Augmenter(detector, training.augmentation, side, most, seed)
    augmented = InputPool(augmenter, processes) if processes else augmenter
    if cleanup and isinstance(augmented, InputPool):
        cleanup.callback(augmented.close)
    shapes = (None, side, side, 3), (None, most, 4), (None, 4)

    @as_written
    def windows(numbers: tf.Tensor, serialised: tf.Tensor) -> tuple[tf.Tensor, ...]:
        made = tf.numpy_function(
            lambda *columns: augmented(StoredImages(*columns)),
            (numbers, *_parse(serialised)),
            (tf.uint8, tf.float32, tf.float32),
            stateful=False,
        )
        return tuple(map(tf.ensure_shape, made, shapes))

    epoch, seen = divmod(first, records.summary.images)
    epochs = tf.data.Dataset.counter(epoch).flat_map(as_written(partial(_epoch, records, seed)))
    groups = epochs.skip(seen).enumerate(first).batch(IMAGES_PER_CALL)
    images = groups.map(windows, num_parallel_calls=processes or tf.data.AUTOTUNE).unbatch()
    return with_threads_for(processes, images)


def _epoch(records: Records, seed: int, epoch: tf.Tensor) -> tf.data.Dataset:
    """Return one epoch's records, in an order that depends only on the seed and the epoch.

    `Dataset.shuffle` could reach an epoch's order only by going through the epochs before it.
    """

    @as_written
    def shuffled(items: tf.Tensor) -> tf.Tensor:
        return tf.random.experimental.stateless_shuffle(items, tf.stack([seed, -1 - epoch]))

    stream = tf.data.TFRecordDataset(shuffled([str(file) for file in records.files]))
    return stream.batch(SHUFFLED_IMAGES).map(shuffled).prefetch(1).unbatch()


def _parse(serialised: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Parse a batch of records into the fields of `StoredImages`, apart from `numbers`.

    The PNGs are joined into one array of bytes, since strings would be copied while holding the
    GIL.
    """
    edge = tf.io.FixedLenSequenceFeature([], tf.float32, allow_missing=True, default_value=nan)
    features = {IMAGE_KEY: tf.io.FixedLenFeature([], tf.string), **dict.fromkeys(BOX_KEYS, edge)}
    features[FIELD_KEY] = tf.io.FixedLenFeature([], tf.float32, USUAL_FIELD_MM)
    features[IGNORED_KEY] = tf.io.FixedLenFeature([4], tf.float32, [0.0] * 4)
    parsed = tf.io.parse_example(serialised, features)
    pngs, boxes = parsed[IMAGE_KEY], tf.stack([parsed[key] for key in BOX_KEYS], axis=-1)
    joined = tf.io.decode_raw(tf.strings.reduce_join(pngs), tf.uint8)
    return joined, tf.strings.length(pngs), boxes, parsed[FIELD_KEY], parsed[IGNORED_KEY]
