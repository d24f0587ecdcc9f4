"""Faster R-CNN on TensorFlow Model Garden: records, training and inference."""

import breastcad.learning  # noqa: F401 - it configures TensorFlow, which must not be loaded yet.
