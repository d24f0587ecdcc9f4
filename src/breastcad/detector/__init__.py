"""This package trains and runs Faster R-CNN, which is built on TensorFlow Model Garden."""
