"""Faster R-CNN on TensorFlow Model Garden: records, training and inference."""
